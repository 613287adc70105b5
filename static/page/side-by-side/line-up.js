// Lines two slides up: a person picks the same spot on each, and the second is moved to match.

import { create } from "../dom.js";
import { matchMagnification, settle } from "./in-step.js";

/** @import { Pane, Point } from "../viewer/pane.js" */

/**
 * A click or tap picks the spot under it, and Enter the middle of the view. The slides can be
 * moved meanwhile.
 *
 * @param {Pane[]} panes
 * @param {object} handlers
 * @param {(remaining: Pane) => void} handlers.onFirst
 * @param {(leader: Pane) => void} handlers.onDone
 * @returns {() => void} Ends the picking. Call it after `onDone` too.
 */
export function pickSpots(panes, { onFirst, onDone }) {
  /** @type {{ pane: Pane, spot: Point } | null} */
  let first = null;
  const marker = Object.assign(create("div"), { className: "spot" });
  const placeMarker = () => {
    if (!first) return;
    const { x, y } = first.pane.toScreen(first.spot);
    marker.style.translate = `${x}px ${y}px`;
  };

  /** @type {(pane: Pane, spot: Point) => void} */
  const pick = (pane, spot) => {
    if (first && first.pane !== pane) {
      bringTogether(first, { pane, spot });
      return onDone(first.pane);
    }
    first = { pane, spot };
    pane.element.append(marker);
    placeMarker();
    onFirst(panes[1 - panes.indexOf(pane)]);
  };

  const stops = panes.map((pane) => {
    const { viewer, element } = pane;
    /** @param {any} event */
    const onClick = ({ quick, originalEvent: { clientX, clientY } }) => {
      const { left, top } = element.getBoundingClientRect();
      if (quick) pick(pane, pane.toSlide({ x: clientX - left, y: clientY - top }));
    };
    /** @param {KeyboardEvent} event */
    const onKey = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      pick(pane, pane.view("target"));
    };
    element.classList.add("picking");
    viewer.addHandler("canvas-click", onClick);
    viewer.addHandler("update-viewport", placeMarker);
    viewer.canvas.addEventListener("keydown", onKey);
    return () => {
      element.classList.remove("picking");
      viewer.removeHandler("canvas-click", onClick);
      viewer.removeHandler("update-viewport", placeMarker);
      viewer.canvas.removeEventListener("keydown", onKey);
    };
  });
  return () => {
    marker.remove();
    for (const stop of stops) stop();
  };
}

/**
 * @param {{ pane: Pane, spot: Point }} first
 * @param {{ pane: Pane, spot: Point }} second
 */
function bringTogether(first, second) {
  [first.pane, second.pane].forEach(settle);
  matchMagnification(first.pane, second.pane);
  const { viewport } = second.pane.viewer;
  const [wanted, now] = [first, second].map(({ pane, spot }) => pane.toScreen(spot));
  const step = now.minus(wanted);
  if (viewport.getFlip()) step.x = -step.x;
  viewport.panBy(viewport.deltaPointsFromPixels(step), true);
}
