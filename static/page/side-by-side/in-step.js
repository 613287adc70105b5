// Makes two panes move together, so that the tissue that is lined up now stays lined up.

import { zoomRatio } from "../viewer/scale.js";

/**
 * @import * as OSD from "openseadragon"
 * @import { Pane } from "../viewer/pane.js"
 */

/**
 * Give one pane the magnification of another, where both slides have a scale.
 *
 * @param {Pane} leader
 * @param {Pane} follower
 */
export function matchMagnification(leader, follower) {
  const ratio = leader.slide && follower.slide && zoomRatio(leader.slide, follower.slide);
  if (!ratio) return;
  const { viewport } = follower.viewer;
  const factor = (ratio * leader.view("target").zoom) / follower.view("target").zoom;
  viewport.zoomBy(factor, undefined, true);
}

/**
 * End a pane's animation at once, where it was heading.
 *
 * @param {Pane} pane
 */
export function settle({ viewer: { viewport } }) {
  const centre = viewport.getCenter();
  viewport.zoomTo(viewport.getZoom(), undefined, true);
  viewport.setRotation(viewport.getRotation(), true);
  viewport.panTo(centre, true);
}

/**
 * @param {Pane} leader Keeps its magnification. After that, either pane leads.
 * @param {Pane} follower
 * @returns {() => void} Sets them free.
 */
export function keepInStep(leader, follower) {
  [leader, follower].forEach(settle);
  matchMagnification(leader, follower);
  let isRepeating = false;
  const stops = [
    [leader, follower],
    [follower, leader],
  ].flatMap(([from, to]) =>
    Object.entries(repeaters(from, to)).map(([name, repeat]) => {
      const viewer = /** @type {any} */ (from.viewer);
      /** @param {any} event */
      const handler = (event) => {
        if (isRepeating || !from.slide || !to.slide) return;
        isRepeating = true;
        repeat(event);
        isRepeating = false;
      };
      viewer.addHandler(name, handler);
      return () => viewer.removeHandler(name, handler);
    }),
  );
  return () => stops.forEach((stop) => stop());
}

/**
 * Give, for each of a viewer's events, the same move in the other viewer's coordinates. Repeating
 * the calls, and not each frame's view, tells the plug-in where both are heading.
 *
 * @param {Pane} from
 * @param {Pane} to
 * @returns {Record<string, (event: any) => void>}
 */
function repeaters(from, to) {
  const [source, { viewport }] = [from.viewer.viewport, to.viewer];
  const [start, toStart] = [source, viewport].map((each) => ({
    centre: each.getCenter(),
    degrees: each.getRotation(),
    widthPx: each.getZoom() * each.getContainerSize().x,
  }));
  const isMirrored = source.getFlip() !== viewport.getFlip();
  const growth = toStart.widthPx / start.widthPx;
  /** @param {OSD.Point} point */
  const matching = (point) => {
    const seen = point.minus(start.centre).rotate(start.degrees);
    if (isMirrored) seen.x = -seen.x;
    return seen.rotate(-toStart.degrees).divide(growth).plus(toStart.centre);
  };
  return {
    pan: ({ center, immediately }) => viewport.panTo(matching(center), immediately),
    zoom({ zoom, refPoint, immediately }) {
      const widths = source.getContainerSize().x / viewport.getContainerSize().x;
      viewport.zoomTo(zoom * growth * widths, refPoint && matching(refPoint), immediately);
    },
    rotate({ degrees, immediately }) {
      const turn = (degrees - start.degrees) * (isMirrored ? -1 : 1);
      viewport.setRotation(toStart.degrees + turn, immediately);
    },
    flip: ({ flipped }) => viewport.setFlip(flipped !== isMirrored),
  };
}
