// Fetches the description and the overview of slides that are likely to be opened next: the one
// that the cursor is heading for in the list, and the next after the open one.

import { describeSlide } from "../shell/api.js";

/**
 * @import { Slide } from "../shell/api.js"
 * @import { Stage } from "../viewer/stage.js"
 */

const MOST_DESCRIPTIONS = 50;

export class Foresight {
  /** @type {Map<string, Slide | undefined>} By id, oldest first. Undefined while on its way. */
  #descriptions = new Map();
  /** @type {{ pointed?: string, next?: string }} */
  #expected = {};
  #stage;

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    stage.addEventListener("slide", () => {
      for (const { slide } of stage.panes) if (slide) this.#keep(slide.id, slide);
      // The pane may be a new one, whose plug-in has not been told.
      if (stage.slide) this.#prefetch();
    });
  }

  /**
   * It may be out of date, so whoever opens it must check it.
   *
   * @param {string} id
   */
  descriptionOf(id) {
    return this.#descriptions.get(id);
  }

  /**
   * @param {"pointed" | "next"} reason Each has one slide at a time.
   * @param {string | undefined} id
   */
  async expect(reason, id) {
    this.#expected[reason] = id;
    if (id && !this.#descriptions.has(id)) {
      this.#keep(id, undefined);
      // If the slide is opened, its failure is reported then.
      await describeSlide(id, { isGuess: true }).then(
        (slide) => this.#keep(id, slide),
        () => this.#descriptions.delete(id),
      );
    }
    this.#prefetch();
  }

  #prefetch() {
    const ids = new Set([this.#expected.pointed, this.#expected.next]);
    this.#stage.prefetchOverviews([...ids].flatMap((id) => this.descriptionOf(id ?? "") ?? []));
  }

  /**
   * @param {string} id
   * @param {Slide | undefined} slide
   */
  #keep(id, slide) {
    this.#descriptions.delete(id);
    this.#descriptions.set(id, slide);
    const [oldest] = this.#descriptions.keys();
    if (this.#descriptions.size > MOST_DESCRIPTIONS) this.#descriptions.delete(oldest);
  }
}
