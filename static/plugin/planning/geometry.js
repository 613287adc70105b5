/** Where tiles fall on the screen. */

/** @import { Pyramid, View } from "./types.js" */

/**
 * A tile, with the centre and half-size of its bounding box on the screen.
 * @typedef {object} PlacedTile
 * @property {number} level
 * @property {number} x
 * @property {number} y
 * @property {number} screenX
 * @property {number} screenY
 * @property {number} halfWidth
 * @property {number} halfHeight
 */

/** @param {View} view */
function axes({ rotation = 0, flip = false }) {
  const radians = (rotation * Math.PI) / 180;
  return { cos: Math.cos(radians), sin: Math.sin(radians), mirror: flip ? -1 : 1 };
}

/**
 * Where another view's centre lies on this view's screen.
 * @param {View} view
 * @param {View} other
 */
export function screenOffset(view, other) {
  const { cos, sin, mirror } = axes(view);
  const x = (other.x - view.x) * view.zoom;
  const y = (other.y - view.y) * view.zoom;
  return { dx: mirror * (cos * x - sin * y), dy: sin * x + cos * y };
}

/**
 * The view after its centre has moved by screen pixels.
 * @param {View} view
 * @param {number} dx
 * @param {number} dy
 * @returns {View}
 */
export function shifted(view, dx, dy) {
  const { cos, sin, mirror } = axes(view);
  return {
    ...view,
    x: view.x + (cos * mirror * dx + sin * dy) / view.zoom,
    y: view.y + (cos * dy - sin * mirror * dx) / view.zoom,
  };
}

/**
 * The view a share of the way to another. Zooming about a point keeps that point still, because
 * the centre and the size of what is shown move in step.
 * @param {View} from
 * @param {View} to
 * @param {number} share
 * @returns {View}
 */
export function between(from, to, share) {
  const zoom = from.zoom * (to.zoom / from.zoom) ** share;
  const growth = from.zoom / to.zoom - 1;
  const along = Math.abs(growth) < 1e-6 ? share : (from.zoom / zoom - 1) / growth;
  return { ...to, zoom, x: from.x + (to.x - from.x) * along, y: from.y + (to.y - from.y) * along };
}

/**
 * The longer side of a tile on the screen.
 * @param {Pyramid} pyramid
 * @param {View} view
 */
export function tileSizePx(pyramid, view) {
  return Math.max(...pyramid.tileSpan(pyramid.levelAt(view.zoom))) * view.zoom;
}

/**
 * The tiles that a view shows, or would if it were wider by a margin on every side.
 * @param {Pyramid} pyramid
 * @param {View} view
 * @param {number} [marginPx]
 * @returns {PlacedTile[]}
 */
export function tilesInView(pyramid, view, marginPx = 0) {
  const level = pyramid.levelAt(view.zoom);
  const [spanX, spanY] = pyramid.tileSpan(level);
  const { cos, sin, mirror } = axes(view);
  const [absCos, absSin] = [Math.abs(cos), Math.abs(sin)];
  const halfWidth = ((absCos * spanX + absSin * spanY) * view.zoom) / 2;
  const halfHeight = ((absSin * spanX + absCos * spanY) * view.zoom) / 2;
  const screenReachX = view.width / 2 + marginPx;
  const screenReachY = view.height / 2 + marginPx;
  const imageReachX = (absCos * screenReachX + absSin * screenReachY) / view.zoom;
  const imageReachY = (absSin * screenReachX + absCos * screenReachY) / view.zoom;
  const left = Math.floor(Math.max(view.x - imageReachX, 0) / spanX);
  const top = Math.floor(Math.max(view.y - imageReachY, 0) / spanY);
  const right = Math.min(view.x + imageReachX, pyramid.width) / spanX;
  const bottom = Math.min(view.y + imageReachY, pyramid.height) / spanY;

  const tiles = [];
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const offsetX = ((x + 0.5) * spanX - view.x) * view.zoom;
      const offsetY = ((y + 0.5) * spanY - view.y) * view.zoom;
      const screenX = mirror * (cos * offsetX - sin * offsetY);
      const screenY = sin * offsetX + cos * offsetY;
      if (
        Math.abs(screenX) < screenReachX + halfWidth &&
        Math.abs(screenY) < screenReachY + halfHeight
      ) {
        tiles.push({ level, x, y, screenX, screenY, halfWidth, halfHeight });
      }
    }
  }
  return tiles;
}

/**
 * The share of a tile that is on screen once the view has moved by (dx, dy).
 * @param {PlacedTile} tile
 * @param {View} view
 */
export function shareShown(tile, view, dx = 0, dy = 0) {
  const across = view.width / 2 + tile.halfWidth - Math.abs(tile.screenX - dx);
  const down = view.height / 2 + tile.halfHeight - Math.abs(tile.screenY - dy);
  if (across <= 0 || down <= 0) return 0;
  return Math.min(across / (2 * tile.halfWidth), 1) * Math.min(down / (2 * tile.halfHeight), 1);
}

/**
 * A number that names a tile, for pyramids of up to 2^23 tiles a side. Up to 4,096 tiles a side it
 * fits in 30 bits, and a Map finds such keys much faster.
 * @param {number} level
 * @param {number} x
 * @param {number} y
 */
export function keyAt(level, x, y) {
  const low = level | ((x & 4095) << 6) | ((y & 4095) << 18);
  return (x | y) < 4096 ? low : low + 2 ** 30 * ((x >> 12) + 2048 * (y >> 12));
}

/** @param {import("./types.js").Place} tile */
export function tileKey({ level, x, y }) {
  return keyAt(level, x, y);
}
