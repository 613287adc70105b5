/** Estimates the network's round trip and rate from downloads, and how many to keep in flight. */

/** The size to expect of a tile when nothing better is known. */
export const USUAL_TILE_BYTES = 15_000;

/** Requests beyond those that fill the link wait where they can be neither reordered nor dropped. */
const QUEUE_MS = 60;
/**
 * No network takes longer than a satellite does, so the rest of a longer round trip is a queue.
 * Viewers that share a link and each sent more to cover it would only make it longer.
 */
const LONGEST_ROUND_TRIP_MS = 600;
const MIN_SLOTS = 6;
const MAX_SLOTS = 64;
/** The round trip is the quickest download in this period or the one before. */
const ROUND_TRIP_PERIOD_MS = 10_000;
/** Each download multiplies the running sums by this, so that older ones fade. */
const MEMORY = 0.98;

export class Link {
  #quickest = { period: -Infinity, now: Infinity, before: Infinity };
  #lastArrival = -Infinity;
  // The sums start as if four tiles had come at 20 Mbit/s.
  #all = { tiles: 4, bytes: 4 * USUAL_TILE_BYTES, serviceMs: 0 };
  #backToBack = { bytes: 4 * USUAL_TILE_BYTES, ms: 24 };

  /**
   * Notes a finished download.
   * @param {{bytes: number, sentAt: number, at: number, serviceMs?: number}} download Times are in ms.
   *   `sentAt` is later than the request by `serviceMs`, the time that the service took.
   */
  delivered({ bytes, sentAt, at, serviceMs = 0 }) {
    const quickest = this.#quickest;
    if (at - quickest.period > ROUND_TRIP_PERIOD_MS) {
      this.#quickest = { period: at, now: Infinity, before: quickest.now };
    }
    this.#quickest.now = Math.min(this.#quickest.now, at - sentAt);

    this.#all.tiles = this.#all.tiles * MEMORY + 1;
    this.#all.bytes = this.#all.bytes * MEMORY + bytes;
    this.#all.serviceMs = this.#all.serviceMs * MEMORY + serviceMs;
    // Only a tile that had to wait behind the last one shows how fast the link is.
    if (sentAt + this.roundTripMs <= this.#lastArrival) {
      this.#backToBack.bytes = this.#backToBack.bytes * MEMORY + bytes;
      this.#backToBack.ms = this.#backToBack.ms * MEMORY + (at - this.#lastArrival);
    }
    this.#lastArrival = at;
  }

  get roundTripMs() {
    const quickest = Math.min(this.#quickest.now, this.#quickest.before);
    return quickest === Infinity ? 100 : quickest;
  }

  /** The round trip and the service's usual time together. */
  get replyMs() {
    return this.roundTripMs + this.#all.serviceMs / this.#all.tiles;
  }

  get bytesPerMs() {
    return this.#backToBack.bytes / Math.max(this.#backToBack.ms, 1);
  }

  /** The running average of a tile's size. */
  get tileBytes() {
    return this.#all.bytes / this.#all.tiles;
  }

  /** How many downloads keep the link full with only a short queue. */
  get slots() {
    const tilesPerMs = this.bytesPerMs / this.tileBytes;
    const slots = Math.ceil(
      tilesPerMs * (Math.min(this.replyMs, LONGEST_ROUND_TRIP_MS) + QUEUE_MS),
    );
    return Math.min(Math.max(slots, MIN_SLOTS), MAX_SLOTS);
  }
}
