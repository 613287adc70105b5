// Warnings about one slide, shown over its picture until they are dismissed.

import { create, find, fromTemplate } from "../dom.js";

/** @import { Pane } from "./pane.js" */

export class PaneNotices {
  #element = Object.assign(create("div"), { className: "notices", role: "status" });
  /** @type {Map<string, HTMLElement>} A dismissed notice stays here, so that it does not return. */
  #notices = new Map();

  /** @param {Pane | null} pane */
  showIn(pane) {
    if (!pane) this.#element.remove();
    else if (!pane.element.contains(this.#element)) {
      find(".corner", pane.element).append(this.#element);
    }
  }

  /** @param {string} text */
  add(text, key = text) {
    if (this.#notices.has(key)) return;
    const notice = fromTemplate("notice");
    find("p", notice).textContent = text;
    find("button", notice).onclick = () => notice.remove();
    this.#notices.set(key, notice);
    this.#element.append(notice);
  }

  /** @param {string} key */
  remove(key) {
    this.#notices.get(key)?.remove();
    this.#notices.delete(key);
  }

  clear() {
    for (const key of this.#notices.keys()) this.remove(key);
  }
}
