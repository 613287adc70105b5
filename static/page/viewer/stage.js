import { attach } from "../../plugin/index.js";
import { Comparison } from "../compare/comparison.js";
import { mostDetailedPlace } from "../compare/detail.js";
import { Pane } from "./pane.js";

/**
 * @import { Slide } from "../shell/api.js"
 * @import { View } from "../shell/address.js"
 */

/** Zoomed out, every tile is already here and the two sides would look alike. */
const LEAST_COMPARE_ZOOM = 0.2;
const COMPARE_ZOOM = 0.5;

/**
 * The viewer with its plug-in and, in compare mode, the stock viewer beside it.
 *
 * Switching mode replaces them, so others listen here. Events: "slide" (one opened or closed),
 * "view", "tile-failure", and the plug-in's "prediction" and "status".
 */
export class Stage extends EventTarget {
  /** @type {Slide | null} */
  slide = null;
  /** @type {string | null} The tile URLs' `channels` value; null for the automatic settings. */
  channels = null;
  /** @type {Comparison | null} */
  #comparison = null;

  constructor() {
    super();
    this.pane = new Pane({ navigator: true });
    this.foreslide = this.#attach(this.pane);
  }

  get comparing() {
    return this.#comparison !== null;
  }

  /**
   * @param {Slide} slide
   * @param {View | null} view
   * @param {string | null} channels
   */
  async open(slide, view, channels) {
    this.slide = null;
    this.channels = channels;
    await Promise.all(this.#panes().map((pane) => pane.open(slide, channels)));
    this.slide = slide;
    this.pane.jumpTo(view);
    this.#comparison?.reset();
    this.#emit("slide");
    this.#emit("view");
  }

  close() {
    this.slide = null;
    for (const pane of this.#panes()) pane.close();
    this.#emit("slide");
  }

  /** @param {string | null} channels */
  async showChannels(channels) {
    this.channels = channels;
    await Promise.all(this.#panes().map((pane) => pane.showChannels(channels)));
  }

  /** Both viewers start afresh, so that neither has tiles that the other lacks. */
  async toggleComparison() {
    const { slide } = this;
    if (!slide) return;
    let view = this.pane.view("target");
    if (!this.#comparison && view.zoom < LEAST_COMPARE_ZOOM) {
      const { x, y } = mostDetailedPlace(this.pane);
      view = { ...view, x, y, zoom: COMPARE_ZOOM };
    }
    this.pane.destroy();
    this.#comparison?.destroy();
    this.#comparison = this.#comparison ? null : new Comparison();
    this.pane = new Pane({ navigator: true });
    this.foreslide = this.#attach(this.pane);
    await this.open(slide, view, this.channels);
  }

  #panes() {
    return this.#comparison ? [this.#comparison.stock, this.pane] : [this.pane];
  }

  /** @param {Pane} pane */
  #attach(pane) {
    const WebSocket = this.#comparison?.pairWith(pane);
    const foreslide = attach(pane.viewer, { service: "./", WebSocket });
    foreslide.addEventListener("prediction", ({ detail }) => this.#emit("prediction", detail));
    foreslide.addEventListener("status", () => this.#emit("status"));
    for (const name of /** @type {const} */ (["viewport-change", "flip"])) {
      pane.viewer.addHandler(name, () => this.slide && this.#emit("view"));
    }
    pane.viewer.addHandler("tile-load-failed", ({ tiledImage }) => {
      if (pane.viewer.world.getIndexOfItem(tiledImage) >= 0) this.#emit("tile-failure");
    });
    return foreslide;
  }

  /**
   * @param {string} name
   * @param {unknown} [detail]
   */
  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
