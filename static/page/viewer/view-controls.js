import { create, find } from "../dom.js";
import { rounded } from "../numbers.js";

/**
 * @import { Slide } from "../shell/api.js"
 * @import { Stage } from "./stage.js"
 */

const OBJECTIVES = [2, 5, 10, 20, 40];
const PERCENTAGES = [10, 25, 50, 100, 200];
/** Scanners give about 10 µm a pixel over their objective's power: 0.5 at 20×, 0.25 at 40×. */
const MICRONS_AT_1X = 10;
const ZOOM_STEP = 2;
const SCALE_BAR_MOST_PX = 130;

/**
 * The toolbar and the scale bar.
 *
 * @param {Stage} stage
 */
export function setUpViewControls(stage) {
  const target = () => stage.pane.view("target");
  const viewport = () => stage.pane.viewer.viewport;
  // A flip mirrors the rotated picture, so it reverses which way a turn looks.
  const handedness = () => (target().flip ? -1 : 1);
  /** @param {number} degrees Clockwise, as seen. */
  const turn = (degrees) =>
    viewport().setRotation(viewport().getRotation() + handedness() * degrees);

  find("#zoom-in").onclick = () => stage.pane.zoomTo(target().zoom * ZOOM_STEP);
  find("#zoom-out").onclick = () => stage.pane.zoomTo(target().zoom / ZOOM_STEP);
  find("#fit").onclick = () => stage.pane.fit();
  find("#rotate-left").onclick = () => turn(-90);
  find("#rotate-right").onclick = () => turn(90);
  find("#flip").onclick = () => viewport().toggleFlip();

  const angle = find("#rotation");
  const seenAngle = () => (360 + handedness() * Math.round(target().rotation)) % 360;
  angle.onchange = () => {
    if (Number.isFinite(angle.valueAsNumber)) turn((angle.valueAsNumber % 360) - seenAngle());
    angle.valueAsNumber = seenAngle();
  };

  /** @type {{ zoom: number, button: HTMLButtonElement }[]} */
  let presets = [];
  stage.addEventListener("slide", () => {
    find("#view-controls").hidden = !stage.slide;
    if (!stage.slide) return;
    const { steps, unit, atFullSize } = magnificationScale(stage.slide);
    presets = steps.map((step, index) => {
      const zoom = step / atFullSize;
      const button = create("button", `${step}${unit}`);
      button.title = `${zoom > 1.1 ? "Beyond the scan's resolution" : "Magnification"} (${index + 1})`;
      button.onclick = () => stage.pane.zoomTo(zoom);
      return { zoom, button };
    });
    find("#objectives").replaceChildren(...presets.map(({ button }) => button));
  });

  stage.addEventListener("view", () => {
    if (!stage.slide) return;
    const { unit, atFullSize } = magnificationScale(stage.slide);
    const { zoom, flip } = target();
    const [least, most] = stage.pane.zoomRange();
    find("#magnification").textContent = `${rounded(zoom * atFullSize, 2)}${unit}`;
    for (const preset of presets) {
      preset.button.ariaPressed = `${Math.abs(zoom / preset.zoom - 1) < 0.01}`;
      preset.button.disabled = preset.zoom < least || preset.zoom > most;
    }
    find("#flip").ariaPressed = `${flip}`;
    if (document.activeElement !== angle) angle.valueAsNumber = seenAngle();
    drawScaleBar(stage.slide, stage.pane.view("current").zoom);
  });
}

/** @param {Slide} slide */
function magnificationScale({ magnification, microns_per_pixel: microns }) {
  const power = magnification ?? (microns && MICRONS_AT_1X / microns);
  return power
    ? { steps: OBJECTIVES, unit: "×", atFullSize: power }
    : { steps: PERCENTAGES, unit: "%", atFullSize: 100 };
}

/**
 * @param {Slide} slide
 * @param {number} zoom
 */
function drawScaleBar({ microns_per_pixel: microns }, zoom) {
  const perScreenPixel = (microns ?? 1) / zoom;
  const most = SCALE_BAR_MOST_PX * perScreenPixel;
  const decade = 10 ** Math.floor(Math.log10(most));
  const length = rounded(decade * ([5, 2].find((step) => step * decade <= most) ?? 1), 1);
  const metric = length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
  const label = microns ? metric : `${length} px`;
  find("#scale-rule").style.width = `${length / perScreenPixel}px`;
  find("#scale-length").textContent = label;
  find("#scale-bar").ariaLabel = `Scale bar: ${label}`;
}
