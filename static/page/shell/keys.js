// Tells whose a key press is: the focused control's, the browser's, or free for a shortcut.

const TAKES_TYPING = "input:not([type=checkbox], [type=color], [type=range]), select, textarea";
const SLIDER_KEY = /^(Arrow|Home|End|Page)/;
const SYMBOL = /^[\p{P}\p{S}]$/u;

/**
 * Whether a key is for what has the focus: a field that is typed in, a slider, or a dialog.
 *
 * @param {KeyboardEvent} event
 */
export function isForControl({ key, target }) {
  const focused = /** @type {Element} */ (target);
  if (document.querySelector("dialog[open]") || focused.matches(TAKES_TYPING)) return true;
  return focused.matches("[type=range]") && SLIDER_KEY.test(key);
}

/**
 * Whether Ctrl, Alt or Command makes a command of a key. Many keyboards need Option or AltGr just
 * to type a symbol such as [, and Windows may report AltGr as Ctrl with Alt.
 *
 * @param {KeyboardEvent} event
 */
export function isCommand({ key, altKey, ctrlKey, metaKey }) {
  return metaKey || (altKey ? !SYMBOL.test(key) : ctrlKey);
}
