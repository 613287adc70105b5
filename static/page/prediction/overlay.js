import { debounced, find, fromTemplate, pathThrough, setAttributes } from "../dom.js";

/** @import { Prediction, Sample } from "../../plugin/index.js" */

const STALE_MS = 700;
const ARROWHEAD_PX = 10;
const ARROWHEAD_RADIANS = 0.5;

/** Draws the predicted path over the slide, with a ring for its spread at each horizon. */
export class PredictionOverlay {
  #svg = fromTemplate("overlay");
  #hideWhenStale = debounced(() => this.hide(), STALE_MS);

  /**
   * @param {HTMLElement} pane
   * @param {Sample} sample
   * @param {Prediction} prediction
   */
  draw(pane, { x, y }, { horizons }) {
    if (this.#svg.parentNode !== pane) pane.append(this.#svg);
    const points = horizons.map(({ dx, dy }) => [x + dx, y + dy]);
    const rings = horizons.map(({ r90 }, i) => {
      const ring = document.createElementNS(this.#svg.namespaceURI, "circle");
      setAttributes(ring, { cx: points[i][0], cy: points[i][1], r: r90, opacity: 0.7 ** i });
      return ring;
    });
    find(".spread", this.#svg).replaceChildren(...rings);
    const arrow = pathThrough([[x, y], ...points]) + arrowhead([x, y], points[points.length - 1]);
    for (const line of [".halo", ".vector"]) find(line, this.#svg).setAttribute("d", arrow);
    this.#hideWhenStale();
  }

  hide() {
    this.#svg.remove();
  }
}

/**
 * @param {number[]} from
 * @param {number[]} tip
 */
function arrowhead([fromX, fromY], [x, y]) {
  const size = Math.min(ARROWHEAD_PX, Math.hypot(x - fromX, y - fromY) / 2);
  const back = Math.atan2(fromY - y, fromX - x);
  /** @param {number} angle */
  const barb = (angle) => [x + size * Math.cos(angle), y + size * Math.sin(angle)];
  return pathThrough([barb(back - ARROWHEAD_RADIANS), [x, y], barb(back + ARROWHEAD_RADIANS)]);
}
