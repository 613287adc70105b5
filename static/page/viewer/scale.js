// What a slide's pixel size means on screen: its magnification and its scale bar.

import { rounded } from "../numbers.js";

/** @import { Slide } from "../shell/api.js" */

const OBJECTIVES = [2, 5, 10, 20, 40];
const PERCENTAGES = [10, 25, 50, 100, 200];
/** Scanners give about 10 µm a pixel over their objective's power: 0.5 at 20×, 0.25 at 40×. */
const MICRONS_AT_1X = 10;
const SCALE_BAR_MOST_PX = 130;

/**
 * Give the toolbar's steps, their unit, and the value at which a slide pixel fills a CSS pixel.
 *
 * @param {Slide} slide
 */
export function magnificationScale({ magnification, microns_per_pixel: microns }) {
  const power = magnification ?? (microns && MICRONS_AT_1X / microns);
  return power
    ? { steps: OBJECTIVES, unit: "×", atFullSize: power }
    : { steps: PERCENTAGES, unit: "%", atFullSize: 100 };
}

/**
 * @param {Slide} slide
 * @param {number} zoom
 */
export function magnificationLabel(slide, zoom) {
  const { unit, atFullSize } = magnificationScale(slide);
  return `${rounded(zoom * atFullSize, 2)}${unit}`;
}

/**
 * Give the zoom of `other` over that of `slide` at which the same tissue is as large on both.
 *
 * @param {Slide} slide
 * @param {Slide} other
 * @returns {number | null} Null if either has no scale.
 */
export function zoomRatio(slide, other) {
  const [microns, otherMicrons] = [slide, other].map(
    (one) => one.microns_per_pixel ?? (one.magnification && MICRONS_AT_1X / one.magnification),
  );
  return microns && otherMicrons ? otherMicrons / microns : null;
}

/**
 * Pixels that are not square are drawn in their true shape, so the bar holds at any rotation.
 *
 * @param {Slide} slide
 * @param {number} zoom
 */
export function scaleBar({ microns_per_pixel: microns }, zoom) {
  const perScreenPixel = (microns ?? 1) / zoom;
  const most = SCALE_BAR_MOST_PX * perScreenPixel;
  const decade = 10 ** Math.floor(Math.log10(most));
  const length = rounded(decade * ([5, 2].find((step) => step * decade <= most) ?? 1), 1);
  const metric = length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
  return { label: microns ? metric : `${length} px`, widthPx: length / perScreenPixel };
}

/** @param {Slide} slide */
export function pixelSize({ microns_per_pixel: across, microns_per_pixel_y: down }) {
  if (!across) return null;
  const sizes = new Set([across, down ?? across].map((microns) => rounded(microns, 3)));
  return `${[...sizes].join(" × ")} µm/px`;
}
