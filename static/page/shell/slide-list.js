import { fragmentFor } from "./address.js";
import { listSlides, splitName } from "./api.js";
import { debounced, find, fromTemplate, setAttributes, setText } from "../dom.js";
import { clamp, count } from "../numbers.js";

/** @import { ListedSlide, Listing } from "./api.js" */

const ROW_PX = 64;
const SPARE_ROWS = 2;
const PAGE_SIZE = 100;
const TYPING_PAUSE_MS = 150;
const SCROLL_PAUSE_MS = 100;
const REFRESH_MS = 10_000;
const REFRESH_WHILE_SCANNING_MS = 500;

/** The searchable list. Only the rows in sight exist, and only their pages are fetched. */
export class SlideList {
  #search = find("#search");
  #list = find("#slide-list");
  /** @type {Map<number, Promise<void>>} By the page's offset. */
  #pages = new Map();
  /** @type {ListedSlide[]} Sparse, and as long as the whole list. */
  #slides = [];
  /** @type {Map<string, HTMLElement>} By slide id. */
  #rows = new Map();
  /** The search that they answer. */
  #query = "";
  #active = 0;
  /** @type {string | null} */
  #selected = null;
  #refreshTimer = 0;
  // A thumbnail makes the server open its slide, so rows that only fly past get none.
  #loadThumbnails = debounced(() => {
    for (const row of this.#rows.values()) {
      const image = row.querySelector("img");
      if (image && !image.src) image.src = image.dataset.src ?? "";
    }
  }, SCROLL_PAUSE_MS);

  /** @param {() => void} onChoose */
  constructor(onChoose) {
    const restart = () => {
      this.#list.scrollTop = this.#active = 0;
      this.#refresh();
    };
    this.#search.addEventListener("input", debounced(restart, TYPING_PAUSE_MS));
    this.#search.addEventListener("keydown", async (event) => {
      if (event.key === "ArrowDown") this.#list.focus();
      if (event.key !== "Enter" || event.isComposing) return;
      // The rows may still answer an earlier search.
      const listing = await listSlides(this.#search.value, 0, 1).catch(() => null);
      if (!listing?.total) return;
      this.#open(listing.slides[0]);
      onChoose();
    });
    this.#list.addEventListener("scroll", () => this.#update());
    this.#list.addEventListener("keydown", (event) => this.#onKey(event));
    this.#list.addEventListener("click", (event) => {
      const row = /** @type {Element} */ (event.target).closest("a");
      if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
      this.#active = Number(row.ariaPosInSet) - 1;
      // Following the open slide's own link would throw away the view.
      if (row.ariaSelected === "true") event.preventDefault();
      onChoose();
    });
    new ResizeObserver(() => this.#update()).observe(this.#list);
    new IntersectionObserver(() => this.#refreshIfSeen()).observe(this.#list);
    document.addEventListener("visibilitychange", () => this.#refreshIfSeen());
  }

  /** Fetch the rows in sight again. They stay in place meanwhile. */
  #refresh() {
    this.#pages.clear();
    this.#load(this.#inSight().first);
  }

  /** @param {string | null} id */
  select(id) {
    this.#selected = id;
    this.#draw();
  }

  /** @param {1 | -1} step From the open slide. */
  async openNeighbour(step) {
    let open = -1;
    // A slide that a link opened may be on any page.
    for (let offset = 0; open < 0 && offset <= this.#slides.length; offset += PAGE_SIZE) {
      await this.#load(offset);
      open = this.#slides.findIndex((slide) => slide?.id === this.#selected);
      if (!this.#selected) break;
    }
    const index = open < 0 ? 0 : open + step;
    if (index < 0 || index >= this.#slides.length) return;
    await this.#load(index);
    this.#moveTo(index);
    if (this.#slides[index]) this.#open(this.#slides[index]);
  }

  /** @param {ListedSlide} slide */
  #open({ id }) {
    if (id !== this.#selected) location.hash = fragmentFor({ slide: id });
  }

  #refreshIfSeen() {
    if (!document.hidden && this.#list.clientHeight) this.#refresh();
  }

  #inSight() {
    const { scrollTop, clientHeight } = this.#list;
    return {
      first: Math.max(0, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS),
      end: Math.min(
        this.#slides.length,
        Math.ceil((scrollTop + clientHeight) / ROW_PX) + SPARE_ROWS,
      ),
    };
  }

  #update() {
    const { first, end } = this.#inSight();
    for (let index = first; index < end; index++) this.#load(index);
    this.#draw();
  }

  /** @param {number} index */
  #load(index) {
    const offset = index - (index % PAGE_SIZE);
    if (!this.#pages.has(offset)) this.#pages.set(offset, this.#fetchPage(offset));
    return this.#pages.get(offset);
  }

  /** @param {number} offset */
  async #fetchPage(offset) {
    const query = this.#search.value.trim();
    const listing = await listSlides(query, offset, PAGE_SIZE).catch(() => null);
    if (query !== this.#search.value.trim()) return;
    clearTimeout(this.#refreshTimer);
    this.#refreshTimer = listing?.scanning
      ? window.setTimeout(() => this.#refresh(), REFRESH_WHILE_SCANNING_MS)
      : window.setTimeout(() => this.#refreshIfSeen(), REFRESH_MS);
    setText("#slide-count", listing ? summarise(listing, query) : "The list cannot be loaded.");
    if (!listing) return;

    if (query !== this.#query) this.#slides = [];
    this.#query = query;
    listing.slides.forEach((slide, i) => (this.#slides[offset + i] = slide));
    this.#slides.length = listing.total;
    find("#slide-rows").style.height = `${listing.total * ROW_PX}px`;
    this.#update();
  }

  #draw() {
    const { first, end } = this.#inSight();
    /** @type {Map<string, HTMLElement>} */
    const rows = new Map();
    for (let index = first; index < end; index++) {
      const slide = this.#slides[index];
      if (!slide) continue;
      const row = this.#rows.get(slide.id) ?? makeRow(slide);
      rows.set(slide.id, row);
      row.style.top = `${index * ROW_PX}px`;
      row.classList.toggle("active", index === this.#active);
      setAttributes(row, {
        id: `slide-${index}`,
        "aria-posinset": index + 1,
        "aria-setsize": this.#slides.length,
        "aria-selected": slide.id === this.#selected,
      });
    }
    // Moving a row that is being clicked would swallow the click.
    if (`${[...rows.keys()]}` !== `${[...this.#rows.keys()]}`) {
      find("#slide-rows").replaceChildren(...rows.values());
      this.#loadThumbnails();
    }
    this.#rows = rows;
    this.#list.setAttribute("aria-activedescendant", this.#activeRow()?.id ?? "");
  }

  #activeRow() {
    return this.#rows.get(this.#slides[this.#active]?.id);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.floor(this.#list.clientHeight / ROW_PX);
    const all = this.#slides.length;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    const step = steps[event.key];
    if (step) this.#moveTo(this.#active + step);
    else if (event.key === "Enter" || event.key === " ") this.#activeRow()?.click();
    else return;
    event.preventDefault();
  }

  /** @param {number} index */
  #moveTo(index) {
    this.#active = clamp(index, 0, this.#slides.length - 1);
    const top = this.#active * ROW_PX;
    const { scrollTop, clientHeight } = this.#list;
    this.#list.scrollTop = clamp(scrollTop, top + ROW_PX - clientHeight, top);
    this.#update();
  }
}

/**
 * @param {Listing} listing
 * @param {string} query
 */
function summarise({ total, scanning }, query) {
  if (!total && !scanning) return query ? `No slide matches “${query}”.` : "No slides.";
  return `${count(total)} ${total === 1 ? "slide" : "slides"}${scanning ? " so far…" : ""}`;
}

/** @param {ListedSlide} slide */
function makeRow({ id, name, thumbnail }) {
  const row = fromTemplate("slide-row");
  const { folder, file } = splitName(name);
  setAttributes(row, { href: fragmentFor({ slide: id }), title: name });
  row.style.height = `${ROW_PX}px`;
  find(".file", row).textContent = file;
  find(".folder", row).textContent = folder;
  const image = find("img", row);
  image.dataset.src = thumbnail;
  image.addEventListener("error", () => image.remove());
  return row;
}
