// The prediction panel's map of the tiles that were fetched ahead.

import { find, pathThrough, setAttributes } from "../dom.js";

/** @import { Stage } from "../viewer/stage.js" */

// The SVG's viewBox, whose origin is its centre.
const WIDTH = 272;
const HEIGHT = 192;
const VIEWS_ACROSS = 2.8;

/**
 * Map the tiles that were fetched ahead, turned and flipped as the slide is.
 *
 * @param {Stage} stage
 */
export function drawTileMap({ slide, pane, foreslide }) {
  if (!slide) return;
  const view = pane.view("current");
  const size = pane.viewer.viewport.getContainerSize();
  const shrink = Math.min(WIDTH / size.x, HEIGHT / size.y) / VIEWS_ACROSS;
  const [width, height] = [size.x * shrink, size.y * shrink];
  setAttributes(find("#map-view"), { x: -width / 2, y: -height / 2, width, height });
  find("#map-plane").setAttribute(
    "transform",
    `scale(${view.flip ? -1 : 1} 1) rotate(${view.rotation})`,
  );

  /** @param {Record<"x" | "y" | "width" | "height", number>} bounds In slide widths. */
  const outline = ({ x, y, width, height }) => {
    const [left, right] = [x, x + width].map(
      (at) => (at * slide.width - view.x) * view.zoom * shrink,
    );
    const [top, bottom] = [y, y + height].map(
      (at) => (at * slide.width - view.y * pane.stretch) * view.zoom * shrink,
    );
    return `${pathThrough([
      [left, top],
      [right, top],
      [right, bottom],
      [left, bottom],
    ])}Z`;
  };

  const whole = outline({
    x: 0,
    y: 0,
    width: 1,
    height: (slide.height * pane.stretch) / slide.width,
  });
  const layers = { slide: whole, nearby: "", forecast: "", pending: "" };
  for (const { image, level, x, y, tier, ready } of foreslide.prefetchedTiles()) {
    if (image !== pane.image) continue;
    const bounds = image.source.getTileBounds(level, x, y);
    // Leftovers from other magnifications would be specks, or would cover the map.
    const shown = 2 ** (image.source.maxLevel - level) * view.zoom * devicePixelRatio;
    if (shown < 0.5 || shown > 4) continue;
    const kind = tier === "forecast" ? "forecast" : "nearby";
    layers[ready ? kind : "pending"] += outline(bounds);
  }
  for (const [name, path] of Object.entries(layers)) find(`#map-${name}`).setAttribute("d", path);
}
