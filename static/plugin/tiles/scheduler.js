/** Starts, promotes, cancels and retries downloads, over the tile socket or the source's loader. */

import { requestOf } from "../viewer/requests.js";
import { loadFromSource } from "./downloads.js";
import { OVERLOADED, Pause, SLIDE_CHANGED, lossWaitMs, retryWaitMs } from "./failures.js";
import { FlightWindow } from "./flight-window.js";

/**
 * @import { SocketListener, TileSocket } from "../service/tile-socket.js"
 * @import { Failure, Outcome } from "./downloads.js"
 * @import { Need } from "./flight-window.js"
 * @import { Entry } from "./store.js"
 * @import { TileSet } from "./tile-sets.js"
 *
 * @typedef {object} Parts
 * @property {(listener: SocketListener) => TileSocket | null} createSocket
 * @property {import("./demand.js").Demand} demand
 * @property {import("./store.js").Store} store
 * @property {import("./tally.js").Tally} tally
 * @property {import("./allowance.js").Allowance} allowance
 * @property {import("../stopwatch.js").Stopwatch} stopwatch
 * @property {() => void} onArrival
 * @property {() => void} onStatus
 * @property {(set: TileSet) => void} onSlideChanged
 */

const PRIORITIES = { opening: 0, urgent: 0, path: 1, guess: 2 };
/** For tiles of an image that no viewer shows. */
const LOWEST_PRIORITY = 3;
/** Until its downloads show otherwise, a server is taken to speak HTTP/1.1. */
const HTTP_CONNECTIONS = 6;

export class Scheduler {
  pause = new Pause();
  #parts;
  #socket;
  #routes = { socket: new FlightWindow(Infinity), http: new FlightWindow(HTTP_CONNECTIONS) };
  /** @type {Set<TileSet>} Those in use. */
  #sets = new Set();
  /** @type {Map<Entry, FlightWindow>} The downloads in flight, and the route of each. */
  #loading = new Map();
  #timer = 0;
  #isDue = false;
  #isStopped = false;
  #run;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
    this.#run = parts.stopwatch.timed(() => this.#schedule());
    this.#socket = parts.createSocket({
      changed: () => {
        this.update();
        parts.onStatus();
      },
      recovered: () => this.#recover(),
    });
    this.wake();
  }

  get transport() {
    return this.#socket?.isWorking && this.#usesSocket ? "socket" : "http";
  }

  get link() {
    return this.#routes[this.transport].link;
  }

  /** @param {TileSet} set */
  addSet(set) {
    this.#sets.add(set);
    if (this.#usesSocket) this.#socket?.wake();
    else if (![...this.#loading.values()].includes(this.#routes.socket)) this.#socket?.close();
  }

  /** @param {TileSet} set */
  dropSet(set) {
    this.#sets.delete(set);
    this.cancelDownloads(set);
  }

  /** @param {TileSet} set */
  cancelDownloads(set) {
    for (const entry of this.#loading.keys()) if (entry.set === set) entry.download?.cancel(true);
    this.update();
  }

  /** Open the tile socket before it is needed. With no image open, the next may well need it. */
  wake() {
    if (this.#usesSocket || this.#sets.size === 0) this.#socket?.wake();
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

  get #usesSocket() {
    for (const { address } of this.#sets) if (address?.fitsSocket) return true;
    return false;
  }

  #schedule() {
    this.#isDue = false;
    if (this.#isStopped) return;
    const { demand, allowance } = this.#parts;
    const now = performance.now();
    let soonestMs = Infinity;
    /** Once a guess has to wait, those behind it wait too. */
    let guessesWait = false;
    for (const entry of this.#loading.keys()) cancelIfUnwanted(entry);
    const mayGuess = allowance.allowsGuess && !this.pause.isOn;
    for (const { entry, need } of demand.queue(this.#routes[this.transport].slots, mayGuess)) {
      if (entry.download) promoteIfUrgent(entry.download, need);
      else if (entry.set.outdatedBy) demand.fail(entry, entry.set.outdatedBy);
      else if (entry.retryAt > now) {
        if (isUrgent(need) || entry.jobs.length > 0)
          soonestMs = Math.min(soonestMs, entry.retryAt - now);
      } else if (need !== "guess" || !guessesWait) {
        const waitMs = this.#startOrWait(entry, need, now);
        if (waitMs === 0) continue;
        guessesWait = true;
        soonestMs = Math.min(soonestMs, waitMs);
      }
    }
    this.#socket?.flush();
    clearTimeout(this.#timer);
    if (soonestMs < Infinity) this.#timer = window.setTimeout(this.#run, Math.ceil(soonestMs));
  }

  /**
   * @param {Entry} entry
   * @param {Need} need
   * @param {number} now
   * @returns {number} 0 if it has started; Infinity if it waits for something other than time.
   */
  #startOrWait(entry, need, now) {
    const { store, allowance } = this.#parts;
    if (entry.jobs.length === 0 && !store.hasRoomFor(this.#loading.size + 1)) return Infinity;
    if (!isUrgent(need) && !allowance.allowsGuess) return Infinity;
    if (!isUrgent(need) && this.pause.isOn) return this.pause.leftMs;
    let route = this.#routes.http;
    if (this.#socket && entry.set.address?.fitsSocket) {
      this.#socket.wake();
      if (this.#socket.isOpen) route = this.#routes.socket;
      else if (this.#socket.expectedInMs > 0) return this.#socket.expectedInMs;
    }
    const waitMs = route.waitMs(need, now);
    if (waitMs === 0) this.#start(entry, need, route);
    return waitMs;
  }

  /**
   * @param {Entry} entry
   * @param {Need} need
   * @param {FlightWindow} route
   */
  #start(entry, need, route) {
    const { stopwatch, tally } = this.#parts;
    const request = requestOf(entry);
    const close = route.open(need, performance.now());
    const settle = stopwatch.timed((/** @type {Outcome} */ outcome) => {
      close(outcome, performance.now());
      this.#settle(entry, need, outcome);
    });
    const priority = entry.set.layer ? PRIORITIES[need] : LOWEST_PRIORITY;
    entry.state = "loading";
    entry.requestedAs = (entry.standsIn || !isUrgent(need) ? entry.tier : null) ?? "visible";
    entry.download =
      (route === this.#routes.socket && this.#socket?.request(request.src, priority, settle)) ||
      loadFromSource(request, settle);
    entry.download.isUrgent = isUrgent(need);
    this.#loading.set(entry, route);
    tally.requested(entry);
  }

  /**
   * @param {Entry} entry
   * @param {Need} need As it was when the download started.
   * @param {Outcome} outcome
   */
  #settle(entry, need, outcome) {
    const { demand, store, tally, allowance, onArrival } = this.#parts;
    const bytesIfUnknown = this.link.tileBytes;
    this.#loading.delete(entry);
    entry.download = null;
    entry.state = "wanted";
    this.update();
    if (entry.isForgotten) return;
    if (outcome.kind === "arrived") {
      const bytes = outcome.bytes ?? bytesIfUnknown;
      this.pause.succeeded();
      entry.set.isOpening = false;
      if (outcome.bytes) entry.set.planner?.arrived?.(entry, outcome.bytes);
      if (need === "guess") allowance.spend(bytes);
      store.put(entry, outcome.payload);
      tally.arrived(entry, outcome.bytes);
      demand.deliver(entry);
      onArrival();
    } else {
      tally.dropped(entry);
      if (outcome.kind === "lost") entry.retryAt = performance.now() + lossWaitMs(++entry.losses);
      if (outcome.kind === "failed") this.#retryOrFail(entry, need, outcome);
    }
    store.release(entry);
  }

  /**
   * @param {Entry} entry
   * @param {Need} need
   * @param {Failure} failure
   */
  #retryOrFail(entry, need, failure) {
    const { demand, onStatus, onSlideChanged } = this.#parts;
    const { set } = entry;
    const isOurs = set.address !== null;
    if (isOurs && failure.status === SLIDE_CHANGED && !set.outdatedBy) {
      set.outdatedBy = failure;
      onSlideChanged(set);
    }
    const wasPaused = this.pause.isOn;
    this.pause.failed(failure, isOurs);
    if (this.pause.isOn && !wasPaused) onStatus();
    // The service shed a guess. That says nothing against the tile, should it come into view.
    if (isOurs && failure.status === OVERLOADED && !isUrgent(need)) return;
    const waitMs = retryWaitMs(failure, ++entry.failures, isOurs);
    if (waitMs === null) demand.fail(entry, failure);
    else entry.retryAt = performance.now() + waitMs;
  }

  /** The service is back after a fault of any kind: undo all that was decided because of it. */
  #recover() {
    this.pause.end();
    this.#parts.demand.retryFailed();
    for (const { address, entries } of this.#sets) {
      if (!address?.fitsSocket) continue;
      for (const entry of entries.values()) {
        if (lossWaitMs(entry.losses) === 0) entry.retryAt = 0;
        // A request over HTTP to a service that hung may never be answered.
        if (this.#loading.get(entry) === this.#routes.http) entry.download?.cancel(true);
      }
    }
  }
}

/** @param {Need} need */
function isUrgent(need) {
  return PRIORITIES[need] === 0;
}

/** @param {Entry} entry */
function cancelIfUnwanted({ download, isWanted }) {
  if (!download) return;
  const wasCancelled = download.isCancelled;
  download.isCancelled = !isWanted;
  if (!isWanted && !wasCancelled) download.cancel(false);
}

/**
 * @param {import("./downloads.js").Download} download
 * @param {Need} need
 */
function promoteIfUrgent(download, need) {
  if (!isUrgent(need) || download.isUrgent) return;
  download.isUrgent = true;
  download.promote();
}
