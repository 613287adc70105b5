// The interface through which the tools in tools/ use the rest of the page.

import { create, find, fromTemplate, setAttributes } from "./dom.js";
import { Disclosure } from "./shell/disclosure.js";
import { showBadge, toast } from "./shell/notices.js";
import { service } from "./shell/service.js";
import { addShortcut } from "./shell/shortcuts.js";

/** @typedef {ReturnType<typeof toolHost>} ToolHost */

/**
 * @param {import("./viewer/stage.js").Stage} stage
 * @param {import("./navigation.js").Navigation} navigation
 */
export function toolHost(stage, navigation) {
  return {
    stage,
    service,
    toolbar: find("#tool-slot"),
    addPanel,
    addShortcut,
    toast,
    request: service.request.bind(service),
    /** @type {(key: string, text: string | null) => void} A lasting badge in the header. */
    notice: (key, text) => showBadge(`notice-${key}`, text),
    /** Fields of the page's link. They are dropped when another slide is opened. */
    link: {
      get: navigation.getField.bind(navigation),
      set: navigation.setField.bind(navigation),
    },
  };
}

/**
 * Add a panel to the side bar, and its button to the header.
 *
 * @param {{ id: string, label: string, icon: string, key?: string }} panel `icon` is an SVG path.
 */
function addPanel({ id, label, icon, key }) {
  const button = fromTemplate("panel-button");
  const title = key ? `${label} (${key.toUpperCase()})` : label;
  setAttributes(button, { id: `toggle-${id}`, title, "aria-controls": id });
  find("path", button).setAttribute("d", icon);
  find(".label", button).textContent = label;
  find("#toggle-split").before(button);

  const heading = Object.assign(create("div", create("h2", label)), { className: "title" });
  const element = Object.assign(create("section", heading), { id, hidden: true });
  element.ariaLabel = label;
  find("#details").before(element);

  if (key) {
    addShortcut({ does: label, caps: [key.toUpperCase()], keys: { [key]: () => button.click() } });
  }
  const disclosure = new Disclosure(id);
  return { element, choose: disclosure.choose.bind(disclosure) };
}
