// Shows long names so that their ends stay in sight, since that is where slides' names differ.

import { create } from "../dom.js";

const LONGEST_UNSPLIT = 22;
const LAST_WORDS = /(?<=[\s_./-])\P{M}.{11,19}$/su;
const LAST_LETTERS = /\P{M}.{0,17}$/su;

/**
 * Fill an element with a name that the style sheet cuts in the middle when it does not fit.
 *
 * @param {HTMLElement} element Has the class `long-name`.
 * @param {string} name
 */
export function showName(element, name) {
  const end = name.length > LONGEST_UNSPLIT && (LAST_WORDS.exec(name) ?? LAST_LETTERS.exec(name));
  const parts = end ? [name.slice(0, end.index), end[0]] : [name];
  element.replaceChildren(...parts.map((part) => create("span", part)));
}
