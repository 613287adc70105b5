// Helpers for the tools' interface: icons, buttons, and saving a file.

import { create, setAttributes } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";

/** Paths in a box of 20 by 20. */
export const ICONS = {
  tools: "m3 17 1-4L13.5 3.5a1.4 1.4 0 0 1 2 0l1 1a1.4 1.4 0 0 1 0 2L7 16zM12 5l3 3",
  length: "M2.5 13.5l11-11 4 4-11 11zM5.5 10.5 7 12M8 8l2 2M10.5 5.5 12 7",
  area: "M3 7l7-4 7 4-2 10H5zM6 9.5l4-3.5M6.5 13.5l7-6M10.5 14.5l3-2.5",
  point: "M10 4.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M10 9.5v1M9.5 10h1",
  rectangle: "M3 5h14v10H3z",
  polygon: "M3 8l6-5 8 3-4 4 2 7-10-2z",
  seen: "M2 10s3-5.5 8-5.5S18 10 18 10s-3 5.5-8 5.5S2 10 2 10M10 7.7a2.3 2.3 0 1 0 0 4.6 2.3 2.3 0 0 0 0-4.6",
  snapshot: "M2.5 6.5H6l1.3-2h5.4l1.3 2h3.5V16h-15zM10 8.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6",
  list: "M3 3.5h14v10H9L5.5 17v-3.5H3zM6.5 7h7M6.5 10h4",
  undo: "M7 4 3.5 7.5 7 11M3.5 7.5H12a4.2 4.2 0 0 1 0 8.5H8",
  redo: "m13 4 3.5 3.5L13 11M16.5 7.5H8A4.2 4.2 0 0 0 8 16h4",
};

/**
 * @param {keyof typeof ICONS} icon
 * @param {string} name
 * @param {string} keys Shown after the name in its tooltip.
 * @param {(event: MouseEvent) => void} action
 */
export function iconButton(icon, name, keys, action) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  setAttributes(svg, { class: "icon", viewBox: "0 0 20 20" });
  path.setAttribute("d", ICONS[icon]);
  svg.append(path);
  const button = create("button", svg);
  setAttributes(button, { "aria-label": name, title: `${name} (${keys})` });
  button.onclick = action;
  return button;
}

/**
 * @param {string} name
 * @param {(event: MouseEvent) => void} action
 */
export function textButton(name, action) {
  return Object.assign(create("button", name), { className: "outlined", onclick: action });
}

/**
 * @param {string} className
 * @param {...(string | Node)} children
 */
export function box(className, ...children) {
  return Object.assign(create("div", ...children), { className });
}

/**
 * Tell whether a button was pressed from the keyboard, which counts no clicks.
 *
 * @param {MouseEvent} event
 */
export function isFromKeys(event) {
  return event.detail === 0;
}

/**
 * Have the browser save a file that is named after a slide.
 *
 * @param {Blob} content
 * @param {{ name: string }} slide
 * @param {string} ending
 */
export function download(content, slide, ending) {
  const stem = slide.name.replace(/^.*\//, "").replace(/(\.ome)?\.\w+$/, "");
  const href = URL.createObjectURL(content);
  Object.assign(create("a"), { href, download: stem + ending }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
