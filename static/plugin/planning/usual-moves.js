/** The moves that the planner expects when it has no forecast from the service. */

/** @import { History } from "./history.js" */
/** @import { Move } from "./types.js" */

const PAN_PX = 400;
const ANY_DIRECTION = 3;
const ZOOM_FACTOR = 2.5;

/**
 * A pan in any direction, one that goes on as the last did, and zooms for someone who has zoomed.
 * @param {History} history
 * @returns {Move[]}
 */
export function usualMoves({ heading, zoomedAt }) {
  const pan = { dx: PAN_PX, dy: 0, spread: ANY_DIRECTION, stretch: 0.6, zoom: 1 };
  const onward = { ...pan, dx: heading.dx * PAN_PX, dy: heading.dy * PAN_PX, spread: 0.4 };
  const pans = [
    { ...pan, chance: 0.7 },
    { ...onward, chance: 0.3 },
  ];
  if (zoomedAt === -Infinity) return pans;
  const zoom = { chance: 0.25, dx: 0, dy: 0, spread: 0, stretch: 0.5 };
  return [
    ...pans,
    { ...zoom, zoom: ZOOM_FACTOR, about: "cursor" },
    { ...zoom, zoom: 1 / ZOOM_FACTOR, about: "cursor" },
  ];
}
