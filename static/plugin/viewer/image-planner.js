/** Runs a planner for one image, and tells it which of the image's tiles are already here. */

import { pyramidOf } from "./geometry.js";

/**
 * @import { Pyramid, Situation, TilePlanner } from "../planning/types.js"
 * @import { Plan } from "../tiles/demand.js"
 * @import { TileSet } from "../tiles/tile-sets.js"
 *
 * @typedef {(pyramid: Pyramid) => TilePlanner} CreatePlanner
 * @typedef {Pick<Situation, "now" | "link" | "forecast" | "cursor" | "budget">} Conditions
 *   The part of a planner's situation that is the same for all of a viewer's images.
 */

/** A backdrop this much coarser costs a 64th of the tiles that it covers. */
const BACKDROP_DOWNSAMPLE = 8;

export class ImagePlanner {
  /** The level that the view is heading for. */
  sharpLevel = NaN;
  /** The coarse level that is shown first when the sharp one is far behind. */
  backdropLevel = NaN;
  #set;
  #planner;
  #stateOf;

  /**
   * @param {TileSet} set
   * @param {any} drawnBy The TiledImage or viewer whose options choose the level to draw.
   * @param {CreatePlanner} createPlanner
   */
  constructor(set, drawnBy, createPlanner) {
    this.#set = set;
    this.#stateOf = set.stateOf.bind(set);
    this.pyramid = pyramidOf(drawnBy, set.source);
    this.#planner = createPlanner(this.pyramid);
    /** @type {Plan} */
    this.nothing = { set, tiles: [] };
  }

  /**
   * @param {Situation} situation
   * @returns {Plan}
   */
  plan(situation) {
    const { zoom, width, height } = situation.target;
    if (!(zoom > 0 && width > 0 && height > 0)) return this.nothing;
    const set = this.#set;
    set.planner = this.#planner;
    this.#chooseLevels(zoom);
    const tiles = this.#planner.plan({ ...situation, stateOf: this.#stateOf });
    return { set, tiles };
  }

  /** @param {number} zoom */
  #chooseLevels(zoom) {
    const { source, baseLevel } = this.#set;
    let level = (this.sharpLevel = this.pyramid.levelAt(zoom));
    const scale = source.getLevelScale(level) / BACKDROP_DOWNSAMPLE;
    while (level > baseLevel && source.getLevelScale(level) > scale) level -= 1;
    this.backdropLevel = level;
  }
}
