import { failJob, finishJob, loadEarly, stopJobTimer } from "../viewer/internals.js";
import { isReusable } from "./store.js";

/**
 * @import { Layer, Wish } from "../viewer/layer.js"
 * @import { Entry, Store } from "./store.js"
 */

/** The viewer asks for coarser levels until sharp tiles are drawn, which takes a few frames. */
const SETTLED_AFTER_FRAMES = 10;
const EARLY_LOADS_PER_FRAME = 4;

/** Merges what the planner wants with what the viewer asks for into one order. */
export class Demand {
  /** @type {Entry[]} Best first. */
  #planned = [];
  /** @type {Set<Entry>} Those with jobs that wait. */
  #asked = new Set();
  /** @type {any[]} The viewer's tiles that have been handed their content. */
  #decoding = [];
  #quietFrames = 0;
  /** The starts of the last two frames, on the viewer's clock. */
  #frameTimes = [0, 0];
  #store;
  #tally;

  /**
   * @param {Store} store
   * @param {import("./tally.js").Tally} tally
   */
  constructor(store, tally) {
    this.#store = store;
    this.#tally = tally;
  }

  get pending() {
    const planned = this.#planned.filter((entry) => !entry.jobs.length && isMissing(entry));
    return planned.length + this.#asked.size;
  }

  /** @param {{layer: Layer, tile: Wish}[]} plan Best first. */
  follow(plan) {
    const before = this.#planned;
    for (const entry of before) entry.tier = null;
    this.#planned = [];
    for (const { layer, tile } of plan) {
      const entry = layer.plannedEntry(tile);
      if (!entry || entry.tier) continue;
      entry.tier = tile.tier;
      this.#planned.push(entry);
      if (entry.state === "stored") this.#store.pin(entry);
      if (tile.tier !== "visible") continue;
      this.#tally.cameIntoView(entry, !isMissing(entry));
    }
    for (const entry of before) this.#store.release(entry);
  }

  /**
   * @param {Layer} layer
   * @param {any} job
   */
  ask(layer, job) {
    stopJobTimer(job);
    this.#decoding = this.#decoding.filter((tile) => tile !== job.tile);
    const entry = layer.entryOfJob(job);
    entry.jobs.push(job);
    this.#asked.add(entry);
    this.#store.pin(entry);
    if (entry.state === "failed") Object.assign(entry, { state: "wanted", failures: 0 });
    // The viewer counts a job as started only once this has returned.
    if (entry.state === "stored") queueMicrotask(() => this.deliver(entry));
    else if (layer.shows(job)) this.#tally.cameIntoView(entry, false);
    this.#quietFrames = 0;
  }

  /**
   * @param {Layer} layer
   * @param {any} job
   * @returns {boolean} Whether the job was waiting here.
   */
  unask(layer, job) {
    const entry = [...this.#asked].find((one) => one.layer === layer && one.jobs.includes(job));
    if (entry) this.#takeJobs(entry, (other) => other === job);
    return Boolean(entry);
  }

  /** @param {Entry} entry */
  deliver(entry) {
    const { payload, jobs } = entry;
    if (!payload || jobs.length === 0) return;
    const reusable = isReusable(payload);
    if (!reusable) this.#store.empty(entry);
    for (const job of this.#takeJobs(entry, (job) => reusable || job === jobs[0])) {
      this.#decoding.push(job.tile);
      finishJob(job, payload);
    }
    this.#quietFrames = 0;
  }

  /**
   * @param {Entry} entry
   * @param {import("./downloads.js").Failure} failure
   */
  fail(entry, { message, request }) {
    entry.state = "failed";
    for (const job of this.#takeJobs(entry, () => true)) failJob(job, message, request);
  }

  /** @param {Layer} layer */
  dropLayer(layer) {
    this.#decoding = [];
    this.#planned = this.#planned.filter((entry) => entry.layer !== layer);
    for (const entry of [...layer.entries.values()]) {
      entry.tier = null;
      for (const job of this.#takeJobs(entry, () => true)) layer.giveBack(job);
      this.#store.remove(entry);
    }
  }

  /**
   * Withdraw the jobs for tiles that the viewer has moved past, and load early those it is nearing.
   *
   * @param {boolean} pansAtOnce As under a finger, where no spring gives notice.
   * @returns {boolean} Whether another frame has work to do.
   */
  frame(pansAtOnce) {
    const [staleBefore, last] = this.#frameTimes;
    this.#frameTimes = [last, Date.now()];
    this.#decoding = this.#decoding.filter((tile) => tile.loading);
    this.#quietFrames = this.#decoding.length > 0 ? 0 : this.#quietFrames + 1;
    for (const entry of this.#asked) {
      const { layer } = entry;
      /** @param {any} job */
      const isStale = (job) => job.tile.lastTouchTime < staleBefore && layer.startedHere(job);
      if (!entry.jobs.some(isStale)) continue;
      for (const job of this.#takeJobs(entry, isStale)) layer.giveBack(job);
    }
    const near = this.#planned.filter(
      (entry) =>
        entry.state === "stored" &&
        (pansAtOnce || isCertain(entry)) &&
        !entry.layer.viewerHas(entry),
    );
    for (const entry of near.slice(0, EARLY_LOADS_PER_FRAME)) loadEarly(entry.layer.image, entry);
    return this.#asked.size > 0 || near.length > EARLY_LOADS_PER_FRAME;
  }

  /**
   * List the tiles that are not here yet, in the order in which to request them.
   *
   * @param {number} slots How many downloads fill the link.
   * @returns {{entry: Entry, isUrgent: boolean}[]}
   */
  queue(slots) {
    const missing = this.#planned.filter(isMissing);
    const certain = missing.filter(isCertain);
    const asked = [...this.#asked].filter((entry) => entry.state !== "stored" && !isCertain(entry));
    const isBehind = certain.filter(({ state }) => state === "wanted").length > 2 * slots;
    const isSettled = this.#quietFrames > SETTLED_AFTER_FRAMES && !certain.some(isOnItsWay);
    const first = asked.filter((entry) => underlies(entry, isBehind));
    // Any other is a coarser level that sharp tiles are about to cover, or is on its way out of view.
    const rest = asked.filter((entry) => !first.includes(entry) && (entry.tier || isSettled));
    const guesses = missing.filter((entry) => !isCertain(entry) && !entry.jobs.length);
    return [...first, ...certain, ...rest, ...guesses].map((entry) => ({
      entry,
      isUrgent: entry.tier === "visible" || entry.jobs.length > 0,
    }));
  }

  /**
   * @param {Entry} entry
   * @param {(job: any) => boolean} chosen
   */
  #takeJobs(entry, chosen) {
    const taken = entry.jobs.filter(chosen);
    entry.jobs = entry.jobs.filter((job) => !taken.includes(job));
    if (entry.jobs.length === 0) this.#asked.delete(entry);
    this.#store.release(entry);
    return taken;
  }
}

/** @param {Entry} entry */
function isCertain({ tier }) {
  return tier === "visible" || tier === "path";
}

/** @param {Entry} entry */
function isMissing(entry) {
  if (entry.state !== "wanted") return entry.state === "loading";
  return entry.jobs.length > 0 || !entry.layer.viewerHas(entry);
}

/** @param {Entry} entry */
function isOnItsWay({ tier, failures }) {
  return tier === "visible" && failures === 0;
}

/**
 * Whether a tile that the viewer asks for goes before the plan, as it keeps a view from being blank.
 *
 * @param {Entry} entry
 * @param {boolean} isBehind Whether the sharp tiles will take several round trips.
 */
function underlies({ layer, level, jobs }, isBehind) {
  return (
    level === layer.baseLevel ||
    (isBehind && level === layer.backdropLevel) ||
    !layer.isPlanned ||
    jobs.some((job) => !layer.startedHere(job))
  );
}
