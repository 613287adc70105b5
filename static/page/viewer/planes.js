// The toolbar's control for the focal planes of a z-stack.

import { find, setText } from "../dom.js";
import { rounded } from "../numbers.js";

/** @import { Stage } from "./stage.js" */

/** @param {Stage} stage */
export function setUpPlanes(stage) {
  find("#plane-up").onclick = () => stage.showPlane(stage.pane, stage.pane.plane + 1);
  find("#plane-down").onclick = () => stage.showPlane(stage.pane, stage.pane.plane - 1);

  stage.addEventListener("slide", () => {
    const { slide, pane } = stage;
    find("#planes").hidden = !slide || slide.planes < 2;
    if (!slide) return;
    const spacing = slide.plane_spacing_microns;
    setText("#plane", `${pane.plane + 1} / ${slide.planes}`);
    find("#plane").title = `Focal plane${spacing ? `; ${rounded(spacing, 3)} µm apart` : ""}`;
  });
}
