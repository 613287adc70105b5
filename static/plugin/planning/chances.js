/** From a distribution over the view's moves to what each tile outside the view is worth. */

import { shareShown } from "./geometry.js";

/** @import { PlacedTile } from "./geometry.js" */
/** @import { Move, View } from "./types.js" */

/**
 * One direction of a move.
 * @typedef {object} Ray
 * @property {number} x A unit vector on the screen.
 * @property {number} y
 * @property {number} weight Its chance, over the chance of having got this far.
 * @property {number} medianPx The median length.
 * @property {number} steepness Of the log-logistic law of its length.
 * @property {number} donePx How much of that length the view has already covered.
 */

/** Directions, in standard deviations, and the normal distribution's mass around each. */
const FAN = [-2.4, -1.6, -0.8, 0, 0.8, 1.6, 2.4];
const FAN_MASS = [0.023, 0.092, 0.23, 0.31, 0.23, 0.092, 0.023];
/** Past this spread the fan would leave gaps, and a move is spread round the circle instead. */
const WIDEST_FAN = 0.7;
const CIRCLE = Array.from({ length: 12 }, (_, step) => (step * Math.PI) / 6);
/** The log-logistic law nearest to a lognormal one has this steepness, divided by the stretch. */
const LOGISTIC_FIT = 1.7;

/** @param {number} spread */
function directions(spread) {
  if (spread <= WIDEST_FAN) {
    return FAN.map((deviations, i) => ({ turn: deviations * spread, mass: FAN_MASS[i] }));
  }
  const densities = CIRCLE.map((turn) => Math.exp(Math.cos(turn) / spread ** 2));
  const total = densities.reduce((sum, density) => sum + density);
  return CIRCLE.map((turn, i) => ({ turn, mass: densities[i] / total }));
}

/**
 * @param {Move} move
 * @param {{dx: number, dy: number}} done How far the view has moved since the move was forecast.
 * @returns {Ray[]}
 */
export function raysOf(move, done) {
  const heading = Math.atan2(move.dy, move.dx);
  const medianPx = Math.hypot(move.dx, move.dy);
  if (medianPx === 0) return [];
  return directions(move.spread).map(({ turn, mass }) => {
    const x = Math.cos(heading + turn);
    const y = Math.sin(heading + turn);
    const donePx = Math.max(done.dx * x + done.dy * y, 0);
    const steepness = LOGISTIC_FIT / move.stretch;
    const weight = move.chance * mass * (1 + (donePx / medianPx) ** steepness);
    return { x, y, weight, medianPx, steepness, donePx };
  });
}

/**
 * How far the view goes along a ray before it touches a tile; Infinity if it never does.
 * @param {PlacedTile} tile
 * @param {View} view
 * @param {Ray} ray
 */
function distanceToTouch(tile, view, ray) {
  const reachX = view.width / 2 + tile.halfWidth;
  const reachY = view.height / 2 + tile.halfHeight;
  const x1 = (tile.screenX - reachX) / ray.x;
  const x2 = (tile.screenX + reachX) / ray.x;
  const y1 = (tile.screenY - reachY) / ray.y;
  const y2 = (tile.screenY + reachY) / ray.y;
  const enters = Math.max(Math.min(x1, x2), Math.min(y1, y2), 0);
  const leaves = Math.min(Math.max(x1, x2), Math.max(y1, y2));
  return enters < leaves ? enters : Infinity;
}

/**
 * The chance that a ray goes on for a further distance, given how far it has come.
 * @param {Ray} ray
 * @param {number} distancePx
 */
function chanceOfReaching({ weight, medianPx, steepness, donePx }, distancePx) {
  return weight / (1 + Math.exp(steepness * Math.log((donePx + distancePx) / medianPx)));
}

/**
 * The blur that fetching a tile now is expected to save, over the chance that it is fetched in
 * vain. A tile that is merely grazed saves little, and so does one that can still be fetched later.
 * @param {PlacedTile} tile
 * @param {View} view
 * @param {Ray[]} rays
 * @param {{leadPx: number, latePx: number, sureness: number}} pace `leadPx` is the distance
 *   beyond which a tile can wait; `latePx` is how far the view moves on while a late one loads.
 */
export function gainPerWaste(tile, view, rays, { leadPx, latePx, sureness }) {
  // A ray that leads away from the tile's side of the view is dismissed at little cost.
  const sideX = Math.abs(tile.screenX) > view.width / 2 + tile.halfWidth ? tile.screenX : 0;
  const sideY = Math.abs(tile.screenY) > view.height / 2 + tile.halfHeight ? tile.screenY : 0;
  let unneeded = 1;
  let gain = 0;
  for (const ray of rays) {
    if (ray.x * sideX < 0 || ray.y * sideY < 0) continue;
    const distancePx = distanceToTouch(tile, view, ray);
    if (distancePx === Infinity) continue;
    const chance = chanceOfReaching(ray, distancePx);
    const seenAtPx = distancePx + latePx;
    const seen = shareShown(tile, view, ray.x * seenAtPx, ray.y * seenAtPx);
    unneeded -= chance * sureness;
    gain += chance * seen * Math.exp(-distancePx / leadPx);
  }
  return gain / Math.max(unneeded, 1 - sureness);
}
