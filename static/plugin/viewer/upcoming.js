/** Plans tiles of images that a viewer may show next: other slides, and other focal planes. */

import { pyramidOf, viewOf } from "./geometry.js";
import { ImagePlanner } from "./image-planner.js";
import { usesDownloadHooks } from "./internals.js";

/**
 * @import { PlannedTile } from "../planning/types.js"
 * @import { Prefetcher } from "../prefetcher.js"
 * @import { Plan } from "../tiles/demand.js"
 * @import { TileSet } from "../tiles/tile-sets.js"
 * @import { Conditions, CreatePlanner } from "./image-planner.js"
 */

/** The chance that a listed plane is shown before the view moves on. */
const PLANE_CHANCE = 0.3;
/** Below any tile that a planner lists, so that overviews wait for the slide that is open. */
const OVERVIEW_WORTH = -1;
/** A source whose coarsest level is larger than this has no overview worth guessing at. */
const MOST_TILES_PER_LEVEL = 1024;

export class Upcoming {
  /** @type {Plan[]} */
  #overviews = [];
  /** @type {Map<TileSet, ImagePlanner>} */
  #planes = new Map();
  #viewer;
  #prefetcher;
  #createPlanner;

  /**
   * @param {any} viewer
   * @param {Prefetcher} prefetcher
   * @param {CreatePlanner} createPlanner
   */
  constructor(viewer, prefetcher, createPlanner) {
    this.#viewer = viewer;
    this.#prefetcher = prefetcher;
    this.#createPlanner = createPlanner;
  }

  /** @param {any[]} sources */
  setOverviews(sources) {
    const before = this.#overviews.map(({ set }) => set);
    this.#overviews = this.#exchange(before, sources).map((set) => ({
      set,
      tiles: overviewTiles(set, this.#viewer),
    }));
  }

  /** @param {any[]} sources */
  setPlanes(sources) {
    const before = this.#planes;
    this.#planes = new Map(
      this.#exchange([...before.keys()], [...new Set(sources)]).map((set) => [
        set,
        before.get(set) ?? new ImagePlanner(set, this.#viewer, this.#createPlanner),
      ]),
    );
  }

  clear() {
    this.setOverviews([]);
    this.setPlanes([]);
  }

  /**
   * @param {any} image The TiledImage that another plane would replace, if there is one.
   * @param {Conditions} conditions
   * @returns {Plan[]}
   */
  plan(image, { now, link, budget }) {
    const overviews = this.#overviews.filter(({ set }) => !set.layer);
    if (!image || this.#planes.size === 0) return overviews;
    const target = viewOf(image, false);
    const situation = { now, link, budget, current: target, target, chanceShown: PLANE_CHANCE };
    const planes = [...this.#planes]
      .filter(([set]) => !set.layer)
      .map(([, planner]) => planner.plan({ ...situation, forecast: null }));
    return [...planes, ...overviews];
  }

  /**
   * Take the new sets before the old are released, so that one on both lists keeps its tiles.
   *
   * @param {TileSet[]} before
   * @param {any[]} sources
   */
  #exchange(before, sources) {
    const { sets } = this.#prefetcher;
    const taken = sources.filter(usesDownloadHooks).map((one) => sets.take(one, this.#viewer));
    for (const set of before) sets.release(set);
    this.#prefetcher.noteActivity();
    return taken;
  }
}

/**
 * List the tiles that show a whole image in a viewer, from the coarsest level to the sharp one.
 *
 * @param {TileSet} set
 * @param {any} viewer
 */
function overviewTiles({ source, baseLevel }, viewer) {
  const pyramid = pyramidOf(viewer, source);
  // The viewport's own size is not kept up while no image is open.
  const { clientWidth, clientHeight } = viewer.container;
  const zoom = Math.min(clientWidth / pyramid.width, clientHeight / pyramid.height);
  const sharpLevel = pyramid.levelAt(zoom);
  /** @type {PlannedTile[]} */
  const tiles = [];
  for (let level = Math.min(baseLevel, sharpLevel); level <= sharpLevel; level++) {
    const { x: columns, y: rows } = source.getNumTiles(level);
    if (columns * rows > MOST_TILES_PER_LEVEL) break;
    for (let y = 0; y < rows; y++) {
      for (let x = 0; x < columns; x++) {
        tiles.push({ level, x, y, tier: "backdrop", worth: OVERVIEW_WORTH });
      }
    }
  }
  return tiles;
}
