/** Checks the arguments of `attach` and `configure`, and fills in their defaults. */

/** @import { Budget, Options } from "./types.js" */

const DEFAULT_MEMORY_MB = 128;
const BUDGETS = ["thrifty", "balanced", "generous"];

/** @param {any} viewer */
export function checkViewer(viewer) {
  if (!viewer?.world || !viewer.canvas || !viewer.drawer?.getType) {
    throw new TypeError("Foreslide needs a live viewer of OpenSeadragon 5 or 6.");
  }
}

/** @param {Options} options */
export function checkBudget({ budget }) {
  if (budget != null && !BUDGETS.includes(budget)) {
    throw new RangeError(
      `Foreslide's budget must be ${BUDGETS.join(", ")} or null, not ${budget}.`,
    );
  }
}

/** @param {any} sources */
export function checkTileSources(sources) {
  if (!Array.isArray(sources) || !sources.every((one) => one?.getTileUrl && one.dimensions?.x)) {
    throw new TypeError("Foreslide needs a list of OpenSeadragon TileSources that are ready.");
  }
}

/** @returns {Budget} `thrifty` if the browser sends Save-Data. */
export function defaultBudget() {
  return /** @type {any} */ (navigator).connection?.saveData ? "thrifty" : "balanced";
}

/** @param {Options} options */
export function storeBytesOf({ memoryMb = DEFAULT_MEMORY_MB }) {
  if (!(memoryMb > 0 && Number.isFinite(memoryMb))) {
    throw new RangeError(`Foreslide's memoryMb must be a positive number, not ${memoryMb}.`);
  }
  return memoryMb * 2 ** 20;
}

/**
 * @param {Options} options
 * @param {import("./stopwatch.js").Stopwatch} stopwatch
 * @returns {import("./service/connection.js").Service | null}
 */
export function serviceOf({ service, token, WebSocket = window.WebSocket }, stopwatch) {
  if (service == null) return null;
  const url = new URL(service, document.baseURI);
  if (!/^https?:$/.test(url.protocol)) {
    throw new TypeError(`Foreslide's service must be an http: or https: URL, not "${service}".`);
  }
  return { url: new URL(url.pathname.replace(/\/?$/, "/"), url), token, WebSocket, stopwatch };
}
