/** One tile's state and priority, each with one setter. docs/prefetching.md names the states. */

import { tileKey } from "../planning/geometry.js";

/**
 * @import { TileRequest } from "../adapter.js"
 * @import { Place, PlannedTile } from "../planning/types.js"
 * @import { Tier } from "../types.js"
 * @import { Download } from "./downloads.js"
 * @import { TileSet } from "./tile-set.js"
 */

/**
 * A tile's content: its bytes, or whatever the source's loader finished with.
 * @typedef {object} Payload
 * @property {{bytes: Uint8Array, type: string}} [encoded]
 * @property {any} [data]
 * @property {string} [dataType]
 * @property {any} [request]
 */

/** How soon a tile is needed. Tiles are requested by urgency, lowest first, and then by worth. */
export const Urgency = Object.freeze({
  /** For an image's first view. */
  OPENING: 0,
  VISIBLE: 1,
  /** Sure to be shown soon. */
  COMING: 2,
  GUESS: 3,
  /** In no plan: only an idle network brings it. */
  FILL: 4,
});

const UNKNOWN_WEIGHT_BYTES = 256 * 256 * 4;

export class Entry {
  /** @type {PlannedTile | null} Why a plan lists it, if one does. */
  planned = null;
  /** The number of the latest plan that listed it. */
  planSerial = 0;
  /** @type {TileRequest[]} The viewer's requests that wait for it. */
  requests = [];
  /** @type {Tier} For `stats()` and events. */
  requestedAs = "visible";
  unusedBytes = 0;
  shown = false;
  failures = 0;
  /** How often the socket was lost with this tile in flight. */
  losses = 0;
  retryAt = 0;
  /** @type {"wanted" | "loading" | "stored" | "failed"} */
  #state = "wanted";
  /** @type {Download | Payload | null} */
  #content = null;
  #storedBytes = 0;
  /** @type {number} */
  #urgency = Urgency.FILL;
  #worth = 0;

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

  get state() {
    return this.#state;
  }

  get download() {
    return this.#state === "loading" ? /** @type {Download} */ (this.#content) : null;
  }

  get payload() {
    return this.#state === "stored" ? /** @type {Payload} */ (this.#content) : null;
  }

  get storedBytes() {
    return this.#storedBytes;
  }

  get urgency() {
    return this.#urgency;
  }

  get worth() {
    return this.#worth;
  }

  get isWanted() {
    return this.planned !== null || this.requests.length > 0;
  }

  /** Whether it was thrown away while in flight. */
  get isForgotten() {
    return this.set.entries.get(tileKey(this)) !== this;
  }

  get info() {
    const { set, level, x, y, requestedAs } = this;
    return { image: set.layer?.image.handle, level, x, y, tier: requestedAs };
  }

  /**
   * @param {Entry["state"]} state
   * @param {Download | Payload | null} content A loading tile's download, or a stored one's payload.
   */
  setState(state, content = null) {
    const bytesBefore = this.#storedBytes;
    if (this.#state === "failed") this.failures = this.retryAt = 0;
    this.#state = state;
    this.#content = content;
    this.#storedBytes = this.payload ? weightOf(this.payload) : 0;
    this.set.store.account(this, bytesBefore);
  }

  /**
   * @param {number} urgency
   * @param {number} worth
   */
  setPriority(urgency, worth) {
    this.#urgency = urgency;
    this.#worth = worth;
  }
}

/**
 * @param {Entry} a
 * @param {Entry} b
 */
export function byPriority(a, b) {
  return a.urgency - b.urgency || b.worth - a.worth;
}

/**
 * Whether a payload can be handed out twice. The viewer may change or destroy any other kind.
 *
 * @param {Payload} payload
 */
export function isReusable({ encoded, data }) {
  return Boolean(encoded) || data instanceof Blob || data instanceof HTMLImageElement;
}

/**
 * An image counts at its decoded size, which the browser may be keeping.
 *
 * @param {Payload} payload
 */
function weightOf({ encoded, data, request }) {
  const size =
    encoded?.bytes.length ?? data?.byteLength ?? data?.size ?? data?.width * data?.height * 4;
  return (size || UNKNOWN_WEIGHT_BYTES) + (request?.response?.byteLength ?? 0);
}
