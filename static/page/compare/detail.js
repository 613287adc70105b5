// Finds the most detailed part of the picture, on which Compare mode zooms in when it starts.

/** @import { Pane } from "../viewer/pane.js" */

const CELLS_ACROSS = 12;
const CELL_PX = 48;

/**
 * Find the part of the view with the most detail, which is where blur shows and glass does not.
 *
 * @param {Pane} pane
 * @returns {{ x: number, y: number }} In slide pixels.
 */
export function mostDetailedPlace(pane) {
  const side = CELLS_ACROSS * CELL_PX;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(side, side).getContext("2d")
  );
  context.drawImage(/** @type {HTMLCanvasElement} */ (pane.viewer.drawer.canvas), 0, 0, side, side);
  const { data } = context.getImageData(0, 0, side, side);
  /** @param {number} at */
  const brightness = (at) => data[at] + data[at + 1] + data[at + 2];

  const detail = new Float64Array(CELLS_ACROSS ** 2);
  for (let y = 0; y < side; y++) {
    for (let x = 1; x < side; x++) {
      const at = 4 * (y * side + x);
      // The slide's own edge, against the clear canvas, is no detail.
      if (data[at + 3] < 255 || data[at - 1] < 255) continue;
      const cell = Math.floor(y / CELL_PX) * CELLS_ACROSS + Math.floor(x / CELL_PX);
      detail[cell] += Math.abs(brightness(at) - brightness(at - 4));
    }
  }
  const most = Math.max(...detail);
  if (!most) return pane.view("target");
  const best = detail.indexOf(most);
  const [column, row] = [best % CELLS_ACROSS, Math.floor(best / CELLS_ACROSS)];
  const cell = pane.viewer.viewport.getContainerSize().divide(CELLS_ACROSS);
  return pane.toSlide({ x: (column + 0.5) * cell.x, y: (row + 0.5) * cell.y });
}
