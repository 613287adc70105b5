import { BlurMeter } from "../lab/blur-meter.js";
import { SimulatedLink } from "../lab/simulated-link.js";
import { find } from "../dom.js";
import { megabytes } from "../numbers.js";
import { Pane } from "../viewer/pane.js";
import { shareOneHand } from "./same-hand.js";

const SCORE_EVERY_MS = 100;

/** One side's simulated link, and its score. */
class Side {
  #score;
  #blur;
  #bytesAtReset = 0;

  /**
   * @param {Pane} pane
   * @param {string} title
   */
  constructor(pane, title) {
    this.link = new SimulatedLink(chosenLink());
    this.link.throttle(pane.viewer);
    this.#blur = new BlurMeter(pane.viewer);
    this.#score = find(".score", pane.element);
    this.#score.hidden = false;
    find("h2", this.#score).textContent = title;
    this.draw();
  }

  reset() {
    this.#blur.reset();
    this.#bytesAtReset = this.link.bytes;
    this.draw();
  }

  draw() {
    const fetched = megabytes(this.link.bytes - this.#bytesAtReset);
    find(".seconds", this.#score).textContent = `${this.#blur.seconds.toFixed(1)} s`;
    find(".bytes", this.#score).textContent = `${fetched} fetched`;
    find(".share", this.#score).style.scale = `${this.#blur.share} 1`;
  }

  stop() {
    this.#blur.stop();
  }
}

/** Compare mode: a stock viewer, a slow link for each side, and their scores. */
export class Comparison {
  /** @type {Side[]} */
  #sides = [];
  #timer = window.setInterval(() => this.#sides.forEach((side) => side.draw()), SCORE_EVERY_MS);

  constructor() {
    find("#compare-bar").hidden = false;
    find("#compare-reset").onclick = () => this.reset();
    find("#compare-link").onchange = () => {
      for (const { link } of this.#sides) Object.assign(link, chosenLink());
      this.reset();
    };
    this.stock = new Pane({ navigator: false });
  }

  /**
   * @param {Pane} pane The one that gets the plug-in.
   * @returns The class that puts the plug-in's sockets on that side's link.
   */
  pairWith(pane) {
    this.#sides = [new Side(this.stock, "Stock OpenSeadragon"), new Side(pane, "Foreslide")];
    shareOneHand(pane, this.stock);
    return this.#sides[1].link.WebSocket;
  }

  reset() {
    for (const side of this.#sides) side.reset();
  }

  destroy() {
    clearInterval(this.#timer);
    for (const side of this.#sides) side.stop();
    this.stock.destroy();
    find("#compare-bar").hidden = true;
  }
}

function chosenLink() {
  const [rttMs, mbitPerSecond] = find("#compare-link").value.split(",").map(Number);
  return { rttMs, mbitPerSecond };
}
