/** Keeps downloaded tiles in memory, within a size limit, and the record of each tile's state. */

import { tileKey } from "../planning/geometry.js";
import { USUAL_TILE_BYTES } from "../planning/link.js";

/**
 * @import { Place, PlannedTile } from "../planning/types.js"
 * @import { Tier } from "../types.js"
 * @import { Download } from "./downloads.js"
 * @import { TileSet } from "./tile-sets.js"
 */

/**
 * A tile's content: bytes from the tile socket, or whatever the source's loader finished with.
 * @typedef {object} Payload
 * @property {{bytes: Uint8Array, type: string}} [encoded]
 * @property {any} [data]
 * @property {string} [dataType]
 * @property {any} [request]
 */

/** All that is known about one tile of one image. docs/plugin.md describes its states. */
export class Entry {
  /** @type {"wanted" | "loading" | "stored" | "failed"} */
  state = "wanted";
  /** @type {Tier | null} Null while the plan leaves it out. */
  tier = null;
  worth = 0;
  /** Whether it is a coarser tile that is drawn until a sharp one arrives. */
  standsIn = false;
  /** @type {Tier} */
  requestedAs = "visible";
  /** @type {any[]} The viewer's jobs that wait for it. */
  jobs = [];
  /** @type {Download | null} */
  download = null;
  /** @type {Payload | null} */
  payload = null;
  unusedBytes = 0;
  storedBytes = 0;
  shown = false;
  failures = 0;
  /** How often the socket was lost with this tile in flight. */
  losses = 0;
  retryAt = 0;

  /**
   * @param {TileSet} set
   * @param {Place} place
   */
  constructor(set, { level, x, y }) {
    this.set = set;
    this.level = level;
    this.x = x;
    this.y = y;
  }

  get isWanted() {
    return this.tier !== null || this.jobs.length > 0;
  }

  /** Whether it was thrown away while in flight. */
  get isForgotten() {
    return this.set.entries.get(tileKey(this)) !== this;
  }

  get info() {
    const { set, level, x, y, requestedAs } = this;
    return { image: set.layer?.image, level, x, y, tier: requestedAs };
  }

  /** @param {PlannedTile | null} planned Null when the plan leaves it out. */
  plan(planned) {
    this.tier = planned?.tier ?? null;
    this.worth = planned?.worth ?? 0;
    this.standsIn = planned?.standsIn ?? false;
  }

  startOver() {
    this.state = "wanted";
    this.failures = this.retryAt = 0;
  }
}

/** Holds downloaded tiles up to a size, and evicts those that were wanted longest ago. */
export class Store {
  bytes = 0;
  #capacityBytes;
  /** @type {Set<Entry>} Stored tiles that nothing wants now, oldest first. */
  #evictable = new Set();
  #evictableBytes = 0;
  #latestTileBytes = USUAL_TILE_BYTES;

  /** @param {number} capacityBytes */
  constructor(capacityBytes) {
    this.#capacityBytes = capacityBytes;
  }

  /**
   * Whether some more tiles fit beside the wanted ones. Evicting one of those would only fetch it
   * again.
   *
   * @param {number} tiles
   */
  hasRoomFor(tiles) {
    const wantedBytes = this.bytes - this.#evictableBytes;
    return wantedBytes + tiles * this.#latestTileBytes <= this.#capacityBytes;
  }

  /**
   * @param {Entry} entry
   * @param {Payload} payload
   */
  put(entry, payload) {
    entry.state = "stored";
    entry.payload = payload;
    entry.storedBytes = this.#latestTileBytes = weightOf(payload);
    this.bytes += entry.storedBytes;
    this.#trim();
  }

  /**
   * Keep a tile from eviction until it is released.
   *
   * @param {Entry} entry
   */
  pin(entry) {
    if (this.#evictable.delete(entry)) this.#evictableBytes -= entry.storedBytes;
  }

  /**
   * If nothing wants a tile any more, forget it or, if it is stored, allow its eviction.
   *
   * @param {Entry} entry
   */
  release(entry) {
    if (entry.isWanted || entry.state === "loading") return;
    if (entry.state !== "stored") return this.remove(entry);
    if (!this.#evictable.has(entry)) this.#evictableBytes += entry.storedBytes;
    this.#evictable.add(entry);
    this.#trim();
  }

  /**
   * Drop a tile's content, and keep its entry.
   *
   * @param {Entry} entry
   */
  empty(entry) {
    this.pin(entry);
    this.bytes -= entry.storedBytes;
    entry.storedBytes = 0;
    entry.payload = null;
    entry.state = "wanted";
  }

  /** @param {Entry} entry */
  remove(entry) {
    this.empty(entry);
    entry.set.forget(entry);
  }

  #trim() {
    for (const oldest of this.#evictable) {
      if (this.bytes <= this.#capacityBytes) return;
      this.remove(oldest);
    }
  }
}

const UNKNOWN_WEIGHT_BYTES = 256 * 256 * 4;

/**
 * An image counts at its decoded size, which the browser may be keeping.
 *
 * @param {Payload} payload
 */
function weightOf({ encoded, data, request }) {
  const size = encoded?.bytes.length ?? data?.size ?? data?.width * data?.height * 4;
  return (size || UNKNOWN_WEIGHT_BYTES) + (request?.response?.byteLength ?? 0);
}

/**
 * Whether a payload can be handed out twice. The viewer may change or destroy any other kind.
 *
 * @param {Payload} payload
 */
export function isReusable({ encoded, data }) {
  return Boolean(encoded) || data instanceof Blob || data instanceof HTMLImageElement;
}
