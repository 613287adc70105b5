// The bar and the captions that show while two slides are side by side.

import { find, setText } from "../dom.js";
import { splitName } from "../shell/api.js";
import { showName } from "../shell/names.js";
import { magnificationLabel, zoomRatio } from "../viewer/scale.js";
import { keepInStep } from "./in-step.js";
import { pickSpots } from "./line-up.js";

/** @import { Stage } from "../viewer/stage.js" */

const HINTS = {
  free: "The list, the toolbar and the keys act on the outlined side.",
  inStep: "Both slides move together, at the same scale.",
  noScale: "Both slides move together. One has no scale, so each keeps its own zoom.",
  firstSpot: "Pick a spot on either slide: click it, or centre it and press Enter.",
  secondSpot: "Now pick the same spot on the other slide.",
};

/** Fires "change" when the slides are put in step or set free. */
export class SideBySide extends EventTarget {
  /** It takes effect once both slides are open. */
  isInStep = false;
  #stage;
  /** @type {(() => void) | null} */
  #release = null;
  /** @type {(() => void) | null} */
  #stopPicking = null;

  /**
   * @param {Stage} stage
   * @param {(side: number) => void} closeSide
   */
  constructor(stage, closeSide) {
    super();
    this.#stage = stage;
    stage.addEventListener("slide", () => {
      if (stage.panes.length < 2) this.#endPicking();
      this.#update();
    });
    stage.addEventListener("view", () => this.#drawMagnifications());
    find("#in-step").onclick = () => this.setInStep(!this.isInStep);
    find("#line-up").onclick = () => (this.#stopPicking ? this.setInStep(false) : this.#lineUp());
    find("#other-side").onclick = () => stage.paneOn(1 - stage.activeSide).viewer.canvas.focus();
    find("#second-message").onpointerdown = () => stage.activate(1);
    find("#message").onpointerdown = () => stage.activate(0);
    find("#panes").addEventListener("click", (event) => {
      const button = /** @type {Element} */ (event.target).closest(".caption button");
      if (button) closeSide(stage.paneOn(0).element.contains(button) ? 0 : 1);
    });
    document.addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && this.#stopPicking) this.setInStep(false);
    });
  }

  /** @param {boolean} isInStep */
  setInStep(isInStep) {
    this.isInStep = isInStep;
    this.#endPicking();
    this.#update();
    this.dispatchEvent(new Event("change"));
  }

  #lineUp() {
    const stage = this.#stage;
    this.setInStep(false);
    this.#stopPicking = pickSpots(stage.panes, {
      onFirst(remaining) {
        setText("#split-hint", HINTS.secondSpot);
        remaining.viewer.canvas.focus();
      },
      onDone: () => this.setInStep(true),
    });
    this.#update();
    setText("#split-hint", HINTS.firstSpot);
    stage.pane.viewer.canvas.focus();
  }

  #endPicking() {
    this.#stopPicking?.();
    this.#stopPicking = null;
  }

  #update() {
    const { panes, isSplit, pane: active } = this.#stage;
    const [left, right] = panes.map(({ slide }) => slide);
    if (this.isInStep && right) {
      this.#release ??= keepInStep(active, panes[1 - panes.indexOf(active)]);
    } else {
      this.#release?.();
      this.#release = null;
    }
    find("#split-bar").hidden = !isSplit;
    find("#toggle-split").ariaPressed = `${isSplit}`;
    find("#toggle-split").disabled = !isSplit && !left;
    find("#in-step").ariaPressed = `${this.isInStep}`;
    find("#line-up").ariaPressed = `${this.#stopPicking !== null}`;
    find("#in-step").disabled = find("#line-up").disabled = !right;
    const hasScales = left && right && zoomRatio(left, right);
    const hint = this.#release ? HINTS[hasScales ? "inStep" : "noScale"] : HINTS.free;
    if (!this.#stopPicking) setText("#split-hint", hint);
    this.#drawCaptions();
  }

  #drawCaptions() {
    const stage = this.#stage;
    for (const side of stage.isSplit ? [0, 1] : [0]) {
      const { element, slide } = stage.paneOn(side);
      const isActive = stage.isSplit && side === stage.activeSide;
      for (const part of [element, find(side ? "#second-message" : "#message")]) {
        part.classList.toggle("active", isActive);
      }
      const caption = find(".caption", element);
      caption.hidden = !stage.isSplit;
      caption.title = slide?.name ?? "";
      showName(find(".long-name", caption), splitName(caption.title).file);
    }
  }

  #drawMagnifications() {
    if (!this.#stage.isSplit) return;
    for (const pane of this.#stage.panes) {
      const label = pane.slide && magnificationLabel(pane.slide, pane.view("target").zoom);
      find(".caption .note", pane.element).textContent = label;
    }
  }
}
