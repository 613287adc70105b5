import { create, find } from "../dom.js";

/**
 * @import { SlideList } from "./slide-list.js"
 * @import { Stage } from "../viewer/stage.js"
 *
 * @typedef {object} Shortcut
 * @property {string} does
 * @property {string[]} caps What the help shows.
 * @property {Record<string, (event: KeyboardEvent) => void>} keys By `keyName`.
 */

/**
 * The keys, and the help that lists them.
 *
 * @param {Stage} stage
 * @param {SlideList} slideList
 * @param {() => void} focusSearch
 */
export function setUpShortcuts(stage, slideList, focusSearch) {
  /** @param {string} selector */
  const press = (selector) => () => {
    const button = find(selector);
    if (button && !button.closest("#view-controls[hidden]")) button.click();
  };
  // OpenSeadragon pans until the key comes up, but hears only keys pressed on its canvas.
  /** @param {KeyboardEvent} event */
  const pan = ({ key, code }) => {
    const { canvas } = stage.pane.viewer;
    canvas.focus();
    canvas.dispatchEvent(new KeyboardEvent("keydown", { key, code }));
  };
  const presets = [1, 2, 3, 4, 5].map((n) => [n, press(`#objectives > :nth-child(${n})`)]);
  const zoomIn = press("#zoom-in");

  /** @type {Shortcut[]} */
  const shortcuts = [
    {
      does: "Move",
      caps: ["←", "↑", "↓", "→"],
      keys: { arrowleft: pan, arrowup: pan, arrowdown: pan, arrowright: pan },
    },
    {
      does: "Zoom in, out",
      caps: ["+", "−"],
      keys: { "+": zoomIn, "=": zoomIn, "-": press("#zoom-out") },
    },
    { does: "Whole slide", caps: ["0"], keys: { 0: press("#fit") } },
    { does: "Magnifications", caps: ["1", "2", "3", "4", "5"], keys: Object.fromEntries(presets) },
    {
      does: "Rotate right, left",
      caps: ["R", "Shift R"],
      keys: { r: press("#rotate-right"), R: press("#rotate-left") },
    },
    { does: "Flip", caps: ["F"], keys: { f: press("#flip") } },
    { does: "Full screen", caps: ["Shift F"], keys: { F: press("#full-screen") } },
    {
      does: "Next, previous slide",
      caps: ["N", "Shift N"],
      keys: { n: () => slideList.openNeighbour(1), N: () => slideList.openNeighbour(-1) },
    },
    { does: "Search slides", caps: ["/"], keys: { "/": focusSearch } },
    { does: "Slide list", caps: ["L"], keys: { l: press("#toggle-slides") } },
    { does: "Prediction panel", caps: ["P"], keys: { p: press("#toggle-prediction") } },
    { does: "Compare with a stock viewer", caps: ["C"], keys: { c: press("#toggle-compare") } },
    { does: "This help", caps: ["?"], keys: { "?": press("#show-help") } },
  ];

  const help = /** @type {HTMLDialogElement} */ (document.getElementById("help"));
  find("#show-help").onclick = () => help.showModal();
  for (const { does, caps } of shortcuts) {
    const keys = create("dd", ...caps.map((cap) => create("kbd", cap)));
    find("#shortcuts").append(create("dt", does), keys);
  }

  const actions = new Map(shortcuts.flatMap(({ keys }) => Object.entries(keys)));
  document.addEventListener("keydown", (event) => {
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTaken || help.open) return;
    const target = /** @type {Element} */ (event.target);
    if (target.matches("input:not([type=checkbox]), select")) {
      if (event.key === "Escape") stage.pane.viewer.canvas.focus();
      return;
    }
    const action = actions.get(keyName(event));
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/**
 * A letter is in capitals only with Shift, whatever Caps Lock says.
 *
 * @param {KeyboardEvent} event
 */
function keyName({ key, shiftKey }) {
  return shiftKey ? key.toUpperCase() : key.toLowerCase();
}
