import { BlurMeter } from "../../plugin/lab/blur-meter.js";
import { find, setText } from "../dom.js";
import { count, megabytes } from "../numbers.js";
import { PredictionOverlay } from "./overlay.js";
import { SpeedChart } from "./speed-chart.js";
import { drawTileMap } from "./tile-map.js";

/**
 * @import { Events } from "../../plugin/index.js"
 * @import { Stage } from "../stage.js"
 */

const FIGURES_EVERY_MS = 200;
const REST_MS = 400;
const PREDICTOR_STATES = { connected: "Live", disconnected: "Not connected", off: "Off" };

/** Shows what the plug-in is doing. While closed, it costs nothing. */
export class PredictionPanel {
  #stage;
  #overlay = new PredictionOverlay();
  #chart = new SpeedChart();
  /** @type {BlurMeter | null} */
  #blur = null;
  #timer = 0;
  #movedAt = -Infinity;

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    find("#predict").onchange = () => this.#configure();
    stage.addEventListener("slide", () => this.restart());
    stage.addEventListener("prediction", (event) => {
      if (find("#prediction").hidden) return;
      const { sample, prediction } = /** @type {Events["prediction"]} */ (event).detail;
      // Keys and wheels make samples too, of a cursor that is still or was never here.
      if (sample.path.length) this.#movedAt = performance.now();
      if (performance.now() - this.#movedAt > REST_MS) return;
      this.#overlay.draw(stage.pane.element, sample, prediction);
      this.#chart.draw(sample, prediction);
    });
  }

  /** Call when the panel is shown or hidden. */
  restart() {
    clearInterval(this.#timer);
    this.#blur?.stop();
    this.#blur = null;
    this.#overlay.hide();
    if (!find("#prediction").hidden) {
      this.#blur = new BlurMeter(this.#stage.pane.viewer);
      this.#timer = window.setInterval(() => this.#drawFigures(), FIGURES_EVERY_MS);
    }
    this.#configure();
  }

  #configure() {
    const stroke = !find("#prediction").hidden;
    this.#stage.foreslide.configure({ predictions: find("#predict").checked, stroke });
    this.#drawFigures();
  }

  #drawFigures() {
    if (!this.#blur || document.hidden) return;
    const stats = this.#stage.foreslide.stats();
    const { hitRate } = stats;
    setText("#predictor-state", PREDICTOR_STATES[stats.predictor]);
    setText("#hit-rate", hitRate === null ? "–" : `${Math.floor(100 * hitRate)}%`);
    setText("#prefetched", count(stats.prefetched));
    setText("#blur", `${this.#blur.seconds.toFixed(1)} s`);
    const [fetched, unused] = [stats.downloadedBytes, stats.unusedBytes].map(megabytes);
    setText("#traffic", `${fetched} fetched, ${unused} not yet shown.`);
    drawTileMap(this.#stage);
  }
}
