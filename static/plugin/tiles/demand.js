/** Merges what the planners want with what the viewers ask for into one order of downloads. */

import * as internals from "../viewer/internals.js";
import { CERTAIN_WORTH } from "../planning/tuning.js";
import { isReusable } from "./store.js";

/**
 * @import { PlannedTile } from "../planning/types.js"
 * @import { Need } from "./flight-window.js"
 * @import { Entry, Store } from "./store.js"
 * @import { TileSet } from "./tile-sets.js"
 *
 * @typedef {{set: TileSet, tiles: PlannedTile[]}} Plan One image's wanted tiles, best first.
 */

/** The viewer asks for coarser levels until sharp tiles are drawn, which takes a few frames. */
const SETTLED_AFTER_FRAMES = 10;
const EARLY_LOADS_PER_FRAME = 4;

export class Demand {
  /** @type {Plan[]} */
  #plans = [];
  /** @type {Entry[]} Best first. */
  #planned = [];
  /** @type {Set<Entry>} Those with jobs that wait. */
  #asked = new Set();
  /** @type {any[]} The viewer's tiles that have been handed their content. */
  #decoding = [];
  /** @type {{set: TileSet, tile: any}[]} The viewer's tiles that failed and may yet be had. */
  #givenUp = [];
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

  /** @param {Plan[]} plans They replace all earlier ones. */
  follow(plans) {
    const isSame = (/** @type {Plan} */ plan, /** @type {number} */ index) =>
      plan.tiles === this.#plans[index].tiles;
    if (plans.length === this.#plans.length && plans.every(isSame)) return;
    this.#plans = plans;
    const before = this.#planned;
    for (const entry of before) entry.plan(null);
    this.#planned = [];
    for (const { set, tiles } of plans) {
      for (const tile of tiles) {
        const entry = set.plannedEntry(tile);
        if (!entry || entry.tier) continue;
        entry.plan(tile);
        this.#planned.push(entry);
        if (entry.state === "stored") this.#store.pin(entry);
        if (entry.tier === "visible") this.#tally.cameIntoView(entry, !isMissing(entry));
      }
    }
    if (plans.length > 1) this.#planned.sort((a, b) => b.worth - a.worth);
    for (const entry of before) this.#store.release(entry);
  }

  /**
   * Take on one of the viewer's jobs.
   *
   * @param {Entry} entry
   * @param {any} job
   */
  ask(entry, job) {
    internals.stopJobTimer(job);
    this.#decoding = this.#decoding.filter((tile) => tile !== job.tile);
    entry.jobs.push(job);
    this.#asked.add(entry);
    this.#store.pin(entry);
    if (entry.state === "failed") entry.startOver();
    // The viewer counts a job as started only once this has returned.
    if (entry.state === "stored") queueMicrotask(() => this.deliver(entry));
    else if (entry.set.layer?.shows(job)) this.#tally.cameIntoView(entry, false);
    this.#quietFrames = 0;
  }

  /**
   * @param {any} job
   * @returns {boolean} Whether the job was waiting here.
   */
  unask(job) {
    const entry = [...this.#asked].find(({ jobs }) => jobs.includes(job));
    if (entry) this.#takeJobs(entry, (other) => other === job);
    return Boolean(entry);
  }

  /**
   * Finish the jobs that wait for a stored tile.
   *
   * @param {Entry} entry
   */
  deliver(entry) {
    const { payload, jobs } = entry;
    if (payload && jobs.length > 0) {
      const reusable = isReusable(payload);
      if (!reusable) this.#store.empty(entry);
      for (const job of this.#takeJobs(entry, (job) => reusable || job === jobs[0])) {
        this.#decoding.push(job.tile);
        internals.finishJob(job, payload);
      }
      this.#quietFrames = 0;
    }
    this.#fitStore();
  }

  /**
   * @param {Entry} entry
   * @param {import("./downloads.js").Failure} failure
   */
  fail(entry, { message, request }) {
    const { set } = entry;
    entry.state = "failed";
    for (const job of this.#takeJobs(entry, () => true)) {
      if (set.address && !set.outdatedBy) this.#givenUp.push({ set, tile: job.tile });
      internals.failJob(job, message, request);
    }
  }

  /** Let the viewer ask again for the service's tiles that failed, since it would keep the holes. */
  retryFailed() {
    for (const { tile } of this.#givenUp.splice(0)) internals.reviveTile(tile);
    for (const entry of this.#planned) {
      if (entry.state === "failed" && entry.set.address) entry.startOver();
    }
  }

  /**
   * Return the jobs of an image that is leaving its viewer.
   *
   * @param {TileSet} set
   */
  giveBackJobs(set) {
    this.#decoding = [];
    this.#givenUp = this.#givenUp.filter((failed) => failed.set !== set);
    for (const entry of this.#asked) if (entry.set === set) this.#giveBack(entry, () => true);
    this.unplan(set);
  }

  /** @param {TileSet} set */
  unplan(set) {
    const dropped = this.#planned.filter((entry) => entry.set === set);
    this.#planned = this.#planned.filter((entry) => entry.set !== set);
    this.#plans = [];
    for (const entry of dropped) {
      entry.plan(null);
      this.#store.release(entry);
    }
  }

  /** @param {TileSet} set One that no viewer shows. */
  discard(set) {
    this.unplan(set);
    for (const entry of [...set.entries.values()]) this.#store.remove(entry);
  }

  /**
   * Withdraw the jobs for tiles that the viewer has moved past, and load early those it is nearing.
   * Other guesses stay encoded.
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
      /** @param {any} job */
      const isStale = (job) =>
        internals.lastNeededAt(job) < staleBefore && Boolean(entry.set.layer?.startedHere(job));
      if (entry.jobs.some(isStale)) this.#giveBack(entry, isStale);
    }
    const near = this.#planned.filter((entry) => isSoonDrawn(entry, pansAtOnce));
    for (const entry of near.slice(0, EARLY_LOADS_PER_FRAME)) entry.set.layer?.loadEarly(entry);
    return this.#asked.size > 0 || near.length > EARLY_LOADS_PER_FRAME;
  }

  /**
   * List the tiles that are not here yet, in the order in which to request them.
   *
   * @param {number} slots How many downloads fill the link.
   * @param {boolean} mayGuess False while prefetching is paused or its allowance is spent. Any
   *   tile that the viewer asks for is then urgent.
   * @returns {{entry: Entry, need: Need}[]}
   */
  queue(slots, mayGuess) {
    const missing = this.#planned.filter(isMissing);
    const certain = missing.filter(isCertain);
    const asked = [...this.#asked].filter((entry) => entry.state !== "stored" && !isCertain(entry));
    const isBehind = certain.filter(({ state }) => state === "wanted").length > 2 * slots;
    const isSettled = this.#quietFrames > SETTLED_AFTER_FRAMES && !certain.some(isOnItsWay);
    const first = asked.filter((entry) => underlies(entry, isBehind));
    // Any other is a coarser level that sharp tiles are about to cover, or is on its way out of view.
    const leftover = isSettled ? asked.filter(({ tier }) => !tier) : [];
    const ahead = new Set([...first, ...leftover]);
    return [...ahead, ...missing.filter((entry) => !ahead.has(entry))].map((entry) => ({
      entry,
      need: needOf(entry, ahead.has(entry) || (entry.jobs.length > 0 && !mayGuess)),
    }));
  }

  /** When planned tiles alone overfill the store, drop the worst that the viewer can do without. */
  #fitStore() {
    for (let rank = this.#planned.length - 1; rank >= 0 && !this.#store.hasRoomFor(0); rank--) {
      const entry = this.#planned[rank];
      const isSpare = !isCertain(entry) || entry.set.layer?.viewerHas(entry);
      if (entry.state === "stored" && !entry.jobs.length && isSpare) this.#store.empty(entry);
    }
  }

  /**
   * @param {Entry} entry
   * @param {(job: any) => boolean} chosen
   */
  #giveBack(entry, chosen) {
    for (const job of this.#takeJobs(entry, chosen)) entry.set.layer?.giveBack(job);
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

/**
 * A tile that is on screen only in passing, as in the midst of a zoom, is a guess like any other.
 *
 * @param {Entry} entry
 * @param {boolean} cannotWait
 * @returns {Need}
 */
function needOf({ tier, worth, standsIn, jobs, set }, cannotWait) {
  const isOnScreen = tier === "visible" || standsIn || jobs.length > 0;
  if (set.isOpening && (isOnScreen || tier === "path")) return "opening";
  if (cannotWait || (tier === "backdrop" && !standsIn && jobs.length > 0)) return "urgent";
  if (worth < CERTAIN_WORTH) return "guess";
  return isOnScreen ? "urgent" : "path";
}

/** @param {Entry} entry */
function isCertain({ tier, standsIn }) {
  return tier === "visible" || tier === "path" || standsIn;
}

/** @param {Entry} entry */
function isMissing(entry) {
  if (entry.state !== "wanted") return entry.state === "loading";
  return entry.jobs.length > 0 || !entry.set.layer?.viewerHas(entry);
}

/** @param {Entry} entry */
function isOnItsWay({ tier, failures }) {
  return tier === "visible" && failures === 0;
}

/**
 * Whether a stored tile is worth decoding before the viewer asks for it.
 *
 * @param {Entry} entry
 * @param {boolean} pansAtOnce
 */
function isSoonDrawn(entry, pansAtOnce) {
  const { layer } = entry.set;
  if (entry.state !== "stored" || !layer) return false;
  const isNear = isCertain(entry) || (pansAtOnce && entry.level === layer.planner.sharpLevel);
  return isNear && !layer.viewerHas(entry);
}

/**
 * Whether a tile that the viewer asks for goes before the plan, as it keeps a view from being blank.
 *
 * @param {Entry} entry
 * @param {boolean} isBehind Whether the sharp tiles will take several round trips.
 */
function underlies({ set: { layer, baseLevel }, level, jobs }, isBehind) {
  return (
    level === baseLevel ||
    !layer?.isPlanned ||
    (isBehind && level === layer.planner.backdropLevel) ||
    jobs.some((job) => !layer.startedHere(job))
  );
}
