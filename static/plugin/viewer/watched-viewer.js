/** Follows one OpenSeadragon viewer: its images as they come and go, its view and its pointer. */

import { isDrawn, viewOf } from "./geometry.js";
import { ImagePlanner } from "./image-planner.js";
import { tuneViewer, usesDownloadHooks } from "./internals.js";
import { Layer } from "./layer.js";
import { PointerSampler } from "./pointer-sampler.js";
import { Upcoming } from "./upcoming.js";

/**
 * @import { Prefetcher } from "../prefetcher.js"
 * @import { Plan } from "../tiles/demand.js"
 * @import { Conditions, CreatePlanner } from "./image-planner.js"
 */

export class WatchedViewer {
  /** @type {Layer[]} */
  layers = [];
  frames = 0;
  /** When the view's target last changed. */
  movedAt = -Infinity;
  #viewer;
  #prefetcher;
  #createPlanner;
  #onDestroy;
  #sampler;
  /** @type {(() => void)[]} */
  #undo = [];

  /**
   * @param {any} viewer
   * @param {Prefetcher} prefetcher
   * @param {CreatePlanner} createPlanner
   * @param {{announce(name: string, detail?: object): void, onDestroy(): void}} listener
   */
  constructor(viewer, prefetcher, createPlanner, { announce, onDestroy }) {
    this.#viewer = viewer;
    this.#prefetcher = prefetcher;
    this.#createPlanner = createPlanner;
    this.#onDestroy = onDestroy;
    this.announce = announce;
    this.upcoming = new Upcoming(viewer, prefetcher, createPlanner);
    this.#sampler = new PointerSampler(viewer, prefetcher.stopwatch, prefetcher.clock, {
      used: () => prefetcher.pointAt(this),
      sampled: (sample) => prefetcher.send(this, sample),
    });
  }

  get cursor() {
    return this.#sampler.cursor;
  }

  get isTouched() {
    return this.#sampler.isTouching;
  }

  start() {
    const viewer = this.#viewer;
    const prefetcher = this.#prefetcher;
    /** @type {(source: any, name: string, handle: (event: any) => void) => void} */
    const on = (source, name, handle) => {
      const handler = prefetcher.stopwatch.timed(handle);
      source.addHandler(name, handler);
      this.#undo.push(() => source.removeHandler(name, handler));
    };
    this.#undo.push(tuneViewer(viewer));
    on(viewer.world, "add-item", ({ item }) => this.#addLayer(item));
    on(viewer.world, "remove-item", ({ item }) => this.#dropLayer(item));
    on(viewer, "before-destroy", this.#onDestroy);
    on(viewer, "update-viewport", () => {
      this.frames += 1;
      prefetcher.replan();
    });
    for (const name of ["pan", "zoom", "rotate", "flip"]) {
      on(viewer, name, () => {
        this.movedAt = performance.now();
        this.#sampler.wake();
        prefetcher.noteActivity();
      });
    }
    for (const image of this.#images()) this.#addLayer(image);
  }

  stop() {
    for (const { image } of this.layers) this.#dropLayer(image);
    for (const undo of this.#undo.splice(0)) undo();
    this.upcoming.clear();
    this.#sampler.stop();
  }

  /** Give the view that the springs are heading for, or null when nothing is shown. */
  targetView() {
    const image = this.#images().find(isDrawn);
    const view = image && viewOf(image, false);
    return view?.zoom > 0 && view.height > 0 ? view : null;
  }

  /**
   * @param {Conditions} conditions
   * @returns {Plan[]}
   */
  plan(conditions) {
    const plans = this.layers.map((layer) => layer.plan(conditions));
    const top = this.layers.filter(({ image }) => isDrawn(image)).at(-1);
    return [...plans, ...this.upcoming.plan(top?.image, conditions)];
  }

  /** @returns {any[]} */
  #images() {
    const { world } = this.#viewer;
    return Array.from({ length: world.getItemCount() }, (_, index) => world.getItemAt(index));
  }

  /** @param {any} image */
  #addLayer(image) {
    if (!usesDownloadHooks(image.source)) return;
    const { sets, demand, stopwatch } = this.#prefetcher;
    const tiles = sets.takeToShow(image.source, this.#viewer);
    const planner = new ImagePlanner(tiles, image, this.#createPlanner);
    const layer = new Layer(image, tiles, planner, {
      ask: stopwatch.timed((layer, job) => this.#ask(layer, job)),
      unask: (job) => demand.unask(job),
    });
    this.layers = [...this.layers, layer];
    // The viewer has yet to go to its home view, so the plan waits for a frame.
    this.#prefetcher.replanNextFrame();
    this.#prefetcher.noteActivity();
  }

  /** @param {any} image */
  #dropLayer(image) {
    const layer = this.layers.find((one) => one.image === image);
    if (!layer) return;
    this.layers = this.layers.filter((other) => other !== layer);
    this.#prefetcher.demand.giveBackJobs(layer.tiles);
    layer.detach();
    this.#prefetcher.sets.release(layer.tiles);
    this.#prefetcher.dropForecast();
  }

  /**
   * @param {Layer} layer
   * @param {any} job
   */
  #ask(layer, job) {
    const { demand, scheduler, sets } = this.#prefetcher;
    const { image } = layer;
    if (layer.wasReset) {
      // `reset()` says that the source's tiles have changed, so ours are out of date.
      this.#dropLayer(image);
      sets.discard(layer.tiles);
      this.#addLayer(image);
      return image.source.downloadTileStart(job);
    }
    demand.ask(layer.entryOfJob(job), job);
    scheduler.update();
    this.#prefetcher.requestFrame();
  }
}
