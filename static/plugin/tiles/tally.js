/** Counts what becomes of tiles, for `stats()`, and reports each step, for "tile" events. */

import { USUAL_TILE_BYTES } from "../planning/link.js";

/** @import { Entry } from "./store.js" */

export class Tally {
  #counts = {
    hits: 0,
    misses: 0,
    downloaded: 0,
    prefetched: 0,
    downloadedBytes: 0,
    unusedBytes: 0,
  };
  #report;

  /** @param {(entry: Entry, state: "requested" | "arrived" | "shown" | "dropped") => void} report */
  constructor(report) {
    this.#report = report;
  }

  get counts() {
    const { hits, misses } = this.#counts;
    return { ...this.#counts, hitRate: hits + misses ? hits / (hits + misses) : null };
  }

  /** @param {Entry} entry */
  requested(entry) {
    this.#report(entry, "requested");
  }

  /** @param {Entry} entry */
  dropped(entry) {
    this.#report(entry, "dropped");
  }

  /**
   * @param {Entry} entry
   * @param {number} [bytes] Unknown for an <img>.
   */
  arrived(entry, bytes = USUAL_TILE_BYTES) {
    const counts = this.#counts;
    counts.downloaded += 1;
    counts.downloadedBytes += bytes;
    if (entry.requestedAs !== "visible") {
      counts.prefetched += 1;
      entry.unusedBytes = entry.shown ? 0 : bytes;
      counts.unusedBytes += entry.unusedBytes;
    }
    this.#report(entry, "arrived");
  }

  /**
   * @param {Entry} entry
   * @param {boolean} isHere
   */
  cameIntoView(entry, isHere) {
    if (entry.shown) return;
    entry.shown = true;
    // What the viewer had from an earlier visit is no hit of ours.
    if (isHere && !entry.unusedBytes) return;
    this.#counts[isHere ? "hits" : "misses"] += 1;
    this.#counts.unusedBytes -= entry.unusedBytes;
    this.#report(entry, "shown");
  }
}
