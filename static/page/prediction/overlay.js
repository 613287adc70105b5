// Draws the cursor's predicted path over the slide.

import { debounced, find, fromTemplate, pathThrough, setAttributes } from "../dom.js";

/** @import { Prediction, Sample } from "../../plugin/index.js" */

const STALE_MS = 700;
const ARROWHEAD_PX = 10;
const ARROWHEAD_RADIANS = 0.5;

/** An arrow for the path, and a ring for its spread at each horizon. */
export class PredictionOverlay {
  #svg = fromTemplate("overlay");
  #hideWhenStale = debounced(() => this.hide(), STALE_MS);

  /**
   * @param {HTMLElement} canvas The viewer's.
   * @param {Sample} sample
   * @param {Prediction} prediction
   */
  draw(canvas, { x, y }, { horizons }) {
    if (this.#svg.parentNode !== canvas) canvas.append(this.#svg);
    const points = horizons.map(({ dx, dy }) => [x + dx, y + dy]);
    const rings = horizons.map(({ r90 }, i) => {
      const ring = document.createElementNS(this.#svg.namespaceURI, "circle");
      setAttributes(ring, { cx: points[i][0], cy: points[i][1], r: r90 });
      return ring;
    });
    find(".spread", this.#svg).replaceChildren(...rings);
    const path = [[x, y], ...points];
    const arrow = pathThrough(path) + arrowhead(path);
    for (const line of [".halo", ".vector"]) find(line, this.#svg).setAttribute("d", arrow);
    this.#hideWhenStale();
  }

  hide() {
    this.#svg.remove();
  }
}

/** @param {number[][]} path */
function arrowhead(path) {
  const [x, y] = path[path.length - 1];
  const from = path.findLast((point) => Math.hypot(point[0] - x, point[1] - y) > ARROWHEAD_PX);
  if (!from) return "";
  const back = Math.atan2(from[1] - y, from[0] - x);
  /** @param {number} angle */
  const barb = (angle) => [x + ARROWHEAD_PX * Math.cos(angle), y + ARROWHEAD_PX * Math.sin(angle)];
  return pathThrough([barb(back - ARROWHEAD_RADIANS), [x, y], barb(back + ARROWHEAD_RADIANS)]);
}
