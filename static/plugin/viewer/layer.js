import { tileSizePx, tilesInView } from "../planning/geometry.js";
import { Entry } from "../tiles/store.js";
import { isDrawn, pyramidOf, survivesClip, viewOf } from "./geometry.js";
import { describeTile, knownTile, tuneImage, withdrawJob } from "./internals.js";
import { override } from "./overrides.js";

/**
 * @import { Forecast, LinkEstimate, PlannedTile, Pyramid, Situation, View } from "../planning/types.js"
 *
 * @typedef {object} Planner
 * @property {(situation: Situation) => PlannedTile[]} plan
 * @property {(level: number, bytes: number) => void} [sized]
 *
 * @typedef {{level: number, x: number, y: number}} Place
 * @typedef {Place & {tier: import("../types.js").Tier, worth: number}} Wish
 */

/** A backdrop this much coarser costs a 64th of the tiles that it covers. */
const BACKDROP_DOWNSAMPLE = 8;
const GRID_SIDE = 2 ** 23;

/** One TiledImage: its planner, its tiles' entries, and the hooks on its source. */
export class Layer {
  backdropLevel = NaN;
  /** @type {Map<number, Entry>} */
  entries = new Map();
  isAttached = true;
  /** The level that the view is heading for. */
  #sharpLevel = NaN;
  #isUpright = true;
  #pyramid;
  #restores;

  /**
   * @param {any} image
   * @param {(pyramid: Pyramid) => Planner} createPlanner
   * @param {{ask(layer: Layer, job: any): void, unask(layer: Layer, job: any): boolean}} hooks
   */
  constructor(image, createPlanner, hooks) {
    const { source } = image;
    this.image = image;
    this.resetAt = image.lastResetTime;
    /** The finest level that is one tile. It lies under everything, so there is never a hole. */
    this.baseLevel = source.getClosestLevel();
    this.#pyramid = pyramidOf(image);
    this.planner = createPlanner(this.#pyramid);
    this.loader = {
      start: source.downloadTileStart.bind(source),
      abort: source.downloadTileAbort.bind(source),
    };
    // Whoever wraps these hooks in turn may go on calling them after we have left.
    const restoreHooks = override(source, {
      downloadTileStart: (/** @type {any} */ job) =>
        this.isAttached ? hooks.ask(this, job) : this.loader.start(job),
      downloadTileAbort: (/** @type {any} */ job) =>
        hooks.unask(this, job) || this.loader.abort(job),
    });
    this.#restores = [restoreHooks, tuneImage(image)];
  }

  /** The planner knows nothing of images that repeat, so they load only what the viewer asks. */
  get isPlanned() {
    return !this.image.wrapHorizontal && !this.image.wrapVertical;
  }

  /** The address of one tile, which tells whose server this is. */
  get anyUrl() {
    return describeTile(this.image, { level: this.baseLevel, x: 0, y: 0 }).getUrl();
  }

  /**
   * @param {number} now
   * @param {Forecast | null} forecast
   * @param {LinkEstimate} link
   */
  plan(now, forecast, link) {
    const { image } = this;
    if (!isDrawn(image) || !this.isPlanned) return [];
    const [current, target] = [viewOf(image, true), viewOf(image, false)];
    if (!(target.zoom > 0 && target.width > 0 && target.height > 0)) return [];
    this.#isUpright = (current.rotation ?? 0) % 90 === 0;
    this.#sharpLevel = this.#pyramid.levelAt(target.zoom);
    const tiles = [
      ...this.planner.plan({ now, current, target, forecast, link }),
      ...this.#backdrop(target),
    ];
    if (!image.getClip()) return tiles;
    return tiles.filter((tile) => survivesClip(image, this.#pyramid, tile));
  }

  /**
   * Give a planned tile's entry, or null when the source has no such tile.
   *
   * @param {Place} place
   */
  plannedEntry(place) {
    const entry = this.entries.get(keyOf(place));
    if (entry) return entry;
    return this.image.source.tileExists(place.level, place.x, place.y) ? this.#add(place) : null;
  }

  /** @param {any} job */
  entryOfJob({ tile: { level, x, y } }) {
    // A repeating image numbers its copies' tiles onwards.
    const { x: columns, y: rows } = this.image.source.getNumTiles(level);
    const place = { level, x: ((x % columns) + columns) % columns, y: ((y % rows) + rows) % rows };
    return this.entries.get(keyOf(place)) ?? this.#add(place);
  }

  /** @param {Entry} entry */
  forget(entry) {
    const key = keyOf(entry);
    if (this.entries.get(key) === entry) this.entries.delete(key);
  }

  /**
   * Whether the viewer has a tile, is getting it, or has given up on it.
   *
   * @param {Place} place
   */
  viewerHas(place) {
    const tile = knownTile(this.image, place);
    return Boolean(tile && (tile.loaded || tile.loading || !tile.exists));
  }

  /**
   * False for the jobs of the navigator, which shares the source.
   *
   * @param {any} job
   */
  startedHere(job) {
    return knownTile(this.image, job.tile) === job.tile;
  }

  /**
   * Whether a job is surely for a sharp tile on screen. A tilted view loads its whole bounding box.
   *
   * @param {any} job
   */
  shows(job) {
    return this.#isUpright && job.tile.level === this.#sharpLevel && this.startedHere(job);
  }

  /**
   * Give a waiting job back to whoever started it.
   *
   * @param {any} job
   */
  giveBack(job) {
    if (this.startedHere(job)) withdrawJob(this.image, job);
    else this.loader.start(job);
  }

  detach() {
    this.isAttached = false;
    for (const restore of this.#restores) restore();
  }

  /**
   * List the coarse tiles round a view, which turn a miss from a flat smear into a soft picture.
   *
   * @param {View} view
   * @returns {Wish[]}
   */
  #backdrop(view) {
    const { source } = this.image;
    const scale = source.getLevelScale(this.#sharpLevel) / BACKDROP_DOWNSAMPLE;
    let level = this.#sharpLevel;
    while (level > this.baseLevel && source.getLevelScale(level) > scale) level -= 1;
    this.backdropLevel = level;
    if (level <= this.baseLevel) return [];
    const coarse = { ...this.#pyramid, levelAt: () => level };
    return tilesInView(coarse, view, tileSizePx(coarse, view) / 4).map(({ x, y }) => ({
      level,
      x,
      y,
      tier: "backdrop",
      worth: 0,
    }));
  }

  /** @param {Place} place */
  #add(place) {
    const entry = new Entry(this, place);
    this.entries.set(keyOf(place), entry);
    return entry;
  }
}

/** @param {Place} place */
function keyOf({ level, x, y }) {
  return (level * GRID_SIDE + y) * GRID_SIDE + x;
}
