// Keeps the page's URL and its slides in step. It opens what the URL names, and rewrites the URL as
// the view changes, so that bookmarks and the Back button work.

import { debounced, find } from "./dom.js";
import { fragmentFor, readAddress } from "./shell/address.js";
import { SideBySide } from "./side-by-side/controls.js";
import { Side } from "./viewer/side.js";

/**
 * @import { Place } from "./shell/address.js"
 * @import { Slide } from "./shell/api.js"
 * @import { Stage } from "./viewer/stage.js"
 */

const SAVE_PAUSE_MS = 300;

/** Fires "change" when the active slide may have changed, and "empty" when the address names none. */
export class Navigation extends EventTarget {
  /** @type {Map<string, string>} The link's fields that belong to the tools. */
  #otherFields = new Map();
  #followedFields = new URLSearchParams();
  /** The fragment as it was last read or written here. */
  #knownHash = "";
  /** @type {Map<string, Place>} Where each slide was left, by id. */
  #leftAt = new Map();
  #stage;
  #sides;
  #sideBySide;
  #descriptionOf;

  /**
   * @param {Stage} stage
   * @param {(id: string) => Slide | undefined} descriptionOf Gives one that was fetched ahead.
   */
  constructor(stage, descriptionOf) {
    super();
    this.#stage = stage;
    this.#descriptionOf = descriptionOf;
    this.#sides = [new Side(stage, 0), new Side(stage, 1)];
    this.#sideBySide = new SideBySide(stage, (side) => this.closeSide(side));

    const saveSoon = debounced(() => this.save(), SAVE_PAUSE_MS);
    stage.addEventListener("view", saveSoon);
    stage.addEventListener("look", () => this.save());
    stage.addEventListener("slide", () => this.dispatchEvent(new Event("change")));
    this.#sideBySide.addEventListener("change", saveSoon);
    for (const side of this.#sides) {
      side.addEventListener("replaced", () => this.#sideBySide.setInStep(false));
      side.addEventListener("change", () => {
        // A missing tile can pass for bare glass, so this stays up for as long as the slide does.
        find("#missing-tiles").hidden = !this.#sides.some(({ hasHoles }) => hasHoles);
        this.dispatchEvent(new Event("change"));
      });
    }
    window.addEventListener("hashchange", () => this.follow());
  }

  get activeSide() {
    return this.#sides[this.#stage.activeSide];
  }

  /** The id of the slide that the active side shows or was asked for. */
  get activeId() {
    return this.activeSide.slide?.id ?? this.activeSide.place?.slide ?? null;
  }

  /** Show what the address names. A side that shows it already is left alone. */
  follow() {
    this.#knownHash = location.hash;
    const { places, inStep, others } = readAddress();
    const hasNewFields = `${[...others]}` !== `${[...this.#otherFields]}` && others.size > 0;
    this.#otherFields = others;
    this.#followedFields = new URLSearchParams(location.hash.slice(1));
    this.#sideBySide.setInStep(false);
    for (const { slide, place } of this.#sides) {
      if (slide && place) this.#leftAt.set(slide.id, { ...place, slide: slide.id });
    }
    const wasSplit = this.#stage.isSplit;
    if (places.length < 2) this.#sides[1].close();
    this.#stage.split(places.length > 1);
    places.forEach((place, index) => {
      const side = this.#sides[index];
      const isShown = side.place && nameOf(side.place) === nameOf(place);
      if (!isShown || hasNewFields) side.open(place, this.#descriptionOf(place.slide));
    });
    if (this.#stage.isSplit && !wasSplit) this.#stage.activate(1);
    this.#sideBySide.setInStep(inStep && places.length > 1);
    if (places.length) return;
    this.#sides[0].close();
    this.dispatchEvent(new Event("empty"));
  }

  /** Bring the address up to date. */
  save() {
    // The URL may have just changed, with `follow` yet to run. It must not be overwritten.
    if (location.hash !== this.#knownHash || !this.#stage.panes.length) return;
    const { isInStep: inStep } = this.#sideBySide;
    const fragment = fragmentFor({ places: this.#places(), inStep, others: this.#otherFields });
    history.replaceState(null, "", fragment);
    this.#knownHash = location.hash;
  }

  /**
   * Open a slide on the active side, where it was left if it has been open before.
   *
   * @param {string} id
   */
  open(id) {
    if (id === this.activeId) return;
    const places = this.#places();
    places[this.#stage.activeSide] = this.#leftAt.get(id) ?? { slide: id };
    this.#go(places);
  }

  /** @param {string} id */
  openBeside(id) {
    this.#go([...this.#places().slice(0, 1), { slide: id }]);
  }

  /** @param {number} index */
  closeSide(index) {
    this.#go(this.#places().filter((_, side) => side !== index));
  }

  /**
   * Give a field of the link as it was followed, or as it has been set since.
   *
   * @param {string} name
   */
  getField(name) {
    return this.#followedFields.get(name);
  }

  /**
   * @param {string} name
   * @param {string | null} value
   */
  setField(name, value) {
    for (const fields of [this.#otherFields, this.#followedFields]) {
      if (value === null) fields.delete(name);
      else fields.set(name, value);
    }
    this.save();
  }

  #places() {
    return this.#sides.flatMap(({ place }) => place ?? []);
  }

  /** @param {Place[]} places */
  #go(places) {
    this.save();
    history.pushState(null, "", fragmentFor({ places }));
    this.follow();
  }
}

/** @param {Place} place */
function nameOf(place) {
  return fragmentFor({ places: [place] });
}
