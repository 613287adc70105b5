// Finds the slides before and after the open one, as the list has them now.

import { listSlides } from "../shell/api.js";

/** @import { ListedSlide, Scope } from "../shell/api.js" */

/** Rows fetched around a slide: enough to step over a few that do not open. */
const WINDOW = 21;

export class Neighbours {
  /** @type {{ key: string, rows: ListedSlide[] } | null} The rows around the slide last found. */
  #lastSeen = null;
  /** @type {string | null} Replies may come out of order. */
  #lastAsked = null;

  /**
   * Give the neighbour that a slide had when it was last looked up, without asking the service.
   *
   * @param {string | null} id
   * @param {1 | -1} step
   * @param {Scope} scope
   */
  remembered(id, step, scope) {
    const seen = this.#lastSeen;
    return seen?.key === keyOf(id, scope) ? neighbourIn(seen.rows, id, step) : undefined;
  }

  /**
   * @param {string | null} id With none, or one that the scope leaves out, the first slide is next.
   * @param {1 | -1} step
   * @param {Scope} scope
   * @returns {Promise<ListedSlide | undefined>}
   */
  async find(id, step, scope) {
    const [key, seen] = [keyOf(id, scope), this.#lastSeen];
    this.#lastAsked = id;
    const { slides } = await listSlides({ ...scope, ...(id && { around: id }), limit: WINDOW });
    if (slides.some((slide) => slide.id === id)) {
      if (id === this.#lastAsked) this.#lastSeen = { key, rows: slides };
      return neighbourIn(slides, id, step);
    }
    // A slide whose file has been deleted is no longer listed, but it keeps the place that it had.
    return seen?.key === key ? neighbourIn(seen.rows, id, step) : slides.find(opens);
  }
}

/**
 * @param {string | null} id
 * @param {Scope} scope
 */
function keyOf(id, scope) {
  return JSON.stringify([id, scope]);
}

/**
 * @param {ListedSlide[]} rows
 * @param {string | null} id
 * @param {1 | -1} step
 */
function neighbourIn(rows, id, step) {
  const ordered = step > 0 ? rows : rows.toReversed();
  return ordered.slice(ordered.findIndex((slide) => slide.id === id) + 1).find(opens);
}

/** @param {ListedSlide} slide */
function opens({ problem }) {
  return !problem;
}
