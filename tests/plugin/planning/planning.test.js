import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { plannerFactory } from "../../../benchmarks/blur/strategies.js";
import { between, screenOffset, shifted } from "../../../static/plugin/planning/geometry.js";
import { Planner } from "../../../static/plugin/planning/planner.js";

const TOP = 16;
const pyramid = {
  width: 51_200,
  height: 51_200,
  levelAt: (zoom) => Math.min(TOP, TOP + Math.floor(Math.log2(2 * zoom))),
  tileSpan: (level) => [256 * 2 ** (TOP - level), 256 * 2 ** (TOP - level)],
};
/** Shows columns 98 to 101 and rows 98 to 101, the outer ones in part. */
const HOME = { x: 25_600, y: 25_600, zoom: 1, width: 1000, height: 800 };
const SLOW = { roundTripMs: 200, bytesPerMs: 1250 };
const RIGHT = { chance: 0.9, dx: 600, dy: 0, spread: 0.1, stretch: 0.6, zoom: 1 };

const forecastOf = (...moves) => ({ t: 0, view: { moves } });
const plan = (situation, planner = new Planner(pyramid)) => {
  const target = situation.target ?? HOME;
  return planner.plan({
    now: 0,
    current: target,
    target,
    forecast: null,
    link: SLOW,
    ...situation,
  });
};
const tier = (tiles, name) => tiles.filter((tile) => tile.tier === name);
const guesses = (situation, planner) => tier(plan(situation, planner), "forecast");
const span = (tiles, axis) => [Math.min, Math.max].map((end) => end(...tiles.map((t) => t[axis])));
const names = (tiles) => tiles.map(({ level, x, y }) => `${level}/${x}/${y}`);

describe("without a forecast", () => {
  test("the plan is the view and one tile all round", () => {
    const tiles = plan({});
    assert.deepEqual(span(tier(tiles, "visible"), "x"), [98, 101]);
    assert.equal(tier(tiles, "visible").length, 16);
    assert.deepEqual(
      [span(tiles, "x"), span(tiles, "y")],
      [
        [97, 102],
        [97, 102],
      ],
    );
    assert.equal(tiles.length, 36);
    assert.deepEqual(span(tier(tiles, "ring").slice(0, 8), "y"), [98, 101], "the near sides first");
  });

  test("nothing beyond the image is planned", () => {
    const corner = plan({ target: { ...HOME, x: 0, y: pyramid.height } });
    assert.deepEqual(
      [span(corner, "x"), span(corner, "y")],
      [
        [0, 2],
        [197, 199],
      ],
    );
    assert.deepEqual(plan({ target: { ...HOME, x: -5000 } }), []);
  });

  test("a zoom under way is planned at the level where it ends", () => {
    const tiles = plan({ current: { ...HOME, zoom: 0.45 }, target: HOME });
    assert.deepEqual(span(tiles, "level"), [TOP, TOP]);
  });

  test("tiles that will have left the screen before they arrive are left out", () => {
    const tiles = plan({ current: HOME, target: { ...HOME, x: HOME.x + 10_240 } });
    assert.deepEqual(tier(tiles, "visible"), []);
    assert.ok(tiles[0].x >= 138, "the destination goes before what is only passed");
    assert.ok(tier(tiles, "path").some(({ x }) => x < 130));
  });

  test("it is the benchmark's ring", () => {
    const situation = { current: HOME, target: { ...HOME, x: HOME.x + 300 } };
    const ring = plannerFactory("ring", { margin: 1 })(pyramid);
    assert.deepEqual(plan(situation, ring), plan(situation));
  });
});

describe("with a forecast", () => {
  test("visible tiles go first, then the path, then guesses, and none twice", () => {
    const target = { ...HOME, x: HOME.x + 400 };
    const tiles = plan({ current: HOME, target, forecast: forecastOf(RIGHT, RIGHT, RIGHT) });
    const tiers = tiles.map((tile) => tile.tier).filter((name, i, all) => name !== all[i - 1]);
    assert.deepEqual(tiers, ["visible", "path", "forecast"]);
    assert.equal(new Set(names(tiles)).size, tiles.length);
  });

  test("it reaches further ahead than ring, nearest first, and not behind or aside", () => {
    const tiles = guesses({ forecast: forecastOf(RIGHT) });
    assert.equal(tiles[0].x, 102);
    assert.equal(span(tiles, "x")[0], 102);
    assert.ok(span(tiles, "x")[1] >= 103);
    assert.deepEqual(span(tiles, "y"), [98, 101]);
  });

  for (const [turned, axis, side] of [
    [{ rotation: 90 }, "y", -1],
    [{ rotation: 180 }, "x", -1],
    [{ rotation: 37 }, "y", -1],
    [{ flip: true }, "x", -1],
    [{ rotation: 90, flip: true }, "y", 1],
  ]) {
    test(`guesses land on the side that appears under ${JSON.stringify(turned)}`, () => {
      const tiles = guesses({ target: { ...HOME, ...turned }, forecast: forecastOf(RIGHT) });
      const mean = tiles.reduce((sum, tile) => sum + tile[axis] - 99.5, 0) / tiles.length;
      assert.ok(mean * side > 1.5, `${mean}`);
    });
  }

  test("a move that may go any way is met on all four sides", () => {
    const tiles = guesses({ forecast: forecastOf({ ...RIGHT, chance: 2, spread: 3 }) });
    for (const axis of ["x", "y"]) {
      const [low, high] = span(tiles, axis);
      assert.ok(low < 98 && high > 101);
    }
  });

  test("a vaguer direction spreads the guesses, and still favours its side", () => {
    const worths = (spread) => {
      const tiles = guesses({ forecast: forecastOf({ ...RIGHT, chance: 4, spread }) });
      return (x, y) => tiles.find((tile) => tile.x === x && tile.y === y)?.worth ?? 0;
    };
    assert.ok(worths(0.6)(102, 102) > worths(0.01)(102, 102));
    assert.ok(worths(1)(102, 100) > worths(1)(97, 100));
  });

  test("a tile that would only be grazed is worth less", () => {
    const tiles = guesses({ forecast: forecastOf({ ...RIGHT, spread: 0 }) });
    const [grazed, whole] = [101, 100].map((y) => tiles.find((t) => t.x === 102 && t.y === y));
    assert.ok(grazed.worth < whole.worth);
  });

  test("a move that has outrun its median is expected to go on", () => {
    const planner = new Planner(pyramid);
    const target = { ...HOME, x: HOME.x + 1024 };
    plan({}, planner);
    plan({ now: 100, target }, planner);
    assert.ok(guesses({ now: 300, target, forecast: forecastOf(RIGHT) }, planner).length > 0);
  });

  test("the drift of a zoom about the cursor is not taken for a drag", () => {
    const planner = new Planner(pyramid);
    plan({ target: { ...HOME, zoom: 0.8 } }, planner);
    const target = { ...HOME, y: HOME.y - 256 };
    assert.deepEqual(guesses({ now: 100, target, forecast: forecastOf() }, planner), []);
  });

  test("an unlikely, short or empty move costs nothing", () => {
    for (const change of [{ chance: 0.05 }, { dx: 2 }, { dx: 0 }]) {
      assert.deepEqual(guesses({ forecast: forecastOf({ ...RIGHT, ...change }) }), []);
    }
  });

  test("a longer wait for tiles, by delay, rate or size, makes it look further ahead", () => {
    const forecast = forecastOf({ ...RIGHT, dx: 3000 });
    const fast = { roundTripMs: 1, bytesPerMs: 100_000 };
    const count = (link, planner) => guesses({ forecast, link }, planner).length;
    assert.ok(count({ ...fast, roundTripMs: 400 }) > count(fast));
    assert.ok(count({ ...fast, bytesPerMs: 200 }) > count(fast));
    const heavy = new Planner(pyramid);
    for (let i = 0; i < 100; i++) heavy.sized(TOP, 10_000_000);
    assert.ok(count(fast, heavy) > count(fast));
  });

  test("what the view has covered since a late forecast counts against its length", () => {
    const forecast = forecastOf({ ...RIGHT, dx: 512, stretch: 0.1 });
    const planner = new Planner(pyramid);
    plan({}, planner);
    plan({ now: 100, target: { ...HOME, x: HOME.x + 512 } }, planner);
    const later = { now: 300, target: { ...HOME, x: HOME.x + 512 }, forecast };
    assert.ok(guesses(later, planner).length < guesses(later).length);
  });

  test("a drag is followed before the service has heard of it", () => {
    const target = { ...HOME, y: HOME.y - 256 };
    const planner = new Planner(pyramid);
    plan({}, planner);
    const tiles = guesses({ now: 100, target, forecast: forecastOf() }, planner);
    assert.ok(tiles.length > 0 && span(tiles, "y")[1] < 97);
  });

  test("ring comes back while the service is slow, but not because the hand rests", () => {
    const planner = new Planner(pyramid);
    const hasRing = (now, t) =>
      tier(plan({ now, forecast: { ...forecastOf(), t } }, planner), "ring").length > 0;
    assert.deepEqual(
      [hasRing(250, 0), hasRing(5000, 0), hasRing(7000, 6000), hasRing(7100, 6900)],
      [false, false, true, false],
    );
  });

  test("a zoom is met at the finer level around its centre, unless that level is dear", () => {
    const target = { ...HOME, zoom: 0.4 };
    const forecast = forecastOf({ ...RIGHT, chance: 0.5, dx: 200, zoom: 2.5 });
    const tiles = guesses({ target, forecast });
    assert.deepEqual(span(tiles, "level"), [TOP, TOP]);
    assert.ok(span(tiles, "x")[0] >= 97 && span(tiles, "x")[1] >= 103);
    const planner = new Planner(pyramid);
    for (let i = 0; i < 100; i++) planner.sized(TOP, 500_000);
    assert.deepEqual(guesses({ target, forecast }, planner), []);
  });

  test("a newer forecast, another target or another link is planned afresh", () => {
    const planner = new Planner(pyramid);
    const steps = [
      { forecast: forecastOf(RIGHT) },
      { forecast: { ...forecastOf({ ...RIGHT, dx: -3000 }), t: 100 } },
      { target: { ...HOME, rotation: 90 } },
      { link: { ...SLOW, roundTripMs: 3000 } },
    ];
    const situation = { now: 200 };
    const plans = steps.map((step) => names(guesses(Object.assign(situation, step), planner)));
    assert.equal(new Set(plans.map(String)).size, steps.length);
  });

  test("at rest the plan is bounded and does not change, so the viewer goes quiet", () => {
    const forecast = forecastOf({ ...RIGHT, chance: 1, dx: 1e6 });
    const link = { roundTripMs: 1e6, bytesPerMs: 1 };
    const planner = new Planner(pyramid);
    const first = plan({ forecast, link }, planner);
    assert.equal(span(first, "x")[1], 105);
    assert.deepEqual(plan({ forecast, link, now: 60_000 }, planner), first);
  });
});

describe("geometry", () => {
  test("a shift and an offset undo each other", () => {
    const view = { ...HOME, zoom: 0.3, rotation: 37, flip: true };
    const { dx, dy } = screenOffset(view, shifted(view, 120, -45));
    assert.ok(Math.hypot(dx - 120, dy + 45) < 1e-6);
  });

  test("the point under the cursor stays still throughout a zoom", () => {
    const underCursor = (view) => view.x + 300 / view.zoom;
    const end = { ...HOME, zoom: 4, x: HOME.x + 225 };
    assert.ok(Math.abs(underCursor(between(HOME, end, 0.5)) - underCursor(HOME)) < 1e-6);
  });
});
