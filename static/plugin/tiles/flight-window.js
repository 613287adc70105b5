/**
 * Decides how many downloads may be in flight over one transport, and when the next may start.
 * A request that has left cannot be overtaken, so guesses are kept from queueing on the link.
 */

import { Link } from "../planning/link.js";

/**
 * @import { Outcome } from "./downloads.js"
 *
 * How much a tile is needed: for an image's first view, on screen, on the animation's path, or maybe.
 * @typedef {"opening" | "urgent" | "path" | "guess"} Need
 */

/** The tile socket's limit on unanswered requests. */
const MOST_IN_FLIGHT = 128;
/** Tiles in view may queue on the link, though not so many that a stale batch holds it for long. */
const URGENT_SLOTS_FACTOR = 2;
/** Requests leave a little faster than the link's measured rate, so that a better one shows. */
const PACING_GAIN = 1.25;
const PATH_QUEUE_MS = 60;
/** A wait shorter than a frame cannot be seen, so it is allowed however quick a tile is. */
const FRAME_MS = 16;
/**
 * A guess may wait this many allowed queues, or fewer just after a queue was seen. Both are over 1,
 * since the service's work and the page's frames add up to a frame to every wait.
 */
const WAITS = { usual: 2, cautious: 1.25 };
const FIRST_GUESS_SLOTS = 16;
/** Only a wait that lasts this long is a queue. One slow tile or one long frame is not. */
const STANDING_MS = 20;
/** Giving up a little more than the queue accounts for lets it drain. */
const BACK_OFF = 0.7;
/** For this long after a queue was seen, guesses grow slowly and accept less of a wait. */
const CAUTION_MS = 4000;
const CAUTIOUS_SLOTS_PER_ROUND_TRIP = 0.5;
const NO_QUEUE = { since: Infinity, ms: Infinity };

export class FlightWindow {
  link = new Link();
  #inFlight = 0;
  #guessesInFlight = 0;
  /** When the link will have carried all that was requested, were there no delay. */
  #drainedAt = 0;
  #ceiling;
  /** Shrinks when guesses meet a queue, as they do when others use the link too. */
  #guessSlots = FIRST_GUESS_SLOTS;
  #shrunkAt = -Infinity;
  /** Since when every guess has waited too long, and the shortest of those waits. */
  #queue = NO_QUEUE;

  /** @param {number} firstSlots Each arrival allows one more, up to what the link's estimate does. */
  constructor(firstSlots) {
    this.#ceiling = firstSlots;
  }

  get slots() {
    return Math.min(this.link.slots, this.#ceiling);
  }

  /**
   * Give the wait before another request: 0 for none, Infinity for until one ends.
   *
   * @param {Need} need
   * @param {number} now
   */
  waitMs(need, now) {
    if (this.#inFlight >= Math.min(this.#slotsFor(need), MOST_IN_FLIGHT)) return Infinity;
    if (need === "opening" || need === "urgent" || this.#inFlight === 0) return 0;
    const queueMs = need === "path" ? PATH_QUEUE_MS : this.#allowedQueueMs;
    return Math.max(this.#drainedAt - queueMs - now, 0);
  }

  /**
   * @param {Need} need
   * @param {number} sentAt
   * @returns {(outcome: Outcome, at: number) => void} To call when the download ends.
   */
  open(need, sentAt) {
    const from = this.#inFlight ? Math.max(this.#drainedAt, sentAt) : sentAt;
    this.#drainedAt = from + this.#tileMs / PACING_GAIN;
    // A wait behind our own burst of certain tiles says nothing about who else uses the link.
    const isBehindOwn = this.#inFlight > this.#guessesInFlight;
    const guesses = Number(need === "guess");
    this.#inFlight += 1;
    this.#guessesInFlight += guesses;
    return (outcome, at) => {
      if (outcome.kind === "arrived") {
        const { bytes = this.link.tileBytes, serviceMs = 0 } = outcome;
        // A wait for storage or for decoding is no queue on the link.
        const download = { bytes, sentAt: sentAt + serviceMs, at, serviceMs };
        this.#ceiling += 1;
        this.link.delivered(download);
        if (need === "guess") this.#adaptGuessSlots(download, isBehindOwn);
      }
      this.#inFlight -= 1;
      this.#guessesInFlight -= guesses;
    };
  }

  get #tileMs() {
    return this.link.tileBytes / this.link.bytesPerMs;
  }

  get #allowedQueueMs() {
    return Math.max(this.#tileMs, FRAME_MS);
  }

  /** How many downloads just fill the link. */
  get #fillingSlots() {
    return Math.round(Math.max(this.link.replyMs, FRAME_MS) / this.#tileMs + 0.5);
  }

  /** @param {Need} need */
  #slotsFor(need) {
    if (need === "opening") return Infinity;
    if (need === "urgent") return this.slots * URGENT_SLOTS_FACTOR;
    if (need === "path") return this.slots;
    return Math.min(this.slots, this.#fillingSlots, Math.floor(this.#guessSlots));
  }

  /**
   * Delay-based congestion control: shrink in proportion to the queue, and otherwise grow.
   *
   * @param {{bytes: number, sentAt: number, at: number}} download
   * @param {boolean} isBehindOwn
   */
  #adaptGuessSlots({ bytes, sentAt, at }, isBehindOwn) {
    const { roundTripMs, bytesPerMs } = this.link;
    const waitMs = at - sentAt - roundTripMs - bytes / bytesPerMs;
    const slots = Math.min(this.#guessSlots, this.#fillingSlots);
    const isCautious = at - this.#shrunkAt < CAUTION_MS;
    if (waitMs <= this.#allowedQueueMs * (isCautious ? WAITS.cautious : WAITS.usual)) {
      this.#guessSlots = slots + (isCautious ? CAUTIOUS_SLOTS_PER_ROUND_TRIP / slots : 1);
      this.#queue = NO_QUEUE;
    } else if (sentAt > this.#shrunkAt && !isBehindOwn) {
      const { since, ms } = this.#queue;
      const queue = (this.#queue = { since: Math.min(since, at), ms: Math.min(ms, waitMs) });
      // A queue that our own pacing made drains within a round trip.
      if (at - queue.since < (isCautious ? STANDING_MS : Math.max(roundTripMs, STANDING_MS)))
        return;
      this.#guessSlots = Math.max((BACK_OFF * slots * roundTripMs) / (roundTripMs + queue.ms), 1);
      this.#shrunkAt = at;
      this.#queue = NO_QUEUE;
    }
  }
}
