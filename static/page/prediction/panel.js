import { BlurMeter } from "../../plugin/lab/blur-meter.js";
import { find } from "../dom.js";
import { count, megabytes } from "../numbers.js";
import { PredictionOverlay } from "./overlay.js";
import { SpeedChart } from "./speed-chart.js";
import { drawTileMap } from "./tile-map.js";

/**
 * @import { Events } from "../../plugin/index.js"
 * @import { Stage } from "../stage.js"
 */

const FIGURES_EVERY_MS = 200;
const PREDICTOR_STATES = { connected: "Live", disconnected: "Not connected", off: "Off" };

/** Shows what the plug-in is doing. While closed, it costs nothing. */
export class PredictionPanel {
  #stage;
  #overlay = new PredictionOverlay();
  #chart = new SpeedChart();
  /** @type {BlurMeter | null} */
  #blur = null;
  #timer = 0;

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    find("#predict").onchange = () => this.#configure();
    stage.addEventListener("slide", () => this.restart());
    stage.addEventListener("prediction", (event) => {
      if (find("#prediction").hidden) return;
      const { sample, prediction } = /** @type {Events["prediction"]} */ (event).detail;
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
    const { hitRate, downloadedBytes, unusedBytes } = stats;
    const texts = {
      "#predictor-state": PREDICTOR_STATES[stats.predictor],
      "#hit-rate": hitRate === null ? "–" : `${Math.floor(100 * hitRate)}%`,
      "#prefetched": count(stats.prefetched),
      "#blur": `${this.#blur.seconds.toFixed(1)} s`,
      "#traffic": `${megabytes(downloadedBytes)} fetched, ${megabytes(unusedBytes)} of it not yet shown.`,
    };
    for (const [id, text] of Object.entries(texts)) {
      if (find(id).textContent !== text) find(id).textContent = text;
    }
    drawTileMap(this.#stage);
  }
}
