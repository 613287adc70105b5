/**
 * @typedef {object} Download
 * @property {() => void} promote Ask that it be served before prefetches.
 * @property {(forGood: boolean) => void} cancel It still ends in an outcome, maybe the tile.
 * @property {boolean} [isUrgent]
 * @property {boolean} [isCancelled]
 *
 * @typedef {{kind: "arrived", payload: import("./store.js").Payload, bytes: number}} Arrival
 * @typedef {object} Failure
 * @property {"failed"} kind
 * @property {number} status The HTTP status, or 0 when the loader cannot tell.
 * @property {string} message
 * @property {number} [retryAfterMs]
 * @property {unknown} [request]
 *
 * @typedef {Arrival | Failure | {kind: "cancelled"}} Outcome
 */

/** Stands in for a size that is not known, as with an <img>. */
export const USUAL_TILE_BYTES = 20_000;

/** Aborting closes an HTTP/1.1 connection, which costs more than finishing a prompt reply. */
const ABORT_AFTER_MS = 1000;

/**
 * Download a tile through its source's own loader, as the viewer would have.
 *
 * @param {import("../viewer/layer.js").Layer} layer
 * @param {any} tile OpenSeadragon's Tile.
 * @param {(outcome: Outcome) => void} settle Called once, and never before this returns.
 * @returns {Download}
 */
export function loadFromSource({ image, loader }, tile, settle) {
  const startedAt = performance.now();
  const { timeout } = image.viewer.imageLoader;
  let isOver = false;
  /** @param {Outcome} outcome */
  const end = (outcome) => {
    if (isOver) return;
    isOver = true;
    timers.forEach(clearTimeout);
    queueMicrotask(() => settle(outcome));
  };
  /** @param {Outcome} outcome */
  const abort = (outcome) => {
    if (isOver) return;
    end(outcome);
    loader.abort(job);
    // OpenSeadragon 5 stops listening to its image, but leaves it loading.
    if (job.userData.image instanceof HTMLImageElement) job.userData.image.src = "";
  };
  const timers = [setTimeout(() => abort(failure(`No reply within ${timeout} ms.`)), timeout)];
  const job = {
    src: tile.getUrl(),
    tile,
    source: image.source,
    postData: tile.postData,
    loadWithAjax: tile.loadWithAjax,
    ajaxHeaders: tile.loadWithAjax ? tile.ajaxHeaders : null,
    crossOriginPolicy: image.crossOriginPolicy,
    ajaxWithCredentials: image.ajaxWithCredentials,
    timeout,
    tries: 1,
    userData: /** @type {any} */ ({}),
    /** @type {(data: any, request: any, typeOrError?: string) => void} */
    finish(data, request, typeOrError) {
      if (data == null || data === false) return end(failure(typeOrError, request));
      const bytes = data.size ?? request?.response?.byteLength ?? USUAL_TILE_BYTES;
      end({ kind: "arrived", payload: { data, request, dataType: typeOrError }, bytes });
    },
    /** @type {(message: string, request: any) => void} */
    fail: (message, request) => end(failure(message, request)),
    abort: () => abort(failure("The source aborted the download.")),
  };
  try {
    loader.start(job);
  } catch (error) {
    end(failure(String(error)));
  }
  return {
    promote() {},
    cancel(forGood) {
      if (forGood) return abort({ kind: "cancelled" });
      const wait = startedAt + ABORT_AFTER_MS - performance.now();
      timers.push(setTimeout(() => this.isCancelled && abort({ kind: "cancelled" }), wait));
    },
  };
}

/**
 * @param {string} [message]
 * @param {any} [request] An XMLHttpRequest or a Response, when the loader has one.
 * @returns {Failure}
 */
function failure(message = "The tile did not load.", request = null) {
  // Asking a cross-origin XMLHttpRequest for a header that it hides logs an error.
  const exposed = /^retry-after: *(.*)$/im.exec(request?.getAllResponseHeaders?.() ?? "")?.[1];
  const after = exposed ?? request?.headers?.get?.("Retry-After") ?? "";
  const retryAfterMs = Number(after) * 1000 || Math.max(Date.parse(after) - Date.now(), 0) || 0;
  return { kind: "failed", status: request?.status ?? 0, message, retryAfterMs, request };
}
