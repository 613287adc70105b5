/** Starts, promotes, cancels and retries downloads, over the tile socket or HTTP. */

import { fetchTile } from "./downloads.js";
import { Entry, Urgency } from "./entry.js";
import { DENIALS, OVERLOADED, Pause, SLIDE_CHANGED, lossWaitMs, retryWaitMs } from "./failures.js";
import { FlightWindow } from "./flight-window.js";

/**
 * @import { SocketListener, TileSocket } from "../service/tile-socket.js"
 * @import { Arrival, Download, Failure, Outcome } from "./downloads.js"
 * @import { TileSet } from "./tile-set.js"
 *
 * @typedef {object} Parts
 * @property {(listener: SocketListener) => TileSocket | null} createSocket
 * @property {import("./demand.js").Demand} demand
 * @property {Pick<import("./fill.js").Fill, "next">} fill
 * @property {import("./store.js").Store} store
 * @property {import("./tally.js").Tally} tally
 * @property {import("./allowance.js").Allowance} allowance
 * @property {import("../stopwatch.js").Stopwatch} stopwatch
 * @property {(entry: Entry) => void} onArrival
 * @property {() => void} onStatus
 * @property {(set: TileSet) => void} onSlideChanged
 *
 * @typedef {{route: FlightWindow, urgency: number}} Flight `urgency` is what the server was told.
 */

/** The tile socket's priority for each urgency. */
const SOCKET_PRIORITIES = [0, 0, 1, 2, 4];
/** For the guesses of an image that no viewer shows. */
const UNSHOWN_PRIORITY = 3;
/** Until its downloads show otherwise, a server is taken to speak HTTP/1.1. */
const HTTP_CONNECTIONS = 6;
/** Setting a timer is costly, so one that is this near to the right time is kept. */
const SAME_TIME_MS = 2;

export class Scheduler {
  pause = new Pause();
  /** Whether the latest download to end met an outage. */
  isFailing = false;
  /** The fill is shed first, and that must not hold guesses back. */
  #fillPause = new Pause();
  #parts;
  #socket;
  #routes = { socket: new FlightWindow(), http: new FlightWindow(HTTP_CONNECTIONS) };
  /** @type {Set<TileSet>} Those in use. */
  #sets = new Set();
  /** @type {Map<Entry, Flight>} */
  #loading = new Map();
  /** @type {Entry[]} See `announceOpening`. */
  #announcements = [];
  #timer = 0;
  /** When the timer is to fire. */
  #dueAt = Infinity;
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

  get isShared() {
    return this.#routes[this.transport].isShared;
  }

  get network() {
    return this.#routes[this.transport].network;
  }

  /** @param {TileSet} set */
  addSet(set) {
    if (this.#isStopped) return;
    this.#sets.add(set);
    if (this.#usesSocket) return this.#socket?.wake();
    const isBusy = [...this.#loading.values()].some(({ route }) => route === this.#routes.socket);
    if (!isBusy) this.#socket?.close();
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

  /**
   * Request a slide's base tile again, and throw it away. A slide that was filled may need no other
   * request, and the service must still log it as read, and say if its file has changed.
   *
   * @param {TileSet} set
   */
  announceOpening(set) {
    const entry = new Entry(set, { level: set.source.baseLevel, x: 0, y: 0 });
    entry.setPriority(Urgency.OPENING, 0);
    this.#announcements.push(entry);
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
    const { demand, allowance, store } = this.#parts;
    const now = performance.now();
    if (now >= this.#dueAt) this.#routes[this.transport].noteLateness(now - this.#dueAt);
    const mayGuess = allowance.allowsGuess && !this.pause.isOn;
    const queue = demand.queue(this.network, mayGuess);
    for (const [entry, flight] of this.#loading) followPriority(entry, flight);
    for (const entry of this.#announcements.splice(0)) {
      if (entry.set.layer && this.#startOrWait(entry, now) > 0) this.#announcements.push(entry);
    }
    let soonestMs = Infinity;
    /** Once a tile has to wait for the network, the guesses behind it wait too. */
    let isNetworkBusy = false;
    for (const entry of queue) {
      const { set, urgency, requests } = entry;
      if (entry.state !== "wanted" || (isNetworkBusy && urgency >= Urgency.GUESS)) continue;
      if (set.outdatedBy) demand.fail(entry, set.outdatedBy);
      else if (entry.retryAt > now) {
        const isAwaited = urgency <= Urgency.VISIBLE || requests.length > 0;
        if (isAwaited) soonestMs = Math.min(soonestMs, entry.retryAt - now);
      } else if (urgency > Urgency.VISIBLE && !mayGuess) {
        if (allowance.allowsGuess) soonestMs = Math.min(soonestMs, this.pause.leftMs);
      } else if (requests.length > 0 || store.hasRoomFor(this.#loading.size + 1)) {
        const waitMs = this.#startOrWait(entry, now);
        if (waitMs > 0) [isNetworkBusy, soonestMs] = [true, Math.min(soonestMs, waitMs)];
      }
    }
    if (!isNetworkBusy) soonestMs = Math.min(soonestMs, this.#fill(now));
    this.#socket?.flush();
    this.#runAfter(Math.ceil(soonestMs), now);
  }

  /**
   * @param {number} waitMs Infinity for never.
   * @param {number} now
   */
  #runAfter(waitMs, now) {
    const leftMs = this.#dueAt - now;
    if (leftMs >= SAME_TIME_MS && Math.abs(leftMs - waitMs) < SAME_TIME_MS) return;
    this.#dueAt = now + waitMs;
    clearTimeout(this.#timer);
    if (waitMs < Infinity) this.#timer = window.setTimeout(this.#run, waitMs);
  }

  /**
   * Give the fill what is left of the network.
   *
   * @param {number} now
   * @returns {number} The wait until it may go on.
   */
  #fill(now) {
    const { fill } = this.#parts;
    for (let next; (next = fill.next(this.#loading.size * this.network.tileBytes));) {
      const { set, place } = next;
      const pausedMs = Math.max(this.pause.leftMs, this.#fillPause.leftMs);
      if (pausedMs > 0) return pausedMs;
      const route = this.#routeFor(set);
      const waitMs = typeof route === "number" ? route : route.waitMs(Urgency.FILL, now);
      if (waitMs > 0) return waitMs;
      // A source's own loader would leave the tile in the browser's cache, on the reader's disk.
      if (route === this.#routes.http && !set.source.plainRequest(place)) set.isFillRefused = true;
      else this.#start(set.entryAt(place), Urgency.FILL, /** @type {FlightWindow} */ (route));
    }
    return Infinity;
  }

  /**
   * @param {Entry} entry
   * @param {number} now
   * @returns {number} 0 if it has started; Infinity if it waits for something other than time.
   */
  #startOrWait(entry, now) {
    const route = this.#routeFor(entry.set);
    if (typeof route === "number") return route;
    const waitMs = route.waitMs(entry.urgency, now);
    if (waitMs === 0) this.#start(entry, entry.urgency, route);
    return waitMs;
  }

  /**
   * Give an image's route, or the time to wait for the socket to open.
   *
   * @param {TileSet} set
   */
  #routeFor({ address }) {
    const socket = this.#socket;
    if (!socket || !address?.fitsSocket) return this.#routes.http;
    if (socket.isOpen) return this.#routes.socket;
    socket.wake();
    return socket.expectedInMs > 0 ? socket.expectedInMs : this.#routes.http;
  }

  /**
   * @param {Entry} entry
   * @param {number} urgency
   * @param {FlightWindow} route
   */
  #start(entry, urgency, route) {
    const { stopwatch, tally } = this.#parts;
    const { set } = entry;
    const expectedBytes = set.sizes.bytesOf(entry);
    const close = route.open(urgency, expectedBytes, performance.now());
    if (urgency === Urgency.FILL) set.filledBytes += expectedBytes;
    const settle = stopwatch.timed((/** @type {Outcome} */ outcome) => {
      close(outcome, performance.now());
      const bytes = outcome.kind === "arrived" ? outcome.bytes : 0;
      if (route === this.#routes.http) tally.carried(bytes);
      if (urgency === Urgency.FILL) set.filledBytes += (bytes ?? 0) - expectedBytes;
      this.#settle(entry, urgency, outcome);
    });
    const isUnshown = !set.layer && urgency !== Urgency.FILL;
    const priority = isUnshown ? UNSHOWN_PRIORITY : SOCKET_PRIORITIES[urgency];
    const download =
      (route === this.#routes.socket &&
        this.#socket?.request(set.source.urlOf(entry), priority, settle)) ||
      loadOverHttp(entry, urgency, settle);
    entry.setState("loading", download);
    this.#loading.set(entry, { route, urgency });
    if (!entry.isForgotten) tally.requested(entry, urgency);
  }

  /**
   * @param {Entry} entry
   * @param {number} urgency As it was when the download started.
   * @param {Outcome} outcome
   */
  #settle(entry, urgency, outcome) {
    const { demand, store, tally } = this.#parts;
    this.#loading.delete(entry);
    this.update();
    if (outcome.kind === "failed") this.#noteChangedSlide(entry.set, outcome);
    if (entry.isForgotten) return;
    if (outcome.kind === "arrived") this.#store(entry, urgency, outcome);
    else {
      entry.setState("wanted");
      tally.dropped(entry);
      demand.reconsider();
      if (urgency === Urgency.FILL) this.#skipFill(entry, outcome);
      else if (outcome.kind === "failed") this.#retryOrFail(entry, urgency, outcome);
      else if (outcome.kind === "lost") {
        entry.retryAt = performance.now() + lossWaitMs(++entry.losses);
      }
      entry.set.gaps += 1;
    }
    store.release(entry);
  }

  /**
   * @param {Entry} entry
   * @param {number} urgency
   * @param {Arrival} arrival
   */
  #store(entry, urgency, { payload, bytes }) {
    const { demand, store, tally, allowance, onArrival } = this.#parts;
    const { set } = entry;
    this.isFailing = false;
    (urgency === Urgency.FILL ? this.#fillPause : this.pause).succeeded();
    if (set.isOpening) demand.reconsider();
    set.isOpening = false;
    if (bytes) set.sizes.note(entry, bytes);
    if (urgency === Urgency.GUESS) allowance.spend(bytes ?? this.network.tileBytes);
    entry.setState("stored", payload);
    store.trim();
    tally.arrived(entry, bytes);
    onArrival(entry);
    demand.deliver(entry);
  }

  /**
   * @param {TileSet} set
   * @param {Failure} failure
   */
  #noteChangedSlide(set, failure) {
    if (!set.address || failure.status !== SLIDE_CHANGED || set.outdatedBy) return;
    set.outdatedBy = failure;
    this.#parts.onSlideChanged(set);
  }

  /**
   * @param {Entry} entry
   * @param {number} urgency
   * @param {Failure} failure
   */
  #retryOrFail(entry, urgency, failure) {
    const { demand, onStatus } = this.#parts;
    const isOurs = entry.set.address !== null;
    const wasPaused = this.pause.isOn;
    this.pause.failed(failure, isOurs);
    if (this.pause.isOn && !wasPaused) onStatus();
    // The service shed a guess. That says nothing against the tile, should it come into view.
    if (isOurs && failure.status === OVERLOADED && urgency > Urgency.VISIBLE) return;
    const waitMs = retryWaitMs(failure, ++entry.failures, isOurs);
    if (waitMs === null) return demand.fail(entry, failure);
    entry.retryAt = performance.now() + waitMs;
    this.isFailing = true;
  }

  /**
   * A tile that the fill did not get is still requested as usual, should it come into view.
   *
   * @param {Entry} entry
   * @param {Exclude<Outcome, Arrival>} outcome
   */
  #skipFill(entry, outcome) {
    const { set } = entry;
    if (outcome.kind !== "failed") return set.noteUnfilled(entry, Number(outcome.kind === "lost"));
    const isOurs = set.address !== null;
    // The slide is past the cap by the service's own count, or the token has expired.
    if (isOurs && DENIALS.includes(outcome.status)) return void (set.isFillRefused = true);
    this.#fillPause.failed(outcome, isOurs);
    set.noteUnfilled(entry, retryWaitMs(outcome, Infinity, isOurs) === null ? Infinity : 0);
  }

  /** The service is back after a fault of any kind: undo all that was decided because of it. */
  #recover() {
    this.pause.end();
    this.#fillPause.end();
    this.#parts.demand.retryFailed();
    for (const set of this.#sets) {
      if (!set.address?.fitsSocket) continue;
      set.isFillRefused = false;
      for (const entry of set.entries.values()) {
        if (lossWaitMs(entry.losses) === 0) entry.retryAt = 0;
        // A request over HTTP to a service that hung may never be answered.
        if (this.#loading.get(entry)?.route === this.#routes.http) entry.download?.cancel(true);
      }
    }
  }
}

/**
 * Promote a download that has come into view, and cancel one that nothing wants any more.
 *
 * @param {Entry} entry
 * @param {Flight} flight
 */
function followPriority(entry, flight) {
  const { download, urgency } = entry;
  if (!download) return;
  // The service reads the fill last, so it is promoted as soon as it is sure to be shown.
  const promotedFrom = flight.urgency === Urgency.FILL ? Urgency.COMING : Urgency.VISIBLE;
  if (urgency <= promotedFrom && flight.urgency > Urgency.VISIBLE) {
    flight.urgency = Urgency.VISIBLE;
    download.promote();
  }
  const isUnwanted = !entry.isWanted && urgency === Urgency.FILL && flight.urgency !== urgency;
  const wasCancelled = download.isCancelled;
  download.isCancelled = isUnwanted;
  if (isUnwanted && !wasCancelled) download.cancel(false);
}

/**
 * The service logs a slide as opened unless its tiles are marked. A guess gets the mark only if it
 * may have headers, so that it never costs a CORS preflight that the token does not.
 *
 * @param {Entry} entry
 * @param {number} urgency
 * @param {(outcome: Outcome) => void} settle
 * @returns {Download}
 */
function loadOverHttp(entry, urgency, settle) {
  const { source, layer, address } = entry.set;
  const plain = urgency === Urgency.FILL && source.plainRequest(entry);
  if (plain) {
    const headers = { ...(address && { ...address.headers, Purpose: "fill" }), ...plain.headers };
    return fetchTile({ ...plain, headers, cache: "no-store", priority: "low" }, settle);
  }
  const headers = address?.headers
    ? { ...address.headers, ...(!layer && { Purpose: "prefetch" }) }
    : null;
  const [image, [request]] = [layer?.image.handle, entry.requests];
  return source.load(entry, { headers, image, request }, settle);
}
