/** The tiles that need no forecast: on screen, on the way to the target, and all round it. */

import { between, gapPx, shareShown, tileKey, tileSizePx, tilesInView } from "./geometry.js";

/** @import { PlannedTile, Pyramid, Situation, View } from "./types.js" */

/** OpenSeadragon's springs close all but 1/e of the way to their target in this time. */
export const SPRING_MS = 185;

/** Each tier has a band of worth, one wide, to itself. Guesses lie below 1. */
const TIER_FLOOR = { visible: 2, path: 1 };

/** Stops on what is left of the way once a tile asked for now arrives, and the stay at each. */
const STOPS = [
  { left: 1, stay: 0.2 },
  { left: 0.5, stay: 0.2 },
  { left: 0.2, stay: 0.2 },
  { left: 0, stay: 0.39 },
];

/**
 * The tiles that will be shown between the time they could arrive and the springs' rest, by how
 * much of them is seen for how long. One that will have left the screen by then is not among them.
 * @param {Pyramid} pyramid
 * @param {Situation} situation
 * @returns {Map<number, PlannedTile>}
 */
export function neededTiles(pyramid, { current, target, link }) {
  const leftOnArrival = Math.exp(-link.roundTripMs / SPRING_MS);
  /** @type {Map<number, PlannedTile>} */
  const needed = new Map();
  for (const { left, stay } of STOPS) {
    const view = between(current, target, 1 - left * leftOnArrival);
    for (const tile of tilesInView(pyramid, view)) {
      const { level, x, y } = tile;
      const planned = needed.get(tileKey(tile)) ?? { level, x, y, tier: "path", worth: 0 };
      planned.worth += stay * shareShown(tile, view);
      needed.set(tileKey(tile), planned);
    }
  }
  for (const tile of tilesInView(pyramid, current)) {
    const planned = needed.get(tileKey(tile));
    if (planned) planned.tier = "visible";
  }
  for (const planned of needed.values()) {
    planned.worth += planned.tier === "visible" ? TIER_FLOOR.visible : TIER_FLOOR.path;
  }
  return needed;
}

/**
 * The tiles within a margin of a view, the nearest worth most.
 * @param {Pyramid} pyramid
 * @param {View} view
 * @param {number} marginTiles
 * @returns {PlannedTile[]}
 */
export function ringTiles(pyramid, view, marginTiles) {
  const sizePx = tileSizePx(pyramid, view);
  return tilesInView(pyramid, view, marginTiles * sizePx).map((tile) => ({
    level: tile.level,
    x: tile.x,
    y: tile.y,
    tier: "ring",
    worth: 0.5 / (1 + gapPx(tile, view) / sizePx),
  }));
}

/**
 * One list, best first, in which a tile appears once, at its highest worth.
 * @param {Map<number, PlannedTile>} needed Is added to.
 * @param {PlannedTile[]} guesses
 */
export function ranked(needed, guesses) {
  for (const guess of guesses) {
    const known = needed.get(tileKey(guess));
    if (!known || known.worth < guess.worth) needed.set(tileKey(guess), guess);
  }
  return [...needed.values()].sort((a, b) => b.worth - a.worth);
}
