/**
 * @import { Tier } from "../types.js"
 * @import { Layer } from "../viewer/layer.js"
 * @import { Download } from "./downloads.js"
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
  retryAt = 0;

  /**
   * @param {Layer} layer
   * @param {{level: number, x: number, y: number}} place
   */
  constructor(layer, { level, x, y }) {
    this.layer = layer;
    this.level = level;
    this.x = x;
    this.y = y;
  }

  get isWanted() {
    return this.tier !== null || this.jobs.length > 0;
  }

  get info() {
    const { layer, level, x, y, requestedAs } = this;
    return { image: layer.image, level, x, y, tier: requestedAs };
  }
}

/** Holds downloaded tiles up to a size, and evicts those that were wanted longest ago. */
export class Store {
  bytes = 0;
  #capacityBytes;
  /** @type {Set<Entry>} Stored tiles that nothing wants now, oldest first. */
  #evictable = new Set();

  /** @param {number} capacityBytes */
  constructor(capacityBytes) {
    this.#capacityBytes = capacityBytes;
  }

  /** Whether planned tiles alone fill it. Evicting one of those would only fetch it again. */
  get isFull() {
    return this.bytes >= this.#capacityBytes && this.#evictable.size === 0;
  }

  /**
   * @param {Entry} entry
   * @param {Payload} payload
   */
  put(entry, payload) {
    entry.state = "stored";
    entry.payload = payload;
    entry.storedBytes = weightOf(payload);
    this.bytes += entry.storedBytes;
    this.#trim();
  }

  /** @param {Entry} entry */
  pin(entry) {
    this.#evictable.delete(entry);
  }

  /**
   * Note that nothing may want a tile any more.
   *
   * @param {Entry} entry
   */
  release(entry) {
    if (entry.isWanted || entry.state === "loading") return;
    if (entry.state !== "stored") return this.remove(entry);
    this.#evictable.add(entry);
    this.#trim();
  }

  /**
   * Give up a tile's content, which the viewer now owns.
   *
   * @param {Entry} entry
   */
  empty(entry) {
    this.#evictable.delete(entry);
    this.bytes -= entry.storedBytes;
    entry.storedBytes = 0;
    entry.payload = null;
    entry.state = "wanted";
  }

  /** @param {Entry} entry */
  remove(entry) {
    this.empty(entry);
    entry.layer.forget(entry);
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
