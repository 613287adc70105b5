/** The plug-in's one public module. types.d.ts describes all that it offers. */

import { Foreslide } from "./foreslide.js";

/**
 * Add Foreslide to an OpenSeadragon 5 or 6 viewer.
 *
 * @param {import("./types.js").OpenSeadragonViewer} viewer
 * @param {import("./types.js").Options} [options]
 * @returns {import("./types.js").Foreslide}
 */
export function attach(viewer, options = {}) {
  return /** @type {any} */ (new Foreslide(viewer, options));
}
