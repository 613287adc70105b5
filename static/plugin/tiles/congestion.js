/** Delay-based congestion control: limits the bytes in flight when tiles meet a standing queue. */

/**
 * A tile may wait this many turns, or fewer just after a queue was seen. Both are over 1, since the
 * service's work and the page's frames add up to a frame to every wait.
 */
const WAITS = { usual: 2.5, cautious: 1.15 };
/** A far network's delay varies by this share with no queue at all. */
const ROUND_TRIP_SHARE = 0.2;
const FIRST_BYTES = 240_000;
/**
 * Only a wait that every tile meets for this long is a queue: a busy page or Wi-Fi soon lets one
 * through. The shorter the wait, the more tiles must meet it, until their waits add up to `sumMs`.
 */
const STANDING = { ms: 160, tiles: 3, sumMs: 300 };
/** Giving up a little more than the queue accounts for lets it drain. */
const BACK_OFF = 0.7;
/** For this long after a queue was seen, the limit grows slowly and less of a wait is accepted. */
const CAUTION_MS = 4000;
const CAUTIOUS_TILES_PER_ROUND_TRIP = 0.5;
/** The fill rests after each queue, for this many times its wait. */
const REST = 8;
const NO_QUEUE = { since: Infinity, ms: Infinity, tiles: 0 };

export class CongestionLimit {
  bytes = FIRST_BYTES;
  /** Until when the fill is to send nothing. */
  restsUntil = 0;
  #shrunkAt = -Infinity;
  /** Since when every tile has waited too long, the shortest of those waits, and their number. */
  #queue = NO_QUEUE;

  /** @param {number} now */
  isCautious(now) {
    return now - this.#shrunkAt < CAUTION_MS;
  }

  /**
   * Shrink in proportion to the queue, and otherwise grow.
   *
   * @param {{bytes: number, sentAt: number, at: number, isBehindOwn: boolean}} download A wait
   *   behind our own burst of certain tiles says nothing about who else uses the network.
   * @param {import("../planning/types.js").NetworkEstimate & {turnMs: number, fullBytes: number}}
   *   network Its round trip is the one taken to hold no queue. A turn is a tile's time, and
   *   `fullBytes` in flight fill it.
   */
  adapt({ bytes, sentAt, at, isBehindOwn }, network) {
    const { roundTripMs, bytesPerMs, tileBytes, turnMs, fullBytes } = network;
    const waitMs = at - sentAt - roundTripMs - bytes / bytesPerMs;
    const limit = Math.min(this.bytes, fullBytes);
    const isCautious = this.isCautious(at);
    const harmlessMs = turnMs * (isCautious ? WAITS.cautious : WAITS.usual);
    if (waitMs <= Math.max(harmlessMs, ROUND_TRIP_SHARE * roundTripMs)) {
      const growth = isCautious ? (CAUTIOUS_TILES_PER_ROUND_TRIP * tileBytes) / limit : 1;
      this.bytes = limit + bytes * Math.min(growth, 1);
      this.#queue = NO_QUEUE;
    } else if (sentAt > this.#shrunkAt && !isBehindOwn) {
      const { since, ms, tiles } = this.#queue;
      const queue = (this.#queue = {
        since: Math.min(since, at),
        ms: Math.min(ms, waitMs),
        tiles: tiles + 1,
      });
      // A queue that our own pacing made drains within a round trip.
      const standsAfterMs = Math.max(isCautious ? roundTripMs / 2 : roundTripMs, STANDING.ms);
      const leastTiles = Math.max(STANDING.tiles, STANDING.sumMs / queue.ms);
      if (at - queue.since < standsAfterMs || queue.tiles < leastTiles) return;
      this.restsUntil = at + REST * queue.ms;
      this.bytes = Math.max((BACK_OFF * limit * roundTripMs) / (roundTripMs + queue.ms), 1);
      this.#shrunkAt = at;
      this.#queue = NO_QUEUE;
    }
  }
}
