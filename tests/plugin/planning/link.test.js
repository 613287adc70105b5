import assert from "node:assert/strict";
import { test } from "node:test";

import { Link } from "../../../static/plugin/planning/link.js";

/** Sends bursts of 10 kB tiles through a bottleneck, with a second's rest after each. */
function exercise(link, { roundTripMs, bytesPerMs, burst = 20, from = 0, bursts = 25 }) {
  for (let round = 0; round < bursts; round++) {
    const sentAt = from + round * 1000;
    for (let tile = 1; tile <= burst; tile++) {
      const at = sentAt + roundTripMs + (tile * 10_000) / bytesPerMs;
      link.delivered({ bytes: 10_000, sentAt, at });
    }
  }
  return link;
}

const near = (value, expected) => assert.ok(Math.abs(value / expected - 1) < 0.06, `${value}`);

test("finds the delay and the rate, though the link is mostly idle", () => {
  const link = exercise(new Link(), { roundTripMs: 200, bytesPerMs: 1250 });
  near(link.roundTripMs, 208);
  near(link.bytesPerMs, 1250);
  assert.ok(link.slots > 26 && link.slots < 40, "26 tiles fill it");
});

test("lone tiles do not make the link look slow", () => {
  const link = exercise(new Link(), { roundTripMs: 200, bytesPerMs: 1250 });
  exercise(link, { roundTripMs: 200, bytesPerMs: 1250, burst: 1, from: 25_000, bursts: 200 });
  near(link.bytesPerMs, 1250);
});

test("one slow tile after a long rest does not make the link look far", () => {
  const link = exercise(new Link(), { roundTripMs: 200, bytesPerMs: 1250 });
  link.delivered({ bytes: 10_000, sentAt: 60_000, at: 63_000 });
  near(link.roundTripMs, 208);
});

test("follows a link that gets worse", () => {
  const link = exercise(new Link(), { roundTripMs: 20, bytesPerMs: 10_000 });
  exercise(link, { roundTripMs: 300, bytesPerMs: 500, from: 25_000 });
  near(link.roundTripMs, 320);
  near(link.bytesPerMs, 500);
});

test("a queue that others keep full does not call for more requests", () => {
  const far = exercise(new Link(), { roundTripMs: 600, bytesPerMs: 250 });
  const queued = exercise(new Link(), { roundTripMs: 4000, bytesPerMs: 250 });
  assert.deepEqual([far.slots, queued.slots], [17, 17]);
});

test("the budget stays within bounds when tiles come from a cache, or crawl", () => {
  const cached = exercise(new Link(), { roundTripMs: 0, bytesPerMs: Infinity, bursts: 5000 });
  assert.equal(cached.slots, 64);
  assert.ok(Number.isFinite(cached.bytesPerMs));
  assert.equal(exercise(new Link(), { roundTripMs: 10, bytesPerMs: 250 }).slots, 6);
});
