/** One image in a viewer: tells which tiles the viewer has, and hands it the ones that arrive. */

import { isDrawn, survivesClip, viewOf } from "./geometry.js";
import * as internals from "./internals.js";
import { hookSource, loaderOf } from "./source-hooks.js";

/**
 * @import { Place } from "../planning/types.js"
 * @import { Plan } from "../tiles/demand.js"
 * @import { TileSet } from "../tiles/tile-sets.js"
 * @import { Conditions, ImagePlanner } from "./image-planner.js"
 */

export class Layer {
  #resetAt;
  #isUpright = true;
  #restores;

  /**
   * @param {any} image A TiledImage.
   * @param {TileSet} tiles
   * @param {ImagePlanner} planner
   * @param {{ask(layer: Layer, job: any): void, unask(job: any): boolean}} hooks
   */
  constructor(image, tiles, planner, hooks) {
    this.image = image;
    this.tiles = tiles;
    this.planner = planner;
    this.#resetAt = internals.lastResetOf(image);
    tiles.layer = this;
    this.#restores = [
      hookSource(image.source, {
        owns: (job) => this.startedHere(job),
        ask: (job) => hooks.ask(this, job),
        unask: hooks.unask,
      }),
      internals.tuneImage(image),
    ];
  }

  /** The planner knows nothing of images that repeat, so they load only what the viewer asks. */
  get isPlanned() {
    return !internals.optionsOf(this.image).repeats;
  }

  get wasReset() {
    return internals.lastResetOf(this.image) !== this.#resetAt;
  }

  /**
   * @param {Conditions} conditions
   * @returns {Plan}
   */
  plan(conditions) {
    const { image, planner } = this;
    if (!isDrawn(image) || !this.isPlanned) return planner.nothing;
    const [current, target] = [viewOf(image, true), viewOf(image, false)];
    this.#isUpright = (current.rotation ?? 0) % 90 === 0;
    const plan = planner.plan({ ...conditions, current, target });
    if (!image.getClip()) return plan;
    const tiles = plan.tiles.filter((tile) => survivesClip(image, planner.pyramid, tile));
    return { ...plan, tiles };
  }

  /** @param {any} job */
  entryOfJob({ tile: { level, x, y } }) {
    // A repeating image numbers its copies' tiles onwards.
    const { x: columns, y: rows } = this.image.source.getNumTiles(level);
    const place = { level, x: ((x % columns) + columns) % columns, y: ((y % rows) + rows) % rows };
    return this.tiles.entryAt(place);
  }

  /**
   * Whether the viewer has a tile, is getting it, or has given up on it.
   *
   * @param {Place} place
   */
  viewerHas(place) {
    const tile = internals.knownTile(this.image, place);
    return Boolean(tile && (tile.loaded || tile.loading || !tile.exists));
  }

  /**
   * Whether the viewer needs no download of a tile: it is loaded, or it has failed.
   *
   * @param {Place} place
   */
  viewerIsDoneWith(place) {
    const tile = internals.knownTile(this.image, place);
    return Boolean(tile && (tile.loaded || !tile.exists));
  }

  /**
   * False for the jobs of the navigator, which shares the source.
   *
   * @param {any} job
   */
  startedHere({ tile }) {
    return internals.knownTile(this.image, tile) === tile;
  }

  /**
   * Whether a job is surely for a sharp tile on screen. A tilted view loads its whole bounding box.
   *
   * @param {any} job
   */
  shows(job) {
    return this.#isUpright && job.tile.level === this.planner.sharpLevel && this.startedHere(job);
  }

  /**
   * Have the viewer ask for a stored tile now, so that it is decoded by the time it is drawn.
   *
   * @param {Place} place
   */
  loadEarly(place) {
    internals.loadEarly(this.image, place);
  }

  /**
   * Give a waiting job back to whoever started it.
   *
   * @param {any} job
   */
  giveBack(job) {
    if (this.startedHere(job)) internals.withdrawJob(this.image, job);
    else loaderOf(this.image.source).start(job);
  }

  detach() {
    this.tiles.layer = null;
    for (const restore of this.#restores) restore();
  }
}
