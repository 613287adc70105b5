import { isDrawn, pyramidOf, viewOf } from "../../plugin/viewer/geometry.js";
import { knownTile } from "../../plugin/viewer/internals.js";

/** Points a side at which the view is tested. They move each frame, so the integral is unbiased. */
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
      if (isDrawn(image)) share = Math.max(share, blurredShare(image, phase));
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
  const view = viewOf(image, true);
  const pyramid = pyramidOf(image);
  const level = pyramid.levelAt(view.zoom);
  const [tileWidth, tileHeight] = pyramid.tileSpan(level);
  const angle = ((view.rotation ?? 0) * Math.PI) / 180;
  const [cos, sin] = [Math.cos(angle) / view.zoom, Math.sin(angle) / view.zoom];
  let blurred = 0;
  for (let point = 0; point < GRID * GRID; point++) {
    const right = (((point % GRID) + phase) / GRID - 0.5) * view.width;
    const down = ((Math.floor(point / GRID) + phase) / GRID - 0.5) * view.height;
    const x = view.x + right * cos + down * sin;
    const y = view.y - right * sin + down * cos;
    if (x < 0 || y < 0 || x >= pyramid.width || y >= pyramid.height) continue;
    const place = { level, x: Math.floor(x / tileWidth), y: Math.floor(y / tileHeight) };
    if (!knownTile(image, place)?.loaded) blurred += 1;
  }
  return blurred / (GRID * GRID);
}
