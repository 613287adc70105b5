/** The object that `attach` returns: the plug-in's public methods and events for one viewer. */

import { checkBudget, checkTileSources, checkViewer } from "./options.js";
import { Planner } from "./planning/planner.js";
import { Prefetcher } from "./prefetcher.js";
import { WatchedViewer } from "./viewer/watched-viewer.js";

/**
 * @import { Options, PredictionOptions, Stats } from "./types.js"
 * @import { CreatePlanner } from "./viewer/image-planner.js"
 */

/** @type {WeakSet<object>} */
const attachedViewers = new WeakSet();

export class Foreslide extends EventTarget {
  #viewer;
  #prefetcher;
  #watched;
  #isAttached = true;

  /**
   * @param {any} viewer
   * @param {Options} options
   * @param {CreatePlanner} createPlanner The blur benchmark puts its rival strategies in here.
   */
  constructor(viewer, options, createPlanner = (pyramid) => new Planner(pyramid)) {
    super();
    checkViewer(viewer);
    checkBudget(options);
    if (attachedViewers.has(viewer)) {
      throw new Error("Foreslide is already attached to this viewer. Call detach() first.");
    }
    const { shareWith } = options;
    if (shareWith != null && !(shareWith instanceof Foreslide && shareWith.#isAttached)) {
      throw new TypeError("Foreslide's shareWith must be a result of attach() that is attached.");
    }
    this.#viewer = viewer;
    /** @type {Prefetcher} */
    const prefetcher = shareWith ? shareWith.#prefetcher : new Prefetcher(options);
    this.#prefetcher = prefetcher;
    this.#watched = new WatchedViewer(viewer, prefetcher, createPlanner, {
      // Listeners run once our own work is done, so they may call anything, `detach` included.
      announce: (name, detail) =>
        queueMicrotask(() => this.dispatchEvent(new CustomEvent(name, { detail }))),
      onDestroy: () => this.detach(),
    });
    attachedViewers.add(viewer);
    prefetcher.join(this.#watched);
    this.configure(shareWith ? options : { ...options, predictions: options.predictions ?? true });
  }

  detach() {
    if (!this.#isAttached) return;
    this.#isAttached = false;
    attachedViewers.delete(this.#viewer);
    this.#watched.stop();
    this.#prefetcher.leave(this.#watched);
  }

  /** @param {PredictionOptions} options */
  configure(options) {
    checkBudget(options);
    if (this.#isAttached) this.#prefetcher.configure(options);
  }

  /** @param {any[]} tileSources */
  prefetchOverviews(tileSources) {
    checkTileSources(tileSources);
    if (this.#isAttached) this.#watched.upcoming.setOverviews(tileSources);
  }

  /** @param {any[]} tileSources */
  prefetchPlanes(tileSources) {
    checkTileSources(tileSources);
    if (this.#isAttached) this.#watched.upcoming.setPlanes(tileSources);
  }

  /** @returns {Stats} */
  stats() {
    return { ...this.#prefetcher.stats(), frames: this.#watched.frames };
  }

  prefetchedTiles() {
    return this.#watched.layers
      .flatMap(({ tiles }) => [...tiles.entries.values()])
      .filter(({ shown, requestedAs }) => !shown && !["visible", "backdrop"].includes(requestedAs))
      .filter(({ state }) => state === "loading" || state === "stored")
      .map(({ info, state }) => ({ ...info, ready: state === "stored" }));
  }
}
