/** What a download is, and how one is made through a tile source's own loader. */

import { stopImageOf } from "../viewer/internals.js";
import { loaderOf } from "../viewer/source-hooks.js";

/**
 * @typedef {object} Download
 * @property {() => void} promote Ask that it be served before prefetches.
 * @property {(forGood: boolean) => void} cancel It still ends in an outcome, maybe the tile.
 * @property {boolean} [isUrgent]
 * @property {boolean} [isCancelled]
 *
 * @typedef {object} Arrival
 * @property {"arrived"} kind
 * @property {import("./store.js").Payload} payload
 * @property {number} [bytes] Unknown for an <img>.
 * @property {number} [serviceMs] How long the service took to get the tile, if it says.
 *
 * @typedef {object} Failure
 * @property {"failed"} kind
 * @property {number} status The HTTP status, or 0 when the loader cannot tell.
 * @property {string} message
 * @property {number} [retryAfterMs]
 * @property {unknown} [request]
 *
 * @typedef {Arrival | Failure | {kind: "cancelled" | "lost"}} Outcome A download is lost with its socket.
 */

/** Aborting closes an HTTP/1.1 connection, which costs more than finishing a prompt reply. */
const ABORT_AFTER_MS = 1000;

/**
 * Download a tile through its source's own loader, as the viewer would have.
 *
 * @param {ReturnType<typeof import("../viewer/requests.js").requestOf>} request
 * @param {(outcome: Outcome) => void} settle Called once, and never before this returns.
 * @returns {Download}
 */
export function loadFromSource(request, settle) {
  const startedAt = performance.now();
  const { source, timeout } = request;
  const loader = loaderOf(source);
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
    stopImageOf(job);
  };
  const timers = [setTimeout(() => abort(failure(`No reply within ${timeout} ms.`)), timeout)];
  const job = {
    ...request,
    tries: 1,
    userData: /** @type {any} */ ({}),
    /** @type {(data: any, request: any, typeOrError?: string) => void} */
    finish(data, request, typeOrError) {
      if (data == null || data === false) return end(failure(typeOrError, request));
      const bytes = data.size ?? request?.response?.byteLength;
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
