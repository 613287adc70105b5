// The view lives in the address's fragment, which browsers keep out of server logs.

/**
 * @typedef {object} View
 * @property {number} x The centre, in slide pixels.
 * @property {number} y
 * @property {number} zoom CSS pixels per slide pixel.
 * @property {number} rotation Degrees clockwise, before any flip.
 * @property {boolean} flip
 *
 * @typedef {{ slide: string | null, view: View | null, channels: string | null }} Address
 */

/** @returns {Address} */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [x, y, zoom, rotation] = ["x", "y", "zoom", "rotation"].map((name) =>
    Number(fields.get(name) ?? (name === "rotation" ? 0 : NaN)),
  );
  const isView = [x, y, zoom, rotation].every(Number.isFinite) && zoom > 0;
  return {
    slide: fields.get("slide"),
    view: isView ? { x, y, zoom, rotation, flip: fields.get("flip") === "1" } : null,
    channels: fields.get("channels"),
  };
}

/** @param {Partial<Address> & { slide: string }} address */
export function fragmentFor({ slide, view, channels }) {
  const fields = new URLSearchParams({ slide });
  if (view) {
    fields.set("x", view.x.toFixed(0));
    fields.set("y", view.y.toFixed(0));
    fields.set("zoom", `${Number(view.zoom.toPrecision(5))}`);
    if (view.rotation) fields.set("rotation", `${view.rotation}`);
    if (view.flip) fields.set("flip", "1");
  }
  if (channels != null) fields.set("channels", channels);
  return `#${fields}`;
}
