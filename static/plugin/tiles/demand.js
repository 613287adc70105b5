/** Merges what the planners want with what the viewers ask for, and gives each tile its priority. */

import { CERTAIN_WORTH } from "../planning/tuning.js";
import { Urgency, byPriority, isReusable } from "./entry.js";

/**
 * @import { TileRequest } from "../adapter.js"
 * @import { NetworkEstimate, PlannedTile } from "../planning/types.js"
 * @import { Layer } from "../viewing/layer.js"
 * @import { Entry } from "./entry.js"
 * @import { Store } from "./store.js"
 * @import { TileSet } from "./tile-set.js"
 *
 * @typedef {{set: TileSet, tiles: PlannedTile[]}} Plan One image's wanted tiles, best first.
 */

/** The viewer asks for coarser levels until sharp tiles are drawn, which takes a few frames. */
const SETTLED_AFTER_FRAMES = 10;
/** A frame has this share of a view's tiles decoded ahead, and at least this many. */
const EARLY_LOADS = { share: 0.1, least: 8 };
/** The view is far behind once its sharp tiles will take two round trips and this long. */
const FAR_BEHIND_MS = 120;
/** Above that of any planned tile. */
const FALLBACK_WORTH = 1000;

export class Demand {
  /** @type {Plan[]} */
  #plans = [];
  /** @type {Entry[]} */
  #planned = [];
  /** Counts the changes of plan. */
  #serial = 0;
  /** @type {Set<Entry>} Those with requests that wait. */
  #asked = new Set();
  /** @type {Entry[]} Those that the viewer has been handed, and is decoding. */
  #decoding = [];
  /** @type {{set: TileSet, request: TileRequest}[]} Requests that failed and may yet be met. */
  #givenUp = [];
  /** @type {{entries: Entry[], mayGuess: boolean, wasQuiet: boolean} | null} Null once outdated. */
  #queue = null;
  #quietFrames = 0;
  /** @type {{pansAtOnce: boolean} | null} Set while no planned tile is left to load early. */
  #loadedEarly = null;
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
    const planned = this.#planned.filter((entry) => !entry.requests.length && isMissing(entry));
    return planned.length + this.#asked.size;
  }

  /** @param {Plan[]} plans They replace all earlier ones. */
  follow(plans) {
    const isSame = (/** @type {Plan} */ plan, /** @type {number} */ index) =>
      plan.tiles === this.#plans[index].tiles;
    if (plans.length === this.#plans.length && plans.every(isSame)) return;
    this.#plans = plans;
    this.#queue = this.#loadedEarly = null;
    const before = this.#planned;
    const serial = ++this.#serial;
    this.#planned = [];
    for (const { set, tiles } of plans) {
      for (const tile of tiles) {
        const entry = set.plannedEntry(tile);
        if (!entry) continue;
        if (tile.tier === "visible") this.#tally.cameIntoView(entry, !isMissing(entry));
        const isRepeat = entry.planSerial === serial;
        if (!isRepeat) this.#planned.push(entry);
        if (!entry.planned) this.#store.pin(entry);
        if (!isRepeat || (entry.planned?.worth ?? 0) < tile.worth) entry.planned = tile;
        entry.planSerial = serial;
      }
    }
    this.#dropFromPlan(before.filter(({ planSerial }) => planSerial !== serial));
  }

  /**
   * Take on one of the viewer's requests.
   *
   * @param {Entry} entry
   * @param {TileRequest} request
   */
  ask(entry, request) {
    entry.requests.push(request);
    this.#asked.add(entry);
    this.#store.pin(entry);
    this.#quietFrames = 0;
    // The viewer counts a request as started only once this has returned.
    if (entry.state === "stored") return queueMicrotask(() => this.deliver(entry));
    if (entry.state === "failed") entry.setState("wanted");
    if (!request.isAside && entry.set.layer?.surelyShows(entry.level)) {
      this.#tally.cameIntoView(entry, false);
    }
    this.#queue = null;
  }

  /**
   * @param {TileRequest} request
   * @returns {boolean} Whether it was waiting here.
   */
  unask(request) {
    const entry = [...this.#asked].find(({ requests }) => requests.includes(request));
    if (entry) this.#takeRequests(entry, (other) => other === request);
    return Boolean(entry);
  }

  /**
   * Meet the requests that wait for a stored tile.
   *
   * @param {Entry} entry
   */
  deliver(entry) {
    const { payload, requests } = entry;
    if (entry.planned) this.#loadedEarly = null;
    if (payload && requests.length > 0) {
      const reusable = isReusable(payload);
      if (!reusable) this.#empty(entry);
      const taken = this.#takeRequests(entry, (request) => reusable || request === requests[0]);
      for (const request of taken) request.deliver(payload);
      this.#decoding.push(entry);
      this.#quietFrames = 0;
    }
    this.#fitStore();
  }

  /**
   * @param {Entry} entry
   * @param {import("./downloads.js").Failure} failure
   */
  fail(entry, failure) {
    const { set } = entry;
    entry.setState("failed");
    this.#queue = null;
    for (const request of this.#takeRequests(entry, () => true)) {
      if (set.address && !set.outdatedBy) this.#givenUp.push({ set, request });
      request.fail(failure);
    }
  }

  /** Let the viewer ask again for the service's tiles that failed, since it would keep the holes. */
  retryFailed() {
    this.#queue = null;
    for (const { request } of this.#givenUp.splice(0)) request.revive?.();
    for (const entry of this.#planned) {
      if (entry.state === "failed" && entry.set.address) entry.setState("wanted");
    }
  }

  /**
   * Withdraw the requests of an image that is leaving its viewer.
   *
   * @param {TileSet} set
   */
  withdrawAll(set) {
    this.#givenUp = this.#givenUp.filter((failed) => failed.set !== set);
    for (const entry of this.#asked) if (entry.set === set) this.#withdraw(entry, () => true);
    this.unplan(set);
  }

  /** @param {TileSet} set */
  unplan(set) {
    const dropped = this.#planned.filter((entry) => entry.set === set);
    this.#planned = this.#planned.filter((entry) => entry.set !== set);
    this.#plans = [];
    this.#queue = null;
    this.#dropFromPlan(dropped);
  }

  /** @param {TileSet} set One that no viewer shows. */
  discard(set) {
    this.unplan(set);
    for (const entry of [...set.entries.values()]) this.#store.remove(entry);
  }

  /**
   * Withdraw the requests for tiles that the viewer has moved past, and load early those that it is
   * nearing. Other guesses stay encoded.
   *
   * @param {boolean} pansAtOnce As under a finger, where no animation gives notice.
   * @returns {boolean} Whether another frame has work to do.
   */
  frame(pansAtOnce) {
    const [staleBefore, last] = this.#frameTimes;
    this.#frameTimes = [last, Date.now()];
    this.#decoding = this.#decoding.filter((entry) => viewerStateOf(entry) === "loading");
    this.#quietFrames = this.#decoding.length > 0 ? 0 : this.#quietFrames + 1;
    /** @param {TileRequest} request */
    const isStale = (request) => (request.neededAt?.() ?? Infinity) < staleBefore;
    for (const entry of this.#asked) {
      if (entry.requests.some(isStale)) this.#withdraw(entry, isStale);
    }
    if (this.#loadedEarly?.pansAtOnce !== pansAtOnce) this.#loadEarly(pansAtOnce);
    return !this.#loadedEarly || this.#asked.size > 0;
  }

  /**
   * List the tiles to request, by priority. Some may have arrived since the list was made.
   *
   * @param {NetworkEstimate} network
   * @param {boolean} mayGuess False while prefetching is paused or its allowance is spent. Any
   *   tile that the viewer asks for then counts as visible.
   */
  queue(network, mayGuess) {
    const isQuiet = this.#quietFrames > SETTLED_AFTER_FRAMES;
    if (this.#queue?.mayGuess !== mayGuess || this.#queue.wasQuiet !== isQuiet) {
      const entries = this.#prioritise(network, mayGuess, isQuiet);
      this.#queue = { entries, mayGuess, wasQuiet: isQuiet };
    }
    return this.#queue.entries;
  }

  /** Have the next `queue` work the priorities out again. */
  reconsider() {
    this.#queue = null;
  }

  /**
   * @param {NetworkEstimate} network
   * @param {boolean} mayGuess
   * @param {boolean} isQuiet Whether the viewer has stopped asking and decoding.
   */
  #prioritise({ roundTripMs, bytesPerMs, tileBytes }, mayGuess, isQuiet) {
    const queue = this.#planned.filter(isMissing);
    let behindMs = 0;
    let isSettled = isQuiet;
    for (const entry of queue) {
      entry.setPriority(urgencyOf(entry, mayGuess), entry.planned?.worth ?? 0);
      if (entry.planned?.tier === "visible" && entry.failures === 0) isSettled = false;
      if (isCertain(entry) && entry.state === "wanted") {
        behindMs += (entry.set.sizes.bytesOf(entry) || tileBytes) / bytesPerMs;
      }
    }
    const isBehind = behindMs > 2 * roundTripMs + FAR_BEHIND_MS;
    for (const entry of this.#asked) {
      if (entry.state === "stored" || isCertain(entry)) continue;
      const isFallback = isFallbackTile(entry, isBehind);
      // Any other is a coarser level that sharp tiles are about to cover, or is on its way out.
      if (!isFallback && (entry.planned || !isSettled)) continue;
      const urgency = entry.set.isOpening ? Urgency.OPENING : Urgency.VISIBLE;
      entry.setPriority(urgency, FALLBACK_WORTH + Number(isFallback));
      if (!entry.planned) queue.push(entry);
    }
    return queue.sort(byPriority);
  }

  /** @param {boolean} pansAtOnce */
  #loadEarly(pansAtOnce) {
    this.#loadedEarly = null;
    let loads = 0;
    for (const entry of this.#planned) {
      if (!isSoonDrawn(entry, pansAtOnce)) continue;
      const { image, tilesPerView } = /** @type {Layer} */ (entry.set.layer);
      if (++loads > Math.max(EARLY_LOADS.share * tilesPerView, EARLY_LOADS.least)) return;
      image.loadEarly?.(entry);
    }
    this.#loadedEarly = { pansAtOnce };
  }

  /** When planned tiles alone overfill the store, drop the worst that the viewer can do without. */
  #fitStore() {
    if (this.#store.hasRoomFor(0)) return;
    const stored = this.#planned.filter(
      (entry) => entry.state === "stored" && !entry.set.keeps(entry),
    );
    for (const entry of stored.reverse().sort(byLeastWorth)) {
      if (this.#store.hasRoomFor(0)) return;
      const isSpare = !isCertain(entry) || viewerStateOf(entry) !== "absent";
      if (!entry.requests.length && isSpare) this.#empty(entry);
    }
  }

  /** @param {Entry} entry */
  #empty(entry) {
    entry.setState("wanted");
    this.#queue = null;
  }

  /** @param {Entry[]} entries */
  #dropFromPlan(entries) {
    for (const entry of entries) {
      entry.planned = null;
      this.#release(entry);
    }
  }

  /** @param {Entry} entry */
  #release(entry) {
    if (entry.planned) return;
    if (!entry.isWanted) entry.setPriority(Urgency.FILL, 0);
    this.#store.release(entry);
  }

  /**
   * @param {Entry} entry
   * @param {(request: TileRequest) => boolean} chosen
   */
  #withdraw(entry, chosen) {
    for (const request of this.#takeRequests(entry, chosen)) request.withdraw();
  }

  /**
   * @param {Entry} entry
   * @param {(request: TileRequest) => boolean} chosen
   */
  #takeRequests(entry, chosen) {
    const taken = entry.requests.filter(chosen);
    entry.requests = entry.requests.filter((request) => !taken.includes(request));
    if (entry.requests.length === 0) this.#asked.delete(entry);
    if (entry.state !== "stored") this.#queue = null;
    this.#release(entry);
    return taken;
  }
}

/**
 * A tile that is on screen only in passing, as in the midst of a zoom, is a guess like any other.
 *
 * @param {Entry} entry
 * @param {boolean} mayGuess
 */
function urgencyOf({ planned, requests, set }, mayGuess) {
  const { tier, worth, standsIn } = /** @type {PlannedTile} */ (planned);
  const isAsked = requests.length > 0;
  const isOnScreen = tier === "visible" || standsIn || isAsked;
  if (set.isOpening && (isOnScreen || tier === "path")) return Urgency.OPENING;
  if (isAsked && (!mayGuess || (tier === "backdrop" && !standsIn))) return Urgency.VISIBLE;
  if (worth < CERTAIN_WORTH) return Urgency.GUESS;
  return isOnScreen ? Urgency.VISIBLE : Urgency.COMING;
}

/**
 * Whether a tile that the viewer asks for goes before the plan, as it keeps a view from being blank.
 *
 * @param {Entry} entry
 * @param {boolean} isBehind Whether the sharp tiles will take several round trips.
 */
function isFallbackTile({ set: { layer, source }, level, requests }, isBehind) {
  return (
    level === source.baseLevel ||
    !layer?.isPlanned ||
    (isBehind && level === layer.backdropLevel) ||
    requests.some(({ isAside }) => isAside)
  );
}

/** @param {Entry} entry */
function isCertain({ planned }) {
  return planned?.tier === "visible" || planned?.tier === "path" || planned?.standsIn === true;
}

/** @param {Entry} entry */
function isMissing(entry) {
  if (entry.state !== "wanted") return entry.state === "loading";
  return entry.requests.length > 0 || viewerStateOf(entry) === "absent";
}

/**
 * Whether a stored tile is worth decoding before the viewer asks for it.
 *
 * @param {Entry} entry
 * @param {boolean} pansAtOnce
 */
function isSoonDrawn(entry, pansAtOnce) {
  const { layer } = entry.set;
  if (entry.state !== "stored" || !layer?.image.loadEarly) return false;
  const isNear =
    isCertain(entry) || entry.planned?.isLikely || (pansAtOnce && entry.level === layer.sharpLevel);
  return isNear && viewerStateOf(entry) === "absent";
}

/** @param {Entry} entry */
function viewerStateOf(entry) {
  return entry.set.layer?.image.stateOf(entry) ?? "absent";
}

/**
 * @param {Entry} a
 * @param {Entry} b
 */
function byLeastWorth(a, b) {
  return (a.planned?.worth ?? 0) - (b.planned?.worth ?? 0);
}
