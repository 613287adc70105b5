// The button and the bar that start, reset and end Compare.

import { find } from "../dom.js";
import { service } from "../shell/service.js";

/** @import { Stage } from "../viewer/stage.js" */

/** @param {Stage} stage */
export function setUpCompare(stage) {
  const button = find("#toggle-compare");
  /** @type {boolean | null} The mode that has been asked for and not yet entered. */
  let wanted = null;

  const draw = () => {
    button.ariaPressed = `${wanted ?? stage.isComparing}`;
    button.disabled = stage.isSplit || !(stage.slide || stage.isComparing);
  };

  // Each start throws the picture away, so it waits until the service is known to answer.
  /** @param {boolean} isComparing */
  const start = async (isComparing) => {
    const isWaiting = wanted !== null;
    wanted = isComparing;
    draw();
    if (isWaiting) return;
    await service.whenAnswering();
    if (!stage.isSplit && (wanted || stage.isComparing)) stage.compare(wanted);
    wanted = null;
    draw();
  };

  const restart = () => start(wanted ?? true);
  button.onclick = () => start(!(wanted ?? stage.isComparing));
  find("#compare-reset").onclick = find("#compare-link").onchange = restart;
  // The stock viewer never asks again for a tile that has failed.
  service.addEventListener("back", () => stage.isComparing && wanted === null && restart());
  stage.addEventListener("slide", draw);
}
