/**
 * Estimates a tile's size from the coarser tiles of the same place that have already arrived.
 * Bare glass compresses to almost nothing, so sizes also tell where the tissue is.
 */

import { keyAt } from "./geometry.js";

/** @import { Grid } from "./grid.js" */
/** @import { Place } from "./types.js" */

/** Past this many tiles the sizes are forgotten, which bounds memory in a long session. */
const MOST_TILES = 50_000;
/** As shares of the largest tile seen: a smaller tile is all glass, and a larger one has tissue. */
const GLASS_SHARE = 0.1;
const TISSUE_SHARE = 0.2;

export class TileSizes {
  /** @type {Map<number, number>} */
  #bytes = new Map();
  #largest = 0;

  /**
   * @param {Place} tile
   * @param {number} bytes
   */
  note({ level, x, y }, bytes) {
    if (this.#bytes.size >= MOST_TILES) this.#bytes.clear();
    this.#bytes.set(keyAt(level, x, y), bytes);
    this.#largest = Math.max(this.#largest, bytes);
  }

  /**
   * The size of the finest known tile over a point of the image, from a grid's level up; or 0.
   * @param {Grid | null} grid
   * @param {number} imageX
   * @param {number} imageY
   */
  at(grid, imageX, imageY) {
    for (; grid; grid = grid.coarser) {
      const x = Math.floor(imageX / grid.spanX);
      const y = Math.floor(imageY / grid.spanY);
      const bytes = this.#bytes.get(keyAt(grid.level, x, y));
      if (bytes) return bytes;
    }
    return 0;
  }

  /**
   * From 0 for a tile of bare glass to 1 for one with tissue, or of unknown size.
   * @param {number} bytes
   */
  tissue(bytes) {
    if (!bytes) return 1;
    const above = (bytes / this.#largest - GLASS_SHARE) / (TISSUE_SHARE - GLASS_SHARE);
    return Math.min(Math.max(above, 0), 1);
  }
}
