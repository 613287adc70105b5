/** Viewers that always have a tile to fetch ahead, on a simulated network with one bottleneck. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { Urgency } from "../../../static/plugin/tiles/entry.js";
import { FlightWindow } from "../../../static/plugin/tiles/flight-window.js";

const TILE_BYTES = 15_000;
const FIRST_VIEW_TILES = 40;
const [WARM_UP_MS, END_MS] = [20_000, 60_000];

/**
 * Give the share of the network that the viewers use, and the queue that a visible tile would meet,
 * in tiles. `othersQueueMs` is a queue that somebody else's download keeps standing. `stallMs` is
 * the longest that a busy page does nothing, which it does again and again.
 */
function simulate({ viewers = 1, roundTripMs, mbitPerSecond, urgency, ...more }) {
  const { jitterMs = 0, storageMs = 0, glassShare = 0.01, othersQueueMs = 0, stallMs = 0 } = more;
  const bytesPerMs = mbitPerSecond * 125;
  const windows = Array.from({ length: viewers }, () => new FlightWindow());
  const [travelling, queues, sendingTimes] = [[], [], new Set()];
  let [freeAt, busyMs, sent, stalls] = [0, 0, 0, 0];
  const send = (window, urgency, now) => {
    // Glass comes in runs, and at once. Other sizes are up to a half off what is expected.
    const isGlass = ++sent % 97 < 97 * glassShare;
    const expectedBytes = TILE_BYTES * (isGlass ? 0.12 : 1);
    const bytes = expectedBytes * (0.5 + ((sent * 0.618) % 1));
    const lateMs = isGlass ? 0 : jitterMs * (0.4 + 0.6 * ((sent * 0.414) % 1));
    const serviceMs = isGlass ? 0 : storageMs;
    freeAt = Math.max(freeAt, now + serviceMs) + bytes / bytesPerMs;
    if (now >= WARM_UP_MS) busyMs += bytes / bytesPerMs;
    sendingTimes.add(now);
    const close = window.open(urgency, expectedBytes, now);
    travelling.push({ at: freeAt + roundTripMs + lateMs, bytes, serviceMs, close });
  };
  for (let now = 0, step = 0; now < END_MS; now += 2) {
    if (++step % 3 === 0) now += 2 * Math.round((stallMs * ((++stalls * 0.618) % 1)) / 2);
    // Somebody else's download passes once.
    const isShared = jitterMs && now >= WARM_UP_MS && now < WARM_UP_MS + 600;
    if (isShared) freeAt = Math.max(freeAt, now) + 2;
    if (othersQueueMs && now >= WARM_UP_MS) freeAt = Math.max(freeAt, now + othersQueueMs);
    while (travelling[0]?.at <= now) {
      const { close, bytes, serviceMs } = travelling.shift();
      close({ kind: "arrived", bytes, serviceMs }, now);
    }
    for (const [index, window] of windows.entries()) {
      if (now === index * 1000) {
        for (let tile = 0; tile < FIRST_VIEW_TILES; tile++) send(window, Urgency.OPENING, now);
      }
      while (now > index * 1000 && window.waitMs(urgency, now) === 0) send(window, urgency, now);
    }
    if (now >= WARM_UP_MS)
      queues.push((Math.max(freeAt - now - storageMs, 0) * bytesPerMs) / TILE_BYTES);
  }
  const meanQueue = queues.reduce((sum, queue) => sum + queue) / queues.length;
  return { used: busyMs / (END_MS - WARM_UP_MS), meanQueue, perMessage: sent / sendingTimes.size };
}

for (const name of ["GUESS", "FILL"]) {
  for (const [network, mostTiles] of [
    [{ roundTripMs: 200, mbitPerSecond: 10 }, 1.5],
    [{ roundTripMs: 200, mbitPerSecond: 10, glassShare: 0.6 }, 1.5],
    [{ roundTripMs: 200, mbitPerSecond: 2 }, 1.5],
    [{ roundTripMs: 40, mbitPerSecond: 10 }, 1.5],
    [{ roundTripMs: 200, mbitPerSecond: 10, jitterMs: 14 }, 2],
    [{ roundTripMs: 200, mbitPerSecond: 10, storageMs: 70 }, 1.5],
    [{ viewers: 5, roundTripMs: 200, mbitPerSecond: 10 }, 4],
  ]) {
    test(`${name} uses the network and leaves a short queue: ${JSON.stringify(network)}`, (t) => {
      const { used, meanQueue } = simulate({ ...network, urgency: Urgency[name] });

      t.diagnostic(`used ${used.toFixed(2)}, queue ${meanQueue.toFixed(2)} tiles`);
      assert.ok(used > (network.viewers && name === "FILL" ? 0.75 : 0.85) && meanQueue < mostTiles);
    });
  }
}

test("the fill gives way to somebody else's long download", (t) => {
  const network = { roundTripMs: 40, mbitPerSecond: 20, othersQueueMs: 60 };

  const { used } = simulate({ ...network, urgency: Urgency.FILL });

  t.diagnostic(`used ${used.toFixed(2)}`);
  assert.ok(used < 0.1);
});

for (const name of ["GUESS", "FILL"]) {
  test(`${name} does not take unsteady delays for a slow network`, (t) => {
    const network = { roundTripMs: 200, mbitPerSecond: 10, glassShare: 0.4, jitterMs: 45 };

    const { used } = simulate({ ...network, urgency: Urgency[name] });

    t.diagnostic(`used ${used.toFixed(2)}`);
    assert.ok(used > 0.4);
  });
}

for (const name of ["GUESS", "FILL"]) {
  test(`${name} does not take a busy page for a shared network`, (t) => {
    const network = { roundTripMs: 40, mbitPerSecond: 20, glassShare: 0.4, stallMs: 40 };

    const { used } = simulate({ ...network, urgency: Urgency[name] });

    t.diagnostic(`used ${used.toFixed(2)}`);
    assert.ok(used > 0.55);
  });
}

test("on a quick network, the fill's requests share their messages", (t) => {
  const network = { roundTripMs: 40, mbitPerSecond: 50 };

  const { used, perMessage } = simulate({ ...network, urgency: Urgency.FILL });

  t.diagnostic(`used ${used.toFixed(2)}, ${perMessage.toFixed(1)} requests a message`);
  assert.ok(used > 0.85 && perMessage > 3);
});
