/** Everything that touches OpenSeadragon's undocumented parts, or differs between 5 and 6. */

import { dataUrlOf } from "../base64.js";
import { override } from "./overrides.js";

/**
 * @import { Place } from "../planning/types.js"
 * @import { Payload } from "../tiles/entry.js"
 */

const TILES_PER_FRAME = 32;
const CACHED_TILES = 1000;

/**
 * Let every request through at once, since the scheduler does the queueing.
 *
 * @param {any} viewer
 * @returns {() => void} Restores the options.
 */
export function tuneViewer({ imageLoader, tileCache }) {
  const limit = "_maxCacheItemCount" in tileCache ? "_maxCacheItemCount" : "_maxImageCacheCount";
  const restoreLoader = override(imageLoader, { jobLimit: 0 });
  const restoreCache = override(tileCache, { [limit]: Math.max(tileCache[limit], CACHED_TILES) });
  return () => {
    restoreLoader();
    restoreCache();
  };
}

/**
 * @param {any} image A TiledImage.
 * @returns {() => void} Restores the options.
 */
export function tuneImage(image) {
  const maxTilesPerFrame = Math.max(image.maxTilesPerFrame, TILES_PER_FRAME);
  // Version 6 reads a copy of the option.
  const copy = "_currentMaxTilesPerFrame" in image && {
    _currentMaxTilesPerFrame: maxTilesPerFrame,
  };
  const options = { immediateRender: true, maxTilesPerFrame, ...copy };
  return override(image, { ...options, ...rememberedCoverage(image) });
}

/**
 * For each tile of each frame, the viewer goes through all of that level's tiles to see whether
 * they cover the view, which drops frames on a 4K screen. These methods keep the answer until a
 * tile's coverage changes.
 *
 * @param {any} image A TiledImage.
 */
function rememberedCoverage(image) {
  const { _providesCoverage: provides, _setCoverage: set } = image;
  /** @type {WeakMap<object, boolean>} By a level's record of its tiles. */
  const answers = new WeakMap();
  return {
    /** @type {(coverage: any, level: number, x?: number, y?: number) => boolean | undefined} */
    _providesCoverage(coverage, level, x, y) {
      const tiles = coverage[level];
      if (!tiles || x !== undefined) return provides.call(image, coverage, level, x, y);
      if (!answers.has(tiles)) answers.set(tiles, provides.call(image, coverage, level));
      return answers.get(tiles);
    },
    /** @type {(coverage: any, level: number, x: number, y: number, covers: boolean) => void} */
    _setCoverage(coverage, level, x, y, covers) {
      if (coverage[level]?.[x]?.[y] !== covers) answers.delete(coverage[level]);
      set.call(image, coverage, level, x, y, covers);
    },
  };
}

/**
 * Whether the source's tiles come through `downloadTileStart`.
 *
 * @param {any} source
 */
export function usesDownloadHooks(source) {
  return !source.getContext2D && !source.batchEnabled?.();
}

/**
 * Read back the options that a viewer, or one of its images, was made with.
 *
 * @param {any} owner A Viewer or a TiledImage.
 * @returns {{
 *   minPixelRatio: number, leastLevelStep: number, repeats: boolean, loadWithAjax: boolean,
 *   ajaxHeaders: object, ajaxWithCredentials: boolean, crossOriginPolicy: unknown, timeout: number,
 * }}
 */
export function optionsOf(owner) {
  return {
    minPixelRatio: owner.minPixelRatio,
    leastLevelStep: owner.discardLevelsBelowDownsampleRatio ?? 0,
    repeats: owner.wrapHorizontal || owner.wrapVertical,
    loadWithAjax: owner.loadTilesWithAjax,
    ajaxHeaders: owner.ajaxHeaders,
    ajaxWithCredentials: owner.ajaxWithCredentials,
    crossOriginPolicy: owner.crossOriginPolicy,
    timeout: (owner.viewer ?? owner).imageLoader.timeout,
  };
}

/** @param {any} image A TiledImage. */
export function viewportOf(image) {
  return image.viewport;
}

/**
 * Give the time of an image's latest `reset()`.
 *
 * @param {any} image A TiledImage.
 * @returns {number}
 */
export function lastResetOf(image) {
  return image.lastResetTime;
}

/**
 * Give the viewer's record of a tile, if it has made one.
 *
 * @param {any} image A TiledImage.
 * @param {Place} place
 */
export function knownTile(image, { level, x, y }) {
  return image.tilesMatrix[level]?.[x]?.[y];
}

/**
 * Give a tile with its URL, headers and body as the viewer would make them now. The viewer does
 * not keep it, or it would later use a signed URL that has expired.
 *
 * @param {any} image A TiledImage.
 * @param {Place} place
 */
export function describeTile(image, place) {
  const known = knownTile(image, place);
  if (known) return known;
  const tile = keptTile(image, place);
  delete image.tilesMatrix[place.level][place.x][place.y];
  tile.tiledImage = image;
  return tile;
}

/**
 * Have the viewer ask for a tile now, so that it is decoded before it scrolls in.
 *
 * @param {any} image A TiledImage.
 * @param {Place} place
 */
export function loadEarly(image, place) {
  const tile = keptTile(image, place);
  if (tile.exists) image._loadTile(tile, Date.now());
}

/**
 * @param {any} image
 * @param {Place} place
 */
function keptTile(image, { level, x, y }) {
  return image._getTile(x, y, level, Date.now(), image.source.getNumTiles(level));
}

/**
 * A job that times out marks its tile as missing for good, so downloads are timed instead.
 *
 * @param {any} job An ImageJob.
 */
export function stopJobTimer(job) {
  clearTimeout(job.jobId);
}

/**
 * Give the time of the last frame in which a job's tile was in view.
 *
 * @param {any} job
 * @returns {number}
 */
export function lastNeededAt(job) {
  return job.tile.lastTouchTime;
}

/**
 * When it aborts a job, OpenSeadragon 5 stops listening to its <img> but leaves it loading.
 *
 * @param {any} job
 */
export function stopImageOf({ userData: { image } }) {
  if (image?.tagName === "IMG") image.src = "";
}

/**
 * Undo the viewer's mark on a tile that failed, so that it asks for the tile again.
 *
 * @param {any} tile
 */
export function reviveTile(tile) {
  tile.exists = true;
  if (tile.tiledImage) tile.tiledImage._needsUpdate = true;
}

/**
 * End a job as though it had never begun, so that the viewer asks again when it needs the tile.
 *
 * @param {any} image The TiledImage that started the job.
 * @param {any} job
 */
export function withdrawJob(image, job) {
  job.tile.loading = false;
  image._imageLoader.jobsInProgress -= 1;
}

/**
 * @param {any} job
 * @param {Payload} payload
 */
export function finishJob(job, { encoded, data, request = null, dataType }) {
  if (!encoded) return job.finish(data, request, dataType);
  const image = new Image();
  image.onload = image.onerror = () => {
    image.onload = image.onerror = null;
    if (image.naturalWidth) job.finish(image, null, isVersion6(job) ? "image" : undefined);
    else failJob(job, "The tile is not an image that this browser can decode.");
  };
  image.src = dataUrlOf(encoded);
}

/**
 * @param {any} job
 * @param {string} message
 * @param {unknown} [request]
 */
export function failJob(job, message, request = null) {
  if (isVersion6(job)) job.fail(message, request);
  else job.finish(null, request, message);
}

/** @param {any} job */
function isVersion6(job) {
  return "fail" in job;
}
