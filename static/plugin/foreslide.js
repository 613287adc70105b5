import { Planner } from "./planning/planner.js";
import { PredictionSocket } from "./service/prediction-socket.js";
import { Stopwatch } from "./stopwatch.js";
import { Demand } from "./tiles/demand.js";
import { Scheduler } from "./tiles/scheduler.js";
import { Store } from "./tiles/store.js";
import { Tally } from "./tiles/tally.js";
import { isDrawn, viewOf } from "./viewer/geometry.js";
import { tuneViewer, usesDownloadHooks } from "./viewer/internals.js";
import { Layer } from "./viewer/layer.js";
import { PointerSampler } from "./viewer/pointer-sampler.js";

/**
 * @import { Forecast, Pyramid } from "./planning/types.js"
 * @import { Options, PredictionOptions, Sample, Stats } from "./types.js"
 */

const DEFAULT_MEMORY_MB = 128;
/** A pointer event and the frame that follows it share one plan. */
const SHORTEST_PLAN_GAP_MS = 10;

/** @type {WeakSet<object>} */
const attachedViewers = new WeakSet();

/** Joins one viewer to the planner, the store and the service. */
export class Foreslide extends EventTarget {
  #viewer;
  #createPlanner;
  #stopwatch = new Stopwatch();
  #tally = new Tally((detail) => this.#announce("tile", detail));
  #store;
  #demand;
  #scheduler;
  #sampler;
  #predictor;
  #predicts = false;
  /** @type {Map<object, Layer>} By TiledImage. */
  #layers = new Map();
  /** @type {(() => void)[]} Empty once detached. */
  #undo = [];
  #isPlanStale = false;
  #plannedAt = -Infinity;
  #frameRequest = 0;
  #frames = 0;

  /**
   * @param {any} viewer
   * @param {Options} options
   * @param {(pyramid: Pyramid) => import("./viewer/layer.js").Planner} createPlanner
   *   The blur benchmark puts its rival strategies in here.
   */
  constructor(viewer, options, createPlanner = (pyramid) => new Planner(pyramid)) {
    super();
    check(viewer, options);
    const stopwatch = this.#stopwatch;
    const service = serviceOf(options, stopwatch);
    const onStatus = () => this.#announce("status");
    this.#viewer = viewer;
    this.#createPlanner = createPlanner;
    this.#store = new Store((options.memoryMb ?? DEFAULT_MEMORY_MB) * 2 ** 20);
    this.#demand = new Demand(this.#store, this.#tally);
    this.#scheduler = new Scheduler({
      service,
      demand: this.#demand,
      store: this.#store,
      tally: this.#tally,
      stopwatch,
      onArrival: () => this.#requestFrame(),
      onStatus,
    });
    this.#sampler = new PointerSampler(viewer, stopwatch, (sample) => this.#send(sample));
    this.#predictor =
      service &&
      new PredictionSocket(
        service,
        (prediction, sample) => {
          this.#replan();
          this.#announce("prediction", { prediction, sample });
        },
        onStatus,
      );
    attachedViewers.add(viewer);
    this.#undo.push(tuneViewer(viewer), () => attachedViewers.delete(viewer));
    this.#listen();
    for (const image of imagesOf(viewer)) this.#addLayer(image);
    this.configure({ ...options, predictions: options.predictions ?? true });
  }

  detach() {
    for (const image of [...this.#layers.keys()]) this.#dropLayer(image);
    for (const undo of this.#undo.splice(0)) undo();
    cancelAnimationFrame(this.#frameRequest);
    this.#sampler.stop();
    this.#scheduler.stop();
    this.#predictor?.close();
    this.#predicts = false;
  }

  /** @param {PredictionOptions} options */
  configure(options) {
    if (!this.#predictor || this.#undo.length === 0) return;
    const predicted = this.#predicts;
    this.#predicts = options.predictions ?? predicted;
    if (this.#predicts) this.#predictor.wake();
    else this.#predictor.close();
    this.#predictor.configure(options);
    if (this.#predicts !== predicted) this.#announce("status");
    this.#replan();
  }

  /** @returns {Stats} */
  stats() {
    const { link, transport, pause } = this.#scheduler;
    const socketState = this.#predictor?.isOpen ? "connected" : "disconnected";
    return {
      predictor: this.#predicts ? socketState : "off",
      transport,
      paused: pause.isOn,
      ...this.#tally.counts,
      storedBytes: this.#store.bytes,
      pending: this.#demand.pending,
      rttMs: link.roundTripMs,
      mbitPerSecond: (link.bytesPerMs * 8) / 1000,
      workMs: this.#stopwatch.totalMs,
      frames: this.#frames,
    };
  }

  prefetchedTiles() {
    return [...this.#layers.values()]
      .flatMap(({ entries }) => [...entries.values()])
      .filter(({ shown, requestedAs }) => !shown && !["visible", "backdrop"].includes(requestedAs))
      .filter(({ state }) => state === "loading" || state === "stored")
      .map(({ info, state }) => ({ ...info, ready: state === "stored" }));
  }

  #listen() {
    const viewer = this.#viewer;
    /** @type {(source: any, name: string, handle: (event: any) => void) => void} */
    const on = (source, name, handle) => {
      const handler = this.#stopwatch.timed(handle);
      source.addHandler(name, handler);
      this.#undo.push(() => source.removeHandler(name, handler));
    };
    on(viewer.world, "add-item", ({ item }) => this.#addLayer(item));
    on(viewer.world, "remove-item", ({ item }) => this.#dropLayer(item));
    on(viewer, "before-destroy", () => this.detach());
    on(viewer, "update-viewport", () => {
      this.#frames += 1;
      this.#replan();
    });
    for (const name of ["pan", "zoom", "rotate", "flip"]) {
      on(viewer, name, () => {
        this.#sampler.wake();
        this.#replan();
      });
    }
  }

  /** @param {any} image */
  #addLayer(image) {
    if (!usesDownloadHooks(image.source)) return;
    const layer = new Layer(image, this.#createPlanner, {
      ask: this.#stopwatch.timed((layer, job) => this.#ask(layer, job)),
      unask: (layer, job) => this.#demand.unask(layer, job),
    });
    this.#layers.set(image, layer);
    this.#scheduler.addLayer(layer);
    // The viewer has yet to go to its home view, so the plan waits for a frame.
    this.#isPlanStale = true;
    this.#requestFrame();
  }

  /** @param {any} image */
  #dropLayer(image) {
    const layer = this.#layers.get(image);
    if (!layer) return;
    this.#layers.delete(image);
    layer.detach();
    this.#demand.dropLayer(layer);
    this.#scheduler.dropLayer(layer);
    this.#predictor?.forget();
  }

  /**
   * @param {Layer} layer
   * @param {any} job
   */
  #ask(layer, job) {
    const { image } = layer;
    if (image.lastResetTime !== layer.resetAt) {
      // `reset()` says that the source's tiles have changed, so ours are out of date.
      this.#dropLayer(image);
      this.#addLayer(image);
      return image.source.downloadTileStart(job);
    }
    this.#demand.ask(layer, job);
    this.#scheduler.update();
    this.#requestFrame();
  }

  /** @param {Omit<Sample, "view">} sample */
  #send(sample) {
    this.#scheduler.wake();
    const image = imagesOf(this.#viewer).find(isDrawn);
    if (!this.#predicts || !image) return;
    const view = viewOf(image, false);
    if (view.zoom > 0 && view.height > 0) this.#predictor?.send({ ...sample, view });
  }

  #replan() {
    if (this.#isPlanStale) return;
    this.#isPlanStale = true;
    if (performance.now() - this.#plannedAt < SHORTEST_PLAN_GAP_MS) this.#requestFrame();
    else queueMicrotask(this.#plan);
  }

  #plan = this.#stopwatch.timed(() => {
    if (!this.#isPlanStale || this.#undo.length === 0) return;
    this.#isPlanStale = false;
    this.#plannedAt = performance.now();
    const latest = this.#predictor?.latest;
    const forecast = latest?.view ? /** @type {Forecast} */ (latest) : null;
    const plan = [...this.#layers.values()].flatMap((layer) =>
      layer
        .plan(this.#sampler.now(), forecast, this.#scheduler.link)
        .map((tile) => ({ layer, tile })),
    );
    if (this.#layers.size > 1) plan.sort((a, b) => b.tile.worth - a.tile.worth);
    this.#demand.follow(plan);
    this.#scheduler.update();
    this.#requestFrame();
  });

  #requestFrame() {
    if (this.#undo.length > 0) this.#frameRequest ||= requestAnimationFrame(this.#frame);
  }

  #frame = this.#stopwatch.timed(() => {
    this.#frameRequest = 0;
    if (performance.now() - this.#plannedAt < SHORTEST_PLAN_GAP_MS) {
      if (this.#isPlanStale) this.#requestFrame();
    } else this.#plan();
    if (this.#demand.frame(this.#sampler.isTouching)) this.#requestFrame();
    this.#scheduler.update();
  });

  /**
   * Listeners run once our own work is done, so they may call anything, `detach` included.
   *
   * @param {string} name
   * @param {object} [detail]
   */
  #announce(name, detail) {
    queueMicrotask(() => this.dispatchEvent(new CustomEvent(name, { detail })));
  }
}

/**
 * @param {any} viewer
 * @returns {any[]}
 */
function imagesOf({ world }) {
  return Array.from({ length: world.getItemCount() }, (_, index) => world.getItemAt(index));
}

/**
 * @param {any} viewer
 * @param {Options} options
 */
function check(viewer, { memoryMb = DEFAULT_MEMORY_MB }) {
  if (!viewer?.world || !viewer.canvas || !viewer.drawer?.getType) {
    throw new TypeError("Foreslide needs a live viewer of OpenSeadragon 5 or 6.");
  }
  if (attachedViewers.has(viewer)) {
    throw new Error("Foreslide is already attached to this viewer. Call detach() first.");
  }
  if (!(memoryMb > 0 && Number.isFinite(memoryMb))) {
    throw new RangeError(`Foreslide's memoryMb must be a positive number, not ${memoryMb}.`);
  }
}

/**
 * @param {Options} options
 * @param {Stopwatch} stopwatch
 */
function serviceOf({ service, token, WebSocket = window.WebSocket }, stopwatch) {
  if (service == null) return null;
  const url = new URL(service, document.baseURI);
  if (!/^https?:$/.test(url.protocol)) {
    throw new TypeError(`Foreslide's service must be an http: or https: URL, not "${service}".`);
  }
  return { url: new URL(url.pathname.replace(/\/?$/, "/"), url), token, WebSocket, stopwatch };
}
