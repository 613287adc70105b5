// The slide list, searchable and browsable by folder. Only the rows in sight exist, so it stays
// quick with any number of slides.

import { create, debounced, find, setAttributes, setText } from "../dom.js";
import { clamp, counted } from "../numbers.js";
import { listSlides, splitName } from "../shell/api.js";
import { showName } from "../shell/names.js";
import { preferences } from "../shell/preferences.js";
import { watchAim } from "./heading-for.js";
import { PagedListing } from "./listing.js";
import { keyOf, makeRow } from "./rows.js";
import { loadThumbnailOfOpenSlide, loadThumbnails } from "./thumbnails.js";

/**
 * @import { Listing, Scope } from "../shell/api.js"
 * @import { Item } from "./rows.js"
 */

const ROW_PX = 64;
const SPARE_ROWS = 2;
const TYPING_PAUSE_MS = 150;
const SCROLL_PAUSE_MS = 100;

export class SlideList {
  #search = find("#search");
  #list = find("#slide-list");
  #listing = new PagedListing();
  /** @type {Map<string, HTMLElement>} By `keyOf`. */
  #rows = new Map();
  /** The row that the keyboard is on. */
  #cursor = 0;
  /** @type {string | null} */
  #selectedId = null;
  #selectedFolder = "";
  /** The folder that is shown, when browsing by folder. */
  #folder = "";
  #onChoose;
  #onAim;
  // A thumbnail makes the server open its slide, so rows that only fly past get none.
  #afterScrolling = debounced(() => loadThumbnails(this.#list), SCROLL_PAUSE_MS);
  #aimAtCursor = debounced(() => {
    const id = this.#openableId(this.#cursor);
    if (id) this.#onAim(id);
  }, SCROLL_PAUSE_MS);

  /**
   * @param {object} handlers
   * @param {(id: string) => void} handlers.onChoose
   * @param {(id: string) => void} handlers.onAim A slide is about to be chosen.
   */
  constructor({ onChoose, onAim }) {
    this.#onChoose = onChoose;
    this.#onAim = onAim;
    const list = this.#list;
    this.#search.addEventListener(
      "input",
      debounced(() => this.#restart(), TYPING_PAUSE_MS),
    );
    this.#search.addEventListener("keydown", (event) => this.#onSearchKey(event));
    find("#by-folder").onclick = () => {
      this.#folder = this.#selectedFolder;
      preferences.choose({ folders: !preferences.chosen.folders });
      this.#restart();
    };
    find("#folder-up").onclick = () => this.#goUp();
    list.addEventListener("scroll", () => this.#update());
    list.addEventListener("keydown", (event) => this.#onKey(event));
    list.addEventListener("click", (event) => this.#onClick(event));
    watchAim(list, (y) => this.#openableId(Math.floor((y + list.scrollTop) / ROW_PX)), onAim);

    this.#listing.addEventListener("change", () => {
      this.#drawSummary();
      find("#slide-rows").style.height = `${this.#listing.length * ROW_PX}px`;
      this.#update();
    });
    this.#listing.addEventListener("stale", () => this.#refreshIfSeen());
    new ResizeObserver(() => this.#update()).observe(list);
    new IntersectionObserver(() => this.#refreshIfSeen()).observe(list);
    document.addEventListener("visibilitychange", () => this.#refreshIfSeen());
  }

  /** @returns {Scope} */
  get scope() {
    const q = this.#search.value.trim();
    // A search looks everywhere, since one that found nothing in a folder would mislead.
    if (q) return { q };
    return preferences.chosen.folders ? { folder: this.#folder } : {};
  }

  /**
   * Mark the active slide's row. When browsing by folder, go to its folder.
   *
   * @param {string | null} id
   * @param {string} [name] Given once the slide is open.
   */
  select(id, name) {
    const isNew = id !== this.#selectedId;
    this.#selectedId = id;
    const folder = name === undefined ? this.#selectedFolder : splitName(name).folder;
    if (name !== undefined && (isNew || folder !== this.#selectedFolder)) {
      this.#selectedFolder = folder;
      if (folder !== this.#folder) this.#browse(folder);
    }
    const index = id && isNew ? this.#listing.indexOf(id) : -1;
    if (index >= 0) this.#moveTo(index);
    else this.#draw();
    if (name !== undefined) loadThumbnailOfOpenSlide(this.#list);
  }

  /** @param {string} folder */
  #browse(folder) {
    this.#folder = folder;
    if ("folder" in this.scope) this.#restart();
  }

  #goUp() {
    this.#browse(splitName(this.#folder).folder);
    this.#list.focus();
  }

  #restart() {
    this.#list.scrollTop = this.#cursor = 0;
    this.#refreshIfSeen();
  }

  #refreshIfSeen() {
    if (document.hidden || !this.#list.clientHeight) return;
    this.#listing.expire(this.scope);
    this.#listing.need(this.#inSight().first);
  }

  /** @param {number} index */
  #openableId(index) {
    const item = this.#listing.at(index);
    return item && "id" in item && !item.problem ? item.id : undefined;
  }

  #inSight() {
    const { scrollTop, clientHeight } = this.#list;
    const end = Math.ceil((scrollTop + (clientHeight || innerHeight)) / ROW_PX) + SPARE_ROWS;
    return {
      first: Math.max(0, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS),
      end: Math.min(this.#listing.length, end),
    };
  }

  #update() {
    const { first, end } = this.#inSight();
    for (let index = first; index < end; index++) this.#listing.need(index);
    this.#draw();
  }

  #drawSummary() {
    const { latest, hasFailed, shownScope } = this.#listing;
    const summary = latest && !hasFailed && summarise(latest, shownScope);
    setText("#slide-count", summary || "The list cannot be loaded.");
    find("#by-folder").ariaPressed = `${preferences.chosen.folders}`;
    find("#folder-up").hidden = !shownScope.folder;
    showName(find("#folder-up .long-name"), shownScope.folder ?? "");
    const failures = (latest?.failing_sources ?? []).map((one) => `${one.name}: ${one.problem}`);
    const shown = find("#failing-sources");
    if (shown.textContent !== failures.join("")) {
      shown.replaceChildren(...failures.map((text) => create("p", text)));
    }
  }

  #draw() {
    const { first, end } = this.#inSight();
    /** @type {Map<string, HTMLElement>} */
    const rows = new Map();
    for (let index = first; index < end; index++) {
      const item = this.#listing.at(index);
      if (!item) continue;
      const row = this.#rows.get(keyOf(item)) ?? makeRow(item);
      rows.set(keyOf(item), row);
      Object.assign(row.style, { top: `${index * ROW_PX}px`, height: `${ROW_PX}px` });
      row.classList.toggle("active", index === this.#cursor);
      setAttributes(row, {
        id: `slide-${index}`,
        "aria-posinset": index + 1,
        "aria-setsize": this.#listing.length,
        "aria-selected": "id" in item && item.id === this.#selectedId,
      });
    }
    // Moving a row that is being clicked would swallow the click.
    if (`${[...rows.keys()]}` !== `${[...this.#rows.keys()]}`) {
      find("#slide-rows").replaceChildren(...rows.values());
      this.#afterScrolling();
    }
    this.#rows = rows;
    this.#list.setAttribute("aria-activedescendant", find(".active", this.#list)?.id ?? "");
  }

  /** @param {number} index */
  #choose(index) {
    const item = this.#listing.at(index);
    this.#cursor = index;
    if (item && "id" in item) this.#onChoose(item.id);
    else if (item) this.#browse(item.path);
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    const row = /** @type {Element} */ (event.target).closest("[role=option]");
    // With one of these keys, the browser opens the row's link in another tab or window.
    if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.#choose(Number(row.getAttribute("aria-posinset")) - 1);
  }

  /** @param {KeyboardEvent} event */
  async #onSearchKey({ key, isComposing }) {
    if (key === "ArrowDown") this.#list.focus();
    if (key !== "Enter" || isComposing) return;
    // The rows may still answer an earlier search.
    const listing = await listSlides({ ...this.scope, limit: 1 }).catch(() => null);
    if (listing?.total) this.#onChoose(listing.slides[0].id);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.floor(this.#list.clientHeight / ROW_PX);
    const all = this.#listing.length;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    if (steps[event.key]) {
      this.#moveTo(this.#cursor + steps[event.key]);
      this.#aimAtCursor();
    } else if (event.key === "Enter" || event.key === " ") this.#choose(this.#cursor);
    else if (event.key === "Backspace" && this.scope.folder) this.#goUp();
    else return;
    event.preventDefault();
  }

  /** @param {number} index */
  #moveTo(index) {
    this.#cursor = clamp(index, 0, this.#listing.length - 1);
    const top = this.#cursor * ROW_PX;
    const { scrollTop, clientHeight } = this.#list;
    this.#list.scrollTop = clamp(scrollTop, top + ROW_PX - clientHeight, top);
    this.#update();
  }
}

/**
 * @param {Listing} listing
 * @param {Scope} scope
 */
function summarise({ total, folders, scanning }, { q }) {
  const parts = [
    folders.length && counted(folders.length, "folder"),
    (total || (scanning && !folders.length)) && counted(total, "slide"),
  ].filter(Boolean);
  if (!parts.length) return q ? `No slide matches “${q}”.` : "No slides.";
  return `${parts.join(", ")}${scanning ? " so far…" : ""}`;
}
