// The rows of the slide list as the service has them, fetched a page at a time and kept fresh.

import { listSlides } from "../shell/api.js";
import { service } from "../shell/service.js";

/**
 * @import { ListedFolder, ListedSlide, Listing, Scope } from "../shell/api.js"
 * @import { Item } from "./rows.js"
 */

const PAGE_SIZE = 100;
const REFRESH_MS = 10_000;
const REFRESH_WHILE_SCANNING_MS = 500;

/** Folders come first, then slides. Fires "change" after a reply, and "stale" to be refreshed. */
export class PagedListing extends EventTarget {
  /** @type {Listing | null} The last reply. */
  latest = null;
  /** Whether the last request failed. The rows from before stay. */
  hasFailed = false;
  /** @type {Scope} */
  #scope = {};
  /** @type {Scope} The scope that the rows answer, which lags behind while a request is out. */
  shownScope = this.#scope;
  /** @type {ListedFolder[]} */
  #folders = [];
  /** @type {ListedSlide[]} Sparse, and as long as the whole list. */
  #slides = [];
  /** @type {Set<number>} The offsets of the pages asked for. */
  #asked = new Set();
  #timer = 0;

  get length() {
    return this.#folders.length + this.#slides.length;
  }

  /**
   * @param {number} index
   * @returns {Item | undefined}
   */
  at(index) {
    return this.#folders[index] ?? this.#slides[index - this.#folders.length];
  }

  /** @param {string} id */
  indexOf(id) {
    const index = this.#slides.findIndex((slide) => slide?.id === id);
    return index < 0 ? index : index + this.#folders.length;
  }

  /**
   * Fetch rows again as they are next needed. They stay in place meanwhile.
   *
   * @param {Scope} scope
   */
  expire(scope) {
    if (JSON.stringify(scope) !== JSON.stringify(this.#scope)) this.#scope = scope;
    this.#asked.clear();
  }

  /** @param {number} index */
  need(index) {
    const slideIndex = Math.max(0, index - this.#folders.length);
    const offset = slideIndex - (slideIndex % PAGE_SIZE);
    if (this.#asked.has(offset)) return;
    this.#asked.add(offset);
    this.#fetch(offset);
  }

  /** @param {number} offset */
  async #fetch(offset) {
    const scope = this.#scope;
    const reply = await listSlides({ ...scope, offset, limit: PAGE_SIZE }).catch(() => null);
    if (scope !== this.#scope) return;
    this.hasFailed = !reply;
    if (reply) {
      if (scope !== this.shownScope) this.#slides = [];
      reply.slides.forEach((slide, i) => (this.#slides[offset + i] = slide));
      this.#slides.length = reply.total;
      [this.latest, this.shownScope, this.#folders] = [reply, scope, reply.folders];
    }
    this.dispatchEvent(new Event("change"));

    const goStale = () => this.dispatchEvent(new Event("stale"));
    clearTimeout(this.#timer);
    if (!reply) return service.nextAnswer().then(goStale);
    const waitMs = reply.scanning ? REFRESH_WHILE_SCANNING_MS : REFRESH_MS;
    this.#timer = window.setTimeout(goStale, waitMs);
  }
}
