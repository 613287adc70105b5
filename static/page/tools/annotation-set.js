// One slide's annotations and measurements, with undo, kept in step with the service.
//
// An edit shows at once and waits in `#unsaved` until the service has it. If someone else has
// changed the same annotation meanwhile, both versions are kept and the reader is told.

import { labelOf, newId } from "./features.js";

/**
 * @import { Feature } from "./features.js"
 *
 * @typedef {object} Item
 * @property {string} id
 * @property {Feature} feature
 * @property {boolean} [isMeasurement] It stays in this page, and is not saved.
 * @property {string | null} [author]
 * @property {string | null} [editor]
 * @property {string} [modified]
 *
 * @typedef {Omit<Item, "feature"> & { revision: number, feature: Feature | null }} Stored
 * @typedef {Map<string, Item | null>} Edit What each id is to become; null deletes it.
 * @typedef {(url: string, options?: any) => Promise<any>} Request
 */

const UNDO_STEPS = 100;
/** Lets a word be typed before it is sent. */
const SAVE_PAUSE_MS = 300;
/** A save that hangs must show as failed. The service itself waits 10 s for a locked store. */
const SAVE_TIMEOUT_MS = 15_000;
const MS_PER_CHANGE = 20;

/** Events: "change" (items), "state" (`loaded`, `writable`, `problem` or `unsaved`), "conflict". */
export class AnnotationSet extends EventTarget {
  /** @type {Map<string, Item>} */
  items = new Map();
  loaded = false;
  writable = false;
  /** Why the last exchange with the service failed, or "". */
  problem = "";

  #url;
  #fileUrl;
  #request;
  #storage;
  #storageKey;
  /** The slide's revision, up to which all changes are here. */
  #revision = 0;
  /** @type {Map<string, number>} Each annotation's revision, as last heard from the service. */
  #revisions = new Map();
  /** @type {Map<string, Feature | null>} */
  #unsaved = new Map();
  /** @type {Map<string, (Feature | null)[]>} Sent with no reply, so perhaps stored. */
  #unanswered = new Map();
  /** @type {Edit[]} */
  #undo = [];
  /** @type {Edit[]} */
  #redo = [];
  #lastGesture = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #saveTimer;
  /** @type {Promise<void> | null} */
  #exchange = null;

  /**
   * @param {{ url: string, key: string }} slide The URL of its annotations, and its lasting key.
   * @param {Request} request
   * @param {ReturnType<typeof import("../storage.js").optionalStorage>} storage Carries unsaved edits over a reload.
   */
  constructor({ url, key }, request, storage) {
    super();
    this.#url = `${url}?key=${key}`;
    this.#fileUrl = `${url}.geojson?key=${key}`;
    this.#request = request;
    this.#storage = storage;
    this.#storageKey = `foreslide.unsaved.1.${key}`;
    for (const { id, revision, feature } of JSON.parse(storage.getItem(this.#storageKey) ?? "[]")) {
      this.#revisions.set(id, revision);
      this.#unsaved.set(id, feature);
      if (feature) this.items.set(id, { id, feature });
    }
  }

  get unsaved() {
    return this.#unsaved.size;
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  get canRedo() {
    return this.#redo.length > 0;
  }

  /**
   * @param {string} id
   * @param {Item | null} item Null deletes it.
   * @param {string} [gesture] Successive edits that share one, such as keystrokes, are one undo.
   */
  edit(id, item, gesture = "") {
    const reversal = this.#apply(new Map([[id, item]]));
    if (!gesture || gesture !== this.#lastGesture) this.#remember(reversal);
    this.#lastGesture = gesture;
    this.#emit("change");
  }

  undo() {
    this.#move(this.#undo, this.#redo);
  }

  redo() {
    this.#move(this.#redo, this.#undo);
  }

  /**
   * @param {Blob} file
   * @returns {Promise<{ added: string[], already_here: number, copies: number }>}
   */
  async import(file) {
    await this.sync();
    const headers = { "Content-Type": "application/geo+json" };
    const options = { method: "POST", body: file, headers };
    const summary = await this.#request(this.#fileUrl, options);
    await this.#exchange;
    await this.sync();
    const added = /** @type {string[]} */ (summary.added);
    if (added.length) this.#remember(new Map(added.map((id) => [id, null])));
    this.#emit("change");
    return summary;
  }

  /** Give a GeoJSON file: the service's or, so that unsaved work can be rescued, this page's. */
  async export() {
    await this.sync();
    const items = [...this.items.values()].filter(({ isMeasurement }) => !isMeasurement);
    const features = items.map(({ id, feature }) => ({ id, ...feature }));
    const own = { type: "FeatureCollection", features };
    const file = this.problem ? own : await this.#request(this.#fileUrl).catch(() => own);
    // ASCII alone, since older QuPaths read files in the system's own encoding.
    return JSON.stringify(file).replace(/[^ -~]/g, (unit) => {
      return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    });
  }

  /** Save what is unsaved, and fetch what others have changed. A failure sets `problem`. */
  sync() {
    return (this.#exchange ??= this.#exchangeAll().then(
      () => this.#settle(""),
      (error) => this.#settle(error.message),
    ));
  }

  async #exchangeAll() {
    do {
      const before = this.#revision;
      const conflict = await this.#save();
      await this.#fetchChanges();
      if (conflict && this.#revision === before) throw conflict;
    } while (this.#unsaved.size);
  }

  /** @param {string} problem */
  #settle(problem) {
    this.#exchange = null;
    this.problem = problem;
    this.#keepUnsaved();
    this.#emit("state");
  }

  /** Gives the error if someone else came first, which the next fetch resolves. */
  async #save() {
    const changes = this.#changes();
    if (!changes.length) return null;
    for (const { id, feature } of changes) {
      this.#unanswered.set(id, [...new Set([...(this.#unanswered.get(id) ?? []), feature])]);
    }
    try {
      const signal = AbortSignal.timeout(SAVE_TIMEOUT_MS + changes.length * MS_PER_CHANGE);
      const options = { method: "POST", json: { changes }, signal };
      const { revisions } = await this.#request(this.#url, options);
      changes.forEach(({ id, feature }, index) => {
        this.#revisions.set(id, revisions[index]);
        this.#unanswered.delete(id);
        if (this.#unsaved.get(id) === feature) this.#unsaved.delete(id);
      });
      return null;
    } catch (error) {
      if (/** @type {{ status?: number }} */ (error).status === 409) return error;
      throw error;
    }
  }

  async #fetchChanges() {
    const query = this.loaded || this.#unsaved.size ? `&since=${this.#revision}` : "";
    const reply = await this.#request(this.#url + query);
    if (reply.revision < this.#revision) {
      throw new Error("The service has older annotations than this page. Reload the page.");
    }
    for (const stored of reply.annotations) this.#receive(stored);
    this.#revision = reply.revision;
    this.writable = reply.writable;
    this.loaded = true;
    if (reply.annotations.length) this.#emit("change");
  }

  /** @param {Stored} stored */
  #receive({ revision, feature, ...facts }) {
    const { id } = facts;
    const maybeStored = [...(this.#unanswered.get(id) ?? []), this.#unsaved.get(id)];
    const isOurs =
      revision === this.#revisions.get(id) || maybeStored.some((sent) => isEqual(sent, feature));
    this.#revisions.set(id, revision);
    const shown = this.items.get(id);
    if (isOurs && (shown || this.#unsaved.has(id))) {
      if (shown) this.items.set(id, { ...shown, ...facts });
      return;
    }
    if (!isOurs) {
      this.#forget(id);
      if (this.#unsaved.has(id) && this.#resolveConflict(id, feature)) return;
    }
    if (feature) this.items.set(id, { ...facts, feature });
    else this.items.delete(id);
  }

  /**
   * Nobody's drawing is dropped. Gives true if our version is to keep the id.
   *
   * @param {string} id
   * @param {Feature | null} theirs
   */
  #resolveConflict(id, theirs) {
    const ours = this.#unsaved.get(id);
    const label = labelOf(/** @type {Feature} */ (theirs ?? ours));
    const subject = label ? `“${label}”` : "an annotation";
    if (!theirs) {
      this.#emit("conflict", `Someone deleted ${subject} while you edited it. Yours is kept.`);
      return true;
    }
    this.#unsaved.delete(id);
    this.#unanswered.delete(id);
    if (ours) {
      const copy = newId();
      this.#unsaved.set(copy, ours);
      this.items.set(copy, { id: copy, feature: ours });
    }
    const outcome = ours ? "Both versions are kept." : "It is not deleted.";
    this.#emit("conflict", `Someone changed ${subject} at the same time as you. ${outcome}`);
    return false;
  }

  /**
   * Drop an annotation from the history: an undo would wipe out someone else's change.
   *
   * @param {string} id
   */
  #forget(id) {
    if (!this.#undo.length && !this.#redo.length) return;
    for (const edit of [...this.#undo, ...this.#redo]) edit.delete(id);
    this.#undo = this.#undo.filter((edit) => edit.size);
    this.#redo = this.#redo.filter((edit) => edit.size);
    this.#lastGesture = "";
  }

  /** @param {Edit} reversal */
  #remember(reversal) {
    this.#undo = [...this.#undo.slice(1 - UNDO_STEPS), reversal];
    this.#redo = [];
    this.#lastGesture = "";
  }

  /**
   * @param {Edit[]} from
   * @param {Edit[]} to
   */
  #move(from, to) {
    const edit = from.pop();
    if (!edit) return;
    to.push(this.#apply(edit));
    this.#lastGesture = "";
    this.#emit("change");
  }

  /**
   * @param {Edit} edit
   * @returns {Edit} The edit that reverses it.
   */
  #apply(edit) {
    /** @type {Edit} */
    const reversal = new Map();
    for (const [id, item] of edit) {
      const before = this.items.get(id) ?? null;
      reversal.set(id, before);
      if (item) this.items.set(id, item);
      else this.items.delete(id);
      if (item && !item.isMeasurement) this.#unsaved.set(id, item.feature);
      else if (before && !before.isMeasurement) this.#unsaved.set(id, null);
    }
    this.#keepUnsaved();
    clearTimeout(this.#saveTimer);
    if (this.#unsaved.size) this.#saveTimer = setTimeout(() => this.sync(), SAVE_PAUSE_MS);
    return reversal;
  }

  #changes() {
    return [...this.#unsaved].map(([id, feature]) => {
      return { id, revision: this.#revisions.get(id) ?? 0, feature };
    });
  }

  #keepUnsaved() {
    const isKept = this.#storage.setItem(this.#storageKey, JSON.stringify(this.#changes()));
    if (!isKept) this.#storage.removeItem(this.#storageKey);
  }

  /**
   * @param {string} name
   * @param {string} [detail]
   */
  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

/**
 * Compare JSON values, whatever the order of their keys.
 *
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
function isEqual(a, b) {
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isEqual(a[key], b[key]));
}
