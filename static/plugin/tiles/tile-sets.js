/**
 * Groups tile entries by image. A set can exist before its image is opened and after it is closed,
 * which is how an overview or a focal plane that was fetched ahead is found again.
 */

import { keyAt, tileKey } from "../planning/geometry.js";
import { addressOf } from "../service/addresses.js";
import { urlOfTile } from "../viewer/requests.js";
import { Entry } from "./store.js";

/**
 * @import { Place, TilePlanner } from "../planning/types.js"
 * @import { TileAddress } from "../service/addresses.js"
 * @import { Layer } from "../viewer/layer.js"
 */

/** The tiles of one image that are wanted, in flight or stored. */
export class TileSet {
  /** @type {Map<number, Entry>} By `tileKey`. */
  entries = new Map();
  /** @type {Layer | null} Null while no viewer shows the image. */
  layer = null;
  /** @type {TilePlanner | null} The one that planned for it last, which is told tiles' sizes. */
  planner = null;
  /** @type {import("./downloads.js").Failure | null} The reply that said that the slide changed. */
  outdatedBy = null;
  /** True from when a viewer opens the image until its first tile arrives. */
  isOpening = false;
  /** How many layers and lists hold it. */
  users = 0;

  /**
   * @param {any} source OpenSeadragon's TileSource.
   * @param {any} viewer The viewer whose options say how to download.
   * @param {TileAddress | null} address One tile's, if the image is the service's own.
   */
  constructor(source, viewer, address) {
    this.source = source;
    this.viewer = viewer;
    this.address = address;
    /** The finest level that is one tile. It lies under everything, so there is never a hole. */
    this.baseLevel = source.getClosestLevel();
  }

  /** @param {Place} place */
  entryAt(place) {
    const key = tileKey(place);
    let entry = this.entries.get(key);
    if (!entry) this.entries.set(key, (entry = new Entry(this, place)));
    return entry;
  }

  /**
   * Give a planned tile's entry, or null when the source has no such tile.
   *
   * @param {Place} place
   */
  plannedEntry(place) {
    const entry = this.entries.get(tileKey(place));
    if (entry) return entry;
    return this.source.tileExists(place.level, place.x, place.y) ? this.entryAt(place) : null;
  }

  /** @param {Entry} entry */
  forget(entry) {
    const key = tileKey(entry);
    if (this.entries.get(key) === entry) this.entries.delete(key);
  }

  /** @type {import("../planning/types.js").TileStates} */
  stateOf(level, x, y) {
    const state = this.entries.get(keyAt(level, x, y))?.state;
    if (state === "loading") return "coming";
    if (state === "stored" || state === "failed") return "held";
    return this.layer?.viewerIsDoneWith({ level, x, y }) ? "held" : "missing";
  }
}

/** Finds the set of a tile source, and frees sets that nothing uses. */
export class TileSets {
  /** @type {Map<TileSet, unknown>} Each with the key by which it is found again. */
  #keys = new Map();
  #service;
  #demand;
  #scheduler;

  /**
   * @param {import("../service/connection.js").Service | null} service
   * @param {import("./demand.js").Demand} demand
   * @param {import("./scheduler.js").Scheduler} scheduler
   */
  constructor(service, demand, scheduler) {
    this.#service = service;
    this.#demand = demand;
    this.#scheduler = scheduler;
  }

  /**
   * Give a source's set, which must later be released.
   *
   * @param {any} source
   * @param {any} viewer
   * @param {(set: TileSet) => boolean} suits
   */
  take(source, viewer, suits = () => true) {
    const url = urlOfTile(source, { level: source.getClosestLevel(), x: 0, y: 0 });
    const address = this.#service && addressOf(this.#service, url);
    // Only a versioned address of the service's is sure to name the same pixels for two sources.
    const key = address?.isVersioned ? address.path : source;
    const found = [...this.#keys].find(
      ([set, its]) => its === key && !set.outdatedBy && suits(set),
    );
    const set = found?.[0] ?? new TileSet(source, viewer, address);
    if (!set.layer) Object.assign(set, { source, viewer });
    this.#keys.set(set, key);
    set.users += 1;
    this.#scheduler.addSet(set);
    return set;
  }

  /**
   * Like `take`, for a layer. A set has at most one.
   *
   * @param {any} source
   * @param {any} viewer
   */
  takeToShow(source, viewer) {
    const set = this.take(source, viewer, ({ layer }) => !layer);
    set.isOpening = true;
    return set;
  }

  /**
   * The service's versioned tiles stay until the store evicts them. Any others go at once.
   *
   * @param {TileSet} released
   */
  release(released) {
    released.users -= 1;
    if (released.users > 0) return;
    this.#demand.unplan(released);
    this.#scheduler.dropSet(released);
    for (const set of this.#keys.keys()) {
      const isWorthKeeping = set.address?.isVersioned && !set.outdatedBy && set.entries.size > 0;
      if (set.users > 0 || isWorthKeeping) continue;
      this.discard(set);
      this.#keys.delete(set);
    }
  }

  /**
   * Throw away a set's tiles, those in flight too.
   *
   * @param {TileSet} set
   */
  discard(set) {
    this.#scheduler.cancelDownloads(set);
    this.#demand.discard(set);
  }

  clear() {
    for (const set of this.#keys.keys()) this.discard(set);
    this.#keys.clear();
  }
}
