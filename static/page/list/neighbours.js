// Finds the slides before and after the open one, as the list has them now.

import { listSlides } from "../shell/api.js";

/** @import { ListedSlide, Scope } from "../shell/api.js" */

/** Rows fetched around a slide: enough to step over a few that do not open. */
const WINDOW = 21;

export class Neighbours {
  /** @type {{ id: string, scope: string, rows: ListedSlide[] } | null} */
  #lastSeen = null;

  /**
   * @param {string | null} id With none, or one that the scope leaves out, the first slide is next.
   * @param {1 | -1} step
   * @param {Scope} scope
   * @returns {Promise<ListedSlide | undefined>}
   */
  async find(id, step, scope) {
    const { slides } = await listSlides({ ...scope, ...(id && { around: id }), limit: WINDOW });
    const isListed = slides.some((slide) => slide.id === id);
    if (id && isListed) this.#lastSeen = { id, scope: JSON.stringify(scope), rows: slides };
    // A slide whose file has been deleted is no longer listed, but it keeps the place that it had.
    const seen = this.#lastSeen;
    if (seen?.id !== id || seen.scope !== JSON.stringify(scope)) return slides.find(opens);
    const rows = step > 0 ? seen.rows : seen.rows.toReversed();
    return rows.slice(rows.findIndex((slide) => slide.id === id) + 1).find(opens);
  }
}

/** @param {ListedSlide} slide */
function opens({ problem }) {
  return !problem;
}
