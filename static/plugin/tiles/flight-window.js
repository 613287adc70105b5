import { Link } from "../planning/link.js";
import { USUAL_TILE_BYTES } from "./downloads.js";

/** @import { Outcome } from "./downloads.js" */

/** Tiles in view may queue on the link, though not so many that a stale batch holds it for long. */
const URGENT_SLOTS_FACTOR = 2;
/** Prefetches leave a little faster than the link's measured rate, so that a better one shows. */
const PACING_GAIN = 1.25;
const BURST_MS = 60;

/** The downloads in flight over one transport: how many more fit, and when. */
export class FlightWindow {
  link = new Link();
  #inFlight = 0;
  #tileBytes = USUAL_TILE_BYTES;
  /** When the link will have carried all that was requested, were there no delay. */
  #drainedAt = 0;
  #ceiling;

  /** @param {number} firstSlots Each arrival allows one more, up to what the link's estimate does. */
  constructor(firstSlots) {
    this.#ceiling = firstSlots;
  }

  get slots() {
    return Math.min(this.link.slots, this.#ceiling);
  }

  /**
   * Give the wait before another request: 0 for none, Infinity for until one ends.
   * Pacing keeps a burst of prefetches from standing in front of the next visible tile.
   *
   * @param {boolean} isUrgent
   * @param {number} now
   */
  waitMs(isUrgent, now) {
    if (this.#inFlight >= this.slots * (isUrgent ? URGENT_SLOTS_FACTOR : 1)) return Infinity;
    if (isUrgent || this.#inFlight === 0) return 0;
    return Math.max(this.#drainedAt - BURST_MS - now, 0);
  }

  /**
   * @param {number} sentAt
   * @returns {(outcome: Outcome) => void} To call when the download ends.
   */
  open(sentAt) {
    const from = this.#inFlight ? Math.max(this.#drainedAt, sentAt) : sentAt;
    this.#drainedAt = from + this.#tileBytes / (this.link.bytesPerMs * PACING_GAIN);
    this.#inFlight += 1;
    return (outcome) => {
      this.#inFlight -= 1;
      if (outcome.kind !== "arrived") return;
      this.#ceiling += 1;
      this.#tileBytes += (outcome.bytes - this.#tileBytes) / 16;
      this.link.delivered({ bytes: outcome.bytes, sentAt, at: performance.now() });
    };
  }
}
