// The page's header: the active slide's name, size and scale, and the link and full-screen buttons.

import { find } from "../dom.js";
import { count, rounded } from "../numbers.js";
import { pixelSize } from "../viewer/scale.js";
import { splitName } from "./api.js";
import { copy } from "./clipboard.js";
import { showName } from "./names.js";
import { toast } from "./notices.js";

/**
 * @import { Slide } from "./api.js"
 * @import { Stage } from "../viewer/stage.js"
 */

/**
 * @param {Stage} stage
 * @param {() => string} currentLink
 */
export function setUpHeader(stage, currentLink) {
  stage.addEventListener("slide", () => {
    const { slide } = stage;
    showName(find("#slide-name"), slide ? splitName(slide.name).file : "Foreslide");
    find("#slide-name").title = slide?.name ?? "";
    document.title = slide ? `${slide.name} – Foreslide` : "Foreslide";
    find("#slide-facts").textContent = slide ? facts(slide) : "";
    find("#synthetic").hidden = !stage.panes.some((pane) => pane.slide?.synthetic);
    find("#copy-link").disabled = !slide;
  });
  find("#copy-link").onclick = async () => {
    const copied = await copy(currentLink());
    toast(
      `${copied ? "Link copied. It" : "Copy the address bar: it"} opens this slide at this view.`,
    );
  };
  setUpFullScreen();
}

function setUpFullScreen() {
  const button = find("#full-screen");
  button.hidden = !document.fullscreenEnabled;
  button.onclick = () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen();
  document.addEventListener("fullscreenchange", () => {
    button.ariaPressed = `${document.fullscreenElement !== null}`;
  });
}

/** @param {Slide} slide */
function facts(slide) {
  const { name, width, height, magnification } = slide;
  return [
    splitName(name).folder,
    `${count(width)} × ${count(height)} px`,
    pixelSize(slide),
    magnification && `${rounded(magnification, 3)}× objective`,
  ]
    .filter(Boolean)
    .join(" · ");
}
