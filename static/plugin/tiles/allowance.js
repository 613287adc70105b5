/** Limits the bytes and the time spent on prefetching after a viewer was last used. */

/** @import { Budget } from "../types.js" */

const RESTING_MB = { thrifty: 4, balanced: 16, generous: 48 };
const RESTING_MS = 60_000;

export class Allowance {
  #bytesLeft = 0;
  #until = 0;

  get allowsGuess() {
    return this.#bytesLeft > 0 && performance.now() < this.#until && !document.hidden;
  }

  /** @param {Budget} budget */
  renew(budget) {
    this.#bytesLeft = RESTING_MB[budget] * 2 ** 20;
    this.#until = performance.now() + RESTING_MS;
  }

  /** @param {number} bytes */
  spend(bytes) {
    this.#bytesLeft -= bytes;
  }
}
