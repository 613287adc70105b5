import { TileSocket } from "../service/tile-socket.js";
import { describeTile } from "../viewer/internals.js";
import { loadFromSource } from "./downloads.js";
import { Pause, retryWaitMs } from "./failures.js";
import { FlightWindow } from "./flight-window.js";

/**
 * @import { Layer } from "../viewer/layer.js"
 * @import { Failure, Outcome } from "./downloads.js"
 * @import { Entry } from "./store.js"
 *
 * @typedef {object} Parts
 * @property {import("../service/connection.js").Service | null} service
 * @property {import("./demand.js").Demand} demand
 * @property {import("./store.js").Store} store
 * @property {import("./tally.js").Tally} tally
 * @property {import("../stopwatch.js").Stopwatch} stopwatch
 * @property {() => void} onArrival
 * @property {() => void} onStatus
 */

const PRIORITIES = { visible: 0, path: 1, ring: 2, forecast: 2, backdrop: 3 };
/** Until its downloads show otherwise, a server is taken to speak HTTP/1.1. */
const HTTP_CONNECTIONS = 6;

/** Starts, promotes, cancels and retries downloads, over the tile socket or the source's loader. */
export class Scheduler {
  pause = new Pause();
  #parts;
  #socket;
  #routes = { socket: new FlightWindow(Infinity), http: new FlightWindow(HTTP_CONNECTIONS) };
  /** @type {Set<Layer>} The images that the service itself serves. */
  #ours = new Set();
  /** @type {Set<Entry>} */
  #loading = new Set();
  #timer = 0;
  #isDue = false;
  #isStopped = false;
  #run;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
    this.#run = parts.stopwatch.timed(() => this.#schedule());
    this.#socket = parts.service && new TileSocket(parts.service, () => this.#socketChanged());
  }

  get transport() {
    return this.#socket?.isOpen && this.#ours.size > 0 ? "socket" : "http";
  }

  get link() {
    return this.#routes[this.transport].link;
  }

  /** @param {Layer} layer */
  addLayer(layer) {
    if (this.#socket?.pathOf(layer.anyUrl)) this.#ours.add(layer);
    this.wake();
  }

  /** @param {Layer} layer */
  dropLayer(layer) {
    this.#ours.delete(layer);
    for (const entry of this.#loading) if (entry.layer === layer) entry.download?.cancel(true);
    this.update();
  }

  /** Reopen the tile socket before it is needed. */
  wake() {
    if (this.#ours.size > 0) this.#socket?.wake();
  }

  /** Look at the queue once the current task is done, without waiting for a frame. */
  update() {
    if (this.#isDue) return;
    this.#isDue = true;
    queueMicrotask(this.#run);
  }

  stop() {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    this.#socket?.close();
  }

  #schedule() {
    this.#isDue = false;
    if (this.#isStopped) return;
    const now = performance.now();
    const mayPrefetch = !this.pause.isOn && !this.#parts.store.isFull && !document.hidden;
    /** @type {Set<FlightWindow>} Once a tile has to wait for one, those behind it wait too. */
    const shut = new Set();
    const { slots } = this.#routes[this.transport];
    let soonestMs = Infinity;
    for (const entry of this.#loading) cancelIfStale(entry);
    for (const { entry, isUrgent } of this.#parts.demand.queue(slots)) {
      if (entry.download) promoteIfUrgent(entry.download, isUrgent);
      if (entry.download || !(mayPrefetch || entry.jobs.length > 0)) continue;
      if (entry.retryAt > now) {
        if (entry.jobs.length > 0) soonestMs = Math.min(soonestMs, entry.retryAt - now);
        continue;
      }
      const route = this.#routeFor(entry, isUrgent);
      if (!route || (shut.has(route) && !isUrgent)) continue;
      const waitMs = route.waitMs(isUrgent, now);
      if (waitMs === 0) this.#start(entry, route, isUrgent);
      else shut.add(route);
      soonestMs = Math.min(soonestMs, waitMs || Infinity);
    }
    this.#socket?.flush();
    clearTimeout(this.#timer);
    if (soonestMs < Infinity) this.#timer = window.setTimeout(this.#run, Math.ceil(soonestMs));
  }

  /**
   * Give null for a prefetch that should wait for the socket to open.
   *
   * @param {Entry} entry
   * @param {boolean} isUrgent
   */
  #routeFor({ layer }, isUrgent) {
    if (!this.#socket || !this.#ours.has(layer)) return this.#routes.http;
    if (this.#socket.isOpen) return this.#routes.socket;
    this.#socket.wake();
    return isUrgent || this.#socket.isFailing ? this.#routes.http : null;
  }

  /**
   * @param {Entry} entry
   * @param {FlightWindow} route
   * @param {boolean} isUrgent
   */
  #start(entry, route, isUrgent) {
    const { layer } = entry;
    const tile = entry.jobs[0]?.tile ?? describeTile(layer.image, entry);
    const path = route === this.#routes.socket && this.#socket?.pathOf(tile.getUrl());
    const close = route.open(performance.now());
    const settle = this.#parts.stopwatch.timed((/** @type {Outcome} */ outcome) => {
      close(outcome);
      this.#settle(entry, outcome);
    });
    entry.state = "loading";
    entry.requestedAs = (!isUrgent && entry.tier) || "visible";
    entry.download =
      path && this.#socket
        ? this.#socket.request(path, PRIORITIES[entry.requestedAs], settle)
        : loadFromSource(layer, tile, settle);
    entry.download.isUrgent = isUrgent;
    this.#loading.add(entry);
    this.#parts.tally.requested(entry);
  }

  /**
   * @param {Entry} entry
   * @param {Outcome} outcome
   */
  #settle(entry, outcome) {
    const { demand, store, tally, onArrival } = this.#parts;
    this.#loading.delete(entry);
    entry.download = null;
    entry.state = "wanted";
    this.update();
    if (!entry.layer.isAttached) return;
    if (outcome.kind === "arrived") {
      this.pause.succeeded();
      entry.layer.planner.sized?.(entry.level, outcome.bytes);
      store.put(entry, outcome.payload);
      tally.arrived(entry, outcome.bytes);
      demand.deliver(entry);
      onArrival();
    } else {
      tally.dropped(entry);
      if (outcome.kind === "failed") this.#retryOrFail(entry, outcome);
    }
    store.release(entry);
  }

  /**
   * @param {Entry} entry
   * @param {Failure} failure
   */
  #retryOrFail(entry, failure) {
    const isOurs = this.#ours.has(entry.layer);
    const wasPaused = this.pause.isOn;
    this.pause.failed(failure, isOurs);
    if (this.pause.isOn && !wasPaused) this.#parts.onStatus();
    const waitMs = retryWaitMs(failure, ++entry.failures, isOurs);
    if (waitMs === null) this.#parts.demand.fail(entry, failure);
    else entry.retryAt = performance.now() + waitMs;
  }

  #socketChanged() {
    if (this.#socket?.isOpen) {
      this.pause.end();
      for (const { entries } of this.#ours) for (const entry of entries.values()) entry.retryAt = 0;
    }
    this.update();
    this.#parts.onStatus();
  }
}

/** @param {Entry} entry */
function cancelIfStale({ download, isWanted }) {
  if (!download) return;
  const wasCancelled = download.isCancelled;
  download.isCancelled = !isWanted;
  if (!isWanted && !wasCancelled) download.cancel(false);
}

/**
 * @param {import("./downloads.js").Download} download
 * @param {boolean} isUrgent
 */
function promoteIfUrgent(download, isUrgent) {
  if (!isUrgent || download.isUrgent) return;
  download.isUrgent = true;
  download.promote();
}
