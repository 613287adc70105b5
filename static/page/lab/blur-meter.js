// Measures how much of a viewer's picture is not yet sharp. It works on any OpenSeadragon viewer,
// with or without the plug-in, so that the two can be compared.

import { hasTile, sharpLevel } from "../openseadragon.js";

/** The view is tested on a grid of this many points a side, shifted each frame to avoid bias. */
const GRID = 24;
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** Measures, on any viewer, the share of the view that is not yet at the resolution it needs. */
export class BlurMeter {
  /** From 0 to 1, as last drawn. */
  share = 0;
  #viewer;
  #seconds = 0;
  #since = performance.now();
  #frame = 0;

  /** @param {any} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    viewer.addHandler("update-viewport", this.#measure);
  }

  /** The time integral of `share`, in viewport-seconds. */
  get seconds() {
    return this.#seconds + (this.share * (performance.now() - this.#since)) / 1000;
  }

  reset() {
    this.#seconds = 0;
    this.#since = performance.now();
  }

  stop() {
    this.#viewer.removeHandler("update-viewport", this.#measure);
    this.#record(0);
  }

  #measure = () => {
    const { world } = this.#viewer;
    const phase = (++this.#frame * GOLDEN) % 1;
    let share = 0;
    for (let index = 0; index < world.getItemCount(); index++) {
      const image = world.getItemAt(index);
      if (image.getOpacity() > 0) share = Math.max(share, blurredShare(image, phase));
    }
    this.#record(share);
  };

  /** @param {number} share */
  #record(share) {
    this.#seconds = this.seconds;
    this.#since = performance.now();
    this.share = share;
  }
}

/**
 * @param {any} image
 * @param {number} phase From 0 to 1: where in each cell of the grid its point lies.
 */
function blurredShare(image, phase) {
  const { source, viewport } = image;
  const bounds = viewport.getBoundsWithMargins(true);
  const corners = [bounds.getTopLeft(), bounds.getTopRight(), bounds.getBottomLeft()];
  const [origin, ...ends] = corners.map((corner) => image.viewportToImageCoordinates(corner, true));
  const [across, down] = ends.map((end) => end.minus(origin).divide(GRID));
  const { x: width, y: height } = source.dimensions;
  const level = sharpLevel(image);
  const tileWidth = source.getTileWidth(level) / source.getLevelScale(level);
  const tileHeight = source.getTileHeight(level) / source.getLevelScale(level);
  let blurred = 0;
  for (let point = 0; point < GRID * GRID; point++) {
    const [i, j] = [(point % GRID) + phase, Math.floor(point / GRID) + phase];
    const x = origin.x + i * across.x + j * down.x;
    const y = origin.y + i * across.y + j * down.y;
    if (!(x >= 0 && y >= 0 && x < width && y < height)) continue;
    const column = Math.floor((image.getFlip() ? width - x : x) / tileWidth);
    if (!hasTile(image, level, column, Math.floor(y / tileHeight))) blurred += 1;
  }
  return blurred / (GRID * GRID);
}
