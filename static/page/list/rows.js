// Makes the list's rows, for slides and for folders.

import { find, fromTemplate, setAttributes } from "../dom.js";
import { counted } from "../numbers.js";
import { fragmentFor } from "../shell/address.js";
import { splitName } from "../shell/api.js";
import { showName } from "../shell/names.js";

/**
 * @import { ListedFolder, ListedSlide } from "../shell/api.js"
 * @typedef {ListedSlide | ListedFolder} Item
 */

/**
 * Give a key that changes whenever the item's row must be made anew.
 *
 * @param {Item} item
 */
export function keyOf(item) {
  return "id" in item ? `${item.id} ${item.problem}` : `/${item.path} ${item.count}`;
}

/** @param {Item} item */
export function makeRow(item) {
  return "id" in item ? slideRow(item) : folderRow(item);
}

/** @param {ListedSlide} slide */
function slideRow({ id, name, thumbnail, problem }) {
  const row = fromTemplate("slide-row");
  const { folder, file } = splitName(name);
  const title = problem ? `${name}\n${problem}` : name;
  setAttributes(row, { href: fragmentFor({ places: [{ slide: id }] }), title });
  showName(find(".file", row), file);
  if (problem) find(".folder", row).replaceChildren(problem);
  else showName(find(".folder", row), folder);
  row.classList.toggle("problem", Boolean(problem));
  find(".folder", row).classList.toggle("long-name", !problem);
  Object.assign(find("img", row).dataset, problem ? { state: "failed" } : { src: thumbnail });
  return row;
}

/** @param {ListedFolder} folder */
function folderRow({ name, path, count }) {
  const row = fromTemplate("folder-row");
  row.title = path;
  showName(find(".file", row), name);
  find(".folder", row).textContent = counted(count, "slide");
  return row;
}
