// Passes a person's lasting choices to the plug-in: whether to predict, and how much to fetch ahead.

import { find } from "../dom.js";
import { preferences } from "../shell/preferences.js";
import { service } from "../shell/service.js";

/** @import { Stage } from "../viewer/stage.js" */

const LABEL_BYTES = 8;

/** @param {Stage} stage */
export function setUpPredictionSettings(stage) {
  let applied = "";
  const apply = () => {
    const { predictions, budget, person } = preferences.chosen;
    const { status } = service;
    const isRecorded = predictions && status?.recording;
    // One label for all of this browser's sessions, so that they count as one person's.
    if (isRecorded && !person) return preferences.choose({ person: randomLabel() });
    const options = {
      // No sample is sent before the page can say whether it will be recorded.
      predictions: predictions && status !== null,
      budget,
      person: (isRecorded && person) || undefined,
    };
    if (applied === JSON.stringify(options)) return;
    applied = JSON.stringify(options);
    stage.configure(options);
    find("#predict").checked = predictions;
    find("#budget").value = stage.foreslide.stats().budget;
  };
  preferences.addEventListener("change", apply);
  service.addEventListener("status", apply);
  apply();

  find("#predict").onchange = () => preferences.choose({ predictions: find("#predict").checked });
  find("#budget").onchange = () =>
    preferences.choose({ budget: /** @type {any} */ (find("#budget").value) });
}

/** `crypto.randomUUID` exists only in secure contexts. */
function randomLabel() {
  const bytes = crypto.getRandomValues(new Uint8Array(LABEL_BYTES));
  return `browser-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
