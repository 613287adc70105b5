// The prediction panel's chart of the cursor's speed.

import { find, pathThrough } from "../dom.js";
import { count } from "../numbers.js";

/**
 * @import { Prediction, Sample } from "../../plugin/index.js"
 * @typedef {Record<"t0" | "d1" | "d2" | "mu1" | "mu2" | "sigma1" | "sigma2", number>} Stroke
 */

const PAST_MS = 1500;
const FUTURE_MS = 500;
const CURVE_STEP_MS = 10;
/** Over less, whole-pixel positions make the speed mostly noise. */
const SHORTEST_INTERVAL_MS = 25;
const SPEED_STEP = 500;
// The plot's part of the SVG's viewBox.
const WIDTH = 272;
const TOP = 20;
const BOTTOM = 114;

/** The cursor's recent speed, and the delta-lognormal stroke that the filter has fitted to it. */
export class SpeedChart {
  /** @type {number[][]} Time, and pixels per second. */
  #speeds = [];
  /** @type {number[] | null} Time, x and y. */
  #last = null;
  /** @type {Stroke | null} Kept after the stroke has ended, so that it can be looked at. */
  #stroke = null;

  /**
   * @param {Sample} sample
   * @param {Prediction} prediction
   */
  draw({ t: now, x, y, path }, { stroke }) {
    const start = now - PAST_MS;
    // A new plug-in starts a new clock.
    if (this.#last && (this.#last[0] > now || this.#last[0] < start)) {
      this.#speeds = [];
      this.#last = this.#stroke = null;
    }
    // A sample's own position dates from the last pointer event, so it is used only at rest.
    for (const point of path.length ? path : [[now, x, y]]) this.#add(point);
    this.#speeds = this.#speeds.filter(([t]) => t >= start);
    this.#stroke = stroke ?? this.#stroke;

    const fitted = this.#stroke ? strokeCurve(this.#stroke, start, now + FUTURE_MS) : [];
    const fastest = Math.max(1, ...[...this.#speeds, ...fitted].map(([, speed]) => speed));
    const top = SPEED_STEP * Math.ceil(fastest / SPEED_STEP);
    /** @param {number[]} point */
    const plot = ([t, speed]) => [
      (WIDTH * (t - start)) / (PAST_MS + FUTURE_MS),
      BOTTOM - ((BOTTOM - TOP) * speed) / top,
    ];
    const speeds = this.#speeds;
    const area = speeds.length
      ? [[speeds[0][0], 0], ...speeds, [speeds[speeds.length - 1][0], 0]]
      : [];
    find("#speed-observed").setAttribute("d", pathThrough(area.map(plot)));
    find("#speed-fitted").setAttribute("d", pathThrough(fitted.map(plot)));
    find("#speed-top").textContent = `${count(top)} px/s`;
  }

  /** @param {number[]} point */
  #add(point) {
    if (this.#last) {
      const [ms, dx, dy] = this.#last.map((before, i) => point[i] - before);
      if (ms < SHORTEST_INTERVAL_MS) return;
      this.#speeds.push([point[0] - ms / 2, (1000 * Math.hypot(dx, dy)) / ms]);
    }
    this.#last = point;
  }
}

/**
 * @param {Stroke} stroke
 * @param {number} startMs
 * @param {number} endMs
 */
export function strokeCurve({ t0, d1, d2, mu1, mu2, sigma1, sigma2 }, startMs, endMs) {
  const curve = [];
  for (let t = Math.max(t0, startMs); t <= endMs; t += CURVE_STEP_MS) {
    const age = (t - t0) / 1000;
    const speed = d1 * lognormal(age, mu1, sigma1) - d2 * lognormal(age, mu2, sigma2);
    curve.push([t, Math.abs(speed)]);
  }
  return curve;
}

/**
 * @param {number} seconds
 * @param {number} mu
 * @param {number} sigma
 */
function lognormal(seconds, mu, sigma) {
  if (seconds <= 0) return 0;
  const z = (Math.log(seconds) - mu) / sigma;
  return Math.exp((-z * z) / 2) / (seconds * sigma * Math.sqrt(2 * Math.PI));
}
