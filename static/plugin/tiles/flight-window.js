/**
 * Decides when the next download may start over one transport. A request that has left cannot be
 * overtaken, so it leaves only when the bytes ahead of it will keep it waiting for a short time.
 * It goes by the best rate seen: the present one may be the result of its own pacing.
 */

import { Network } from "../planning/network.js";
import { CongestionLimit } from "./congestion.js";
import { Urgency } from "./entry.js";

/** @import { Outcome } from "./downloads.js" */

/** The tile socket's limit on unanswered requests, and how much of it is open to mere guesses. */
const MOST_IN_FLIGHT = 128;
const MOST_GUESSES_IN_FLIGHT = 96;
/** Tiles in view may queue on the network, though not so many that a stale batch holds it for long. */
const VISIBLE_QUEUE_MS = 120;
const COMING_QUEUE_MS = 60;
/** A wait shorter than a frame cannot be seen, so no tile's turn counts as shorter. */
const FRAME_MS = 16;
/** A guess leaves when it would queue for this share of a turn: one tile's time on the network. */
const GUESS_QUEUE_TURNS = 0.42;
/**
 * A message costs the page far more than the requests in it. So a guess waits a little longer to
 * start one, and leaves a little sooner to join one.
 */
const BATCHING_MS = { later: 1, sooner: 7 };
/**
 * No network takes longer than a satellite does, so the rest of a longer round trip is a queue.
 * Viewers that share a network and each sent more to cover it would only make it longer.
 */
const LONGEST_REPLY_MS = 600;
/** The fill's turn may be shorter than a frame, so it gives way before other people's guesses do. */
const LEAST_FILL_TURN_MS = 6;
const MOST_LATE_MS = 100;
const LATENESS_MEMORY = 0.8;

export class FlightWindow {
  network = new Network();
  /** @type {Set<{sentAt: number, bytes: number}>} Oldest first, with the sizes expected of them. */
  #flights = new Set();
  #bytesInFlight = 0;
  #guessesInFlight = 0;
  /** When the last of them is expected. */
  #clearAt = 0;
  #lastSentAt = -Infinity;
  /** How late a busy page usually is in sending a request that is due. */
  #lateMs = 0;
  #connections;
  #ceiling;
  #guessLimit = new CongestionLimit();
  #fillLimit = new CongestionLimit();

  /**
   * @param {number} [connections] How many requests HTTP/1.1 serves at once. Each arrival allows
   *   one more. A request then holds a connection whatever its size, so all count as equal.
   */
  constructor(connections = 0) {
    this.#connections = connections;
    this.#ceiling = connections || MOST_IN_FLIGHT;
  }

  /**
   * Give the wait before another request: 0 for none, Infinity for until one ends.
   *
   * @param {number} urgency
   * @param {number} now
   */
  waitMs(urgency, now) {
    const count = this.#flights.size;
    const isGuess = urgency >= Urgency.GUESS;
    if (count >= (isGuess ? MOST_GUESSES_IN_FLIGHT : MOST_IN_FLIGHT)) return Infinity;
    if (urgency === Urgency.OPENING) return 0;
    const limit = urgency === Urgency.FILL ? this.#fillLimit : this.#guessLimit;
    if (urgency === Urgency.FILL && now < limit.restsUntil) return limit.restsUntil - now;
    if (count === 0 || (!isGuess && count < this.#connections)) return 0;
    if (count >= this.#ceiling * (urgency === Urgency.VISIBLE ? 2 : 1)) return Infinity;
    const queueMs = this.#allowedQueueMs(urgency, now) + this.#lateMs;
    const mostBytes = Math.min(
      this.#bytesFor(queueMs + FRAME_MS),
      isGuess ? limit.bytes : Infinity,
    );
    if (this.#bytesInFlight >= mostBytes) return Infinity;
    return Math.max(this.#clearAt - this.#replyMs - queueMs - now, 0);
  }

  /**
   * @param {number} urgency
   * @param {number} expectedBytes 0 if unknown.
   * @param {number} sentAt
   * @returns {(outcome: Outcome, at: number) => void} To call when the download ends.
   */
  open(urgency, expectedBytes, sentAt) {
    const { network } = this;
    const bytes = (!this.#connections && expectedBytes) || network.tileBytes;
    const flight = { sentAt, bytes };
    const isBehindOwn = this.#flights.size > this.#guessesInFlight;
    const guesses = Number(urgency >= Urgency.GUESS);
    this.#flights.add(flight);
    this.#lastSentAt = sentAt;
    this.#expect(flight, this.#replyMs, network.bestBytesPerMs);
    this.#guessesInFlight += guesses;
    return (outcome, at) => {
      if (outcome.kind === "arrived") {
        const { bytes = network.tileBytes, serviceMs = 0 } = outcome;
        // A wait for storage or for decoding is no queue on the network.
        const download = { bytes, sentAt: sentAt + serviceMs, at, serviceMs, isBehindOwn };
        this.#ceiling += 1;
        network.delivered(download);
        if (guesses) this.#adaptLimits(download);
      }
      this.#guessesInFlight -= guesses;
      this.#flights.delete(flight);
      // Starting again from each arrival keeps wrong sizes and rates from adding up.
      [this.#clearAt, this.#bytesInFlight] = [at, 0];
      const [replyMs, { bestBytesPerMs }] = [this.#replyMs, network];
      for (const other of this.#flights) this.#expect(other, replyMs, bestBytesPerMs);
    };
  }

  /**
   * A busy page must keep enough in flight to last until it next gets round to sending.
   *
   * @param {number} lateMs
   */
  noteLateness(lateMs) {
    this.#lateMs += (1 - LATENESS_MEMORY) * (Math.min(lateMs, MOST_LATE_MS) - this.#lateMs);
  }

  /** Whether a queue was seen lately, as when others use the network too. */
  get isShared() {
    return this.#fillLimit.isCautious(performance.now());
  }

  get #tileMs() {
    return this.network.tileBytes / this.network.bestBytesPerMs;
  }

  get #turnMs() {
    return Math.max(this.#tileMs, FRAME_MS);
  }

  get #replyMs() {
    return Math.min(this.network.replyMs, LONGEST_REPLY_MS);
  }

  /**
   * @param {{sentAt: number, bytes: number}} flight
   * @param {number} replyMs
   * @param {number} bytesPerMs
   */
  #expect({ sentAt, bytes }, replyMs, bytesPerMs) {
    this.#clearAt = Math.max(this.#clearAt, sentAt + replyMs) + bytes / bytesPerMs;
    this.#bytesInFlight += bytes;
  }

  /**
   * @param {number} urgency
   * @param {number} now
   */
  #allowedQueueMs(urgency, now) {
    const turnMs = this.#turnMs;
    if (urgency < Urgency.GUESS) {
      return Math.max(urgency === Urgency.COMING ? COMING_QUEUE_MS : VISIBLE_QUEUE_MS, turnMs);
    }
    const queueMs = GUESS_QUEUE_TURNS * turnMs;
    // On a shared network, a batch would hold up other people's tiles.
    if (this.#fillLimit.isCautious(now)) return queueMs;
    return now > this.#lastSentAt ? queueMs - BATCHING_MS.later : queueMs + BATCHING_MS.sooner;
  }

  /**
   * The bytes in flight that fill the network and a queue.
   *
   * @param {number} queueMs
   */
  #bytesFor(queueMs) {
    return (this.#replyMs + queueMs) * this.network.bestBytesPerMs;
  }

  /**
   * A queue that lasts comes to pass for part of the round trip. The fill is slower to accept that,
   * so it gives way for as long as somebody else's download does.
   *
   * @param {Parameters<CongestionLimit["adapt"]>[0]} download
   */
  #adaptLimits(download) {
    const { roundTripMs, leastRoundTripMs, bestBytesPerMs: bytesPerMs, tileBytes } = this.network;
    const turnMs = this.#turnMs + this.#lateMs;
    const fillTurnMs = Math.max(this.#tileMs, LEAST_FILL_TURN_MS) + this.#lateMs;
    const network = {
      roundTripMs,
      bytesPerMs,
      tileBytes,
      turnMs,
      fullBytes: this.#bytesFor(turnMs + FRAME_MS),
    };
    this.#guessLimit.adapt(download, network);
    this.#fillLimit.adapt(download, {
      ...network,
      roundTripMs: leastRoundTripMs,
      turnMs: fillTurnMs,
    });
  }
}
