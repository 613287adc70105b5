import { splitName } from "./api.js";
import { find } from "../dom.js";
import { toast } from "./notices.js";
import { count, rounded } from "../numbers.js";

/** @import { Slide } from "./api.js" */

/** @param {Slide | null} slide */
export function showHeading(slide) {
  find("#slide-name").textContent = slide ? splitName(slide.name).file : "Foreslide";
  find("#slide-name").title = slide?.name ?? "";
  document.title = slide ? `${slide.name} – Foreslide` : "Foreslide";
  find("#slide-facts").textContent = slide ? facts(slide) : "";
  find("#synthetic").hidden = !slide?.synthetic;
  find("#missing-tiles").hidden = true;
  find("#copy-link").disabled = find("#toggle-compare").disabled = !slide;
}

export async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    toast("Link copied. It opens this slide at this view.");
  } catch {
    // Only secure contexts have a clipboard.
    toast("Copy the address bar: it opens this slide at this view.");
  }
}

export function setUpFullScreen() {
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
function facts({ name, width, height, microns_per_pixel: microns, magnification }) {
  return [
    splitName(name).folder,
    `${count(width)} × ${count(height)} px`,
    microns && `${rounded(microns, 3)} µm/px`,
    magnification && `${rounded(magnification, 3)}× objective`,
  ]
    .filter(Boolean)
    .join(" · ");
}
