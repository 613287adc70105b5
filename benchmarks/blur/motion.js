/** What a script puts on screen, frame by frame, by a model of OpenSeadragon's springs. */

import { SPRING_MS } from "../../static/plugin/planning/certain.js";
import { between } from "../../static/plugin/planning/geometry.js";

/** @import { View } from "../../static/plugin/planning/types.js" */

/**
 * An event's time, action and cursor, and then the target's centre and zoom.
 * @typedef {[number, string, number, number, number, number, number]} ScriptEvent
 */

/**
 * @typedef {object} Script
 * @property {ScriptEvent[]} events
 * @property {number[]} viewer Width and height in CSS pixels.
 * @property {number[]} slide Width and height in image pixels.
 * @property {"canvas" | "navigator"} surface
 * @property {number} navigatorPx
 * @property {number} endMs
 */

export const FRAME_MS = 1000 / 60;

/** @param {Script} script */
export function framesOf({ events, viewer: [width, height], endMs }) {
  /** @type {(event: ScriptEvent) => View} */
  const targetAfter = ([, , , , x, y, zoom]) => ({ x, y, zoom, width, height });
  const frames = [];
  let target = targetAfter(events[0]);
  let current = target;
  for (let now = 0, next = 0; now <= endMs; now += FRAME_MS) {
    current = between(current, target, 1 - Math.exp(-FRAME_MS / SPRING_MS));
    if (Math.abs(current.zoom / target.zoom - 1) < 1e-3) current.zoom = target.zoom;
    while (events[next]?.[0] <= now) target = targetAfter(events[next++]);
    frames.push({ now, current, target });
  }
  return frames;
}

/**
 * @param {{current: View}[]} frames
 * @param {number} ms
 */
export function viewAt(frames, ms) {
  return frames[Math.min(Math.max(Math.round(ms / FRAME_MS), 0), frames.length - 1)].current;
}
