/** Viewers that always have a guess to make, on a simulated link with one bottleneck. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { FlightWindow } from "../../../static/plugin/tiles/flight-window.js";

const TILE_BYTES = 15_000;
const FIRST_VIEW_TILES = 40;
const [WARM_UP_MS, END_MS] = [20_000, 60_000];

/** Give the share of the link used, and the queue that a visible tile would meet, in tiles. */
function simulate({ viewers, roundTripMs, mbitPerSecond, jitterMs = 0, storageMs = 0 }) {
  const bytesPerMs = mbitPerSecond * 125;
  const windows = Array.from({ length: viewers }, () => new FlightWindow(Infinity));
  const [travelling, queues] = [[], []];
  let [freeAt, busyMs, sent] = [0, 0, 0];
  const send = (window, need, now) => {
    // Sizes cycle between half and one and a half times the usual. A tile of glass comes at once.
    const isGlass = ++sent % 97 === 0;
    const bytes = TILE_BYTES * (isGlass ? 0.08 : 0.5 + ((sent * 0.618) % 1));
    const lateMs = isGlass ? 0 : jitterMs * (0.4 + 0.6 * ((sent * 0.414) % 1));
    const serviceMs = isGlass ? 0 : storageMs;
    freeAt = Math.max(freeAt, now + serviceMs) + bytes / bytesPerMs;
    if (now >= WARM_UP_MS) busyMs += bytes / bytesPerMs;
    travelling.push({
      at: freeAt + roundTripMs + lateMs,
      bytes,
      serviceMs,
      close: window.open(need, now),
    });
  };
  for (let now = 0; now < END_MS; now += 2) {
    // Somebody else's download passes once.
    const isShared = jitterMs && now >= WARM_UP_MS && now < WARM_UP_MS + 600;
    if (isShared) freeAt = Math.max(freeAt, now) + 2;
    while (travelling[0]?.at <= now) {
      const { close, bytes, serviceMs } = travelling.shift();
      close({ kind: "arrived", bytes, serviceMs }, now);
    }
    for (const [index, window] of windows.entries()) {
      if (now === index * 1000) {
        for (let tile = 0; tile < FIRST_VIEW_TILES; tile++) send(window, "opening", now);
      }
      while (now > index * 1000 && window.waitMs("guess", now) === 0) send(window, "guess", now);
    }
    if (now >= WARM_UP_MS)
      queues.push((Math.max(freeAt - now - storageMs, 0) * bytesPerMs) / TILE_BYTES);
  }
  const meanQueue = queues.reduce((sum, queue) => sum + queue) / queues.length;
  return { used: busyMs / (END_MS - WARM_UP_MS), meanQueue };
}

for (const [link, mostTiles] of [
  [{ viewers: 1, roundTripMs: 200, mbitPerSecond: 10 }, 1.5],
  [{ viewers: 1, roundTripMs: 200, mbitPerSecond: 2 }, 1.5],
  [{ viewers: 1, roundTripMs: 40, mbitPerSecond: 10 }, 1.5],
  [{ viewers: 1, roundTripMs: 200, mbitPerSecond: 10, jitterMs: 14 }, 2],
  [{ viewers: 1, roundTripMs: 200, mbitPerSecond: 10, storageMs: 70 }, 1.5],
  [{ viewers: 5, roundTripMs: 200, mbitPerSecond: 10 }, 2],
]) {
  test(`guesses use the link and leave a short queue: ${JSON.stringify(link)}`, (context) => {
    const { used, meanQueue } = simulate(link);

    context.diagnostic(`used ${used.toFixed(2)}, queue ${meanQueue.toFixed(2)} tiles`);
    assert.ok(used > 0.85 && meanQueue < mostTiles);
  });
}
