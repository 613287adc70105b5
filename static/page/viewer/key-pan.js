// Moves the view with the arrow keys, in the direction seen on screen, for as long as they are held.

/** @import { Stage } from "./stage.js" */

const STEP_PX = 60;
/** A key held for longer than a tap glides on. */
const TAP_MS = 150;
const GLIDE_PX_PER_MS = 0.5;
const LONGEST_FRAME_MS = 100;
/** @type {Record<string, number[]>} */
const DIRECTIONS = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -1],
  arrowdown: [0, 1],
  a: [-1, 0],
  d: [1, 0],
  w: [0, -1],
  s: [0, 1],
};

/**
 * @param {Stage} stage
 * @returns {(event: KeyboardEvent) => void} Takes the `keydown` events of those keys.
 */
export function keyPan(stage) {
  /** @type {Map<string, { direction: number[], movedUntil: number }>} By the key's code. */
  const held = new Map();
  let frame = 0;

  /** @type {(direction: number[], px: number) => void} */
  const move = ([x, y], px) => stage.slide && stage.pane.panBy({ x: x * px, y: y * px });
  const glide = () => {
    const now = performance.now();
    for (const key of held.values()) {
      if (now <= key.movedUntil) continue;
      move(key.direction, Math.min(now - key.movedUntil, LONGEST_FRAME_MS) * GLIDE_PX_PER_MS);
      key.movedUntil = now;
    }
    frame = held.size && requestAnimationFrame(glide);
  };

  // macOS sends no `keyup` for a key that is let go while Command is down.
  window.addEventListener("keydown", ({ metaKey }) => metaKey && held.clear(), { capture: true });
  window.addEventListener("keyup", ({ code }) => held.delete(code), { capture: true });
  window.addEventListener("blur", () => held.clear());
  return ({ key, code }) => {
    if (held.has(code)) return;
    const direction = DIRECTIONS[key.toLowerCase()];
    held.set(code, { direction, movedUntil: performance.now() + TAP_MS });
    move(direction, STEP_PX);
    frame ||= requestAnimationFrame(glide);
  };
}
