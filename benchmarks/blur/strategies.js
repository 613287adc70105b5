/** The planners that Foreslide's is measured against. They differ from it only in what they guess. */

import { neededTiles, ranked, ringTiles } from "../../static/plugin/planning/certain.js";
import {
  screenOffset,
  shareShown,
  shifted,
  tileSizePx,
  tilesInView,
} from "../../static/plugin/planning/geometry.js";
import { Planner, TUNING } from "../../static/plugin/planning/planner.js";

/** @import { PlannedTile, Pyramid, Situation, View } from "../../static/plugin/planning/types.js" */

/** @typedef {Record<string, number>} Settings */
/** @typedef {(situation: Situation) => PlannedTile[]} Guesser */
/** @typedef {(now: number) => View} Future What will really be on screen at a time. */

const VELOCITY_WINDOW_MS = 100;
const HEADING_STEP_PX = 60;
const ORACLE_STEP_MS = 50;

/**
 * The rings around a few stops on the way from the target to a shift of it.
 * @param {Pyramid} pyramid
 * @param {View} target
 * @param {{dx: number, dy: number}} shift
 * @param {Settings} settings
 */
function ringAndAhead(pyramid, target, { dx, dy }, { margin, marginAhead }) {
  const ahead = [1 / 3, 2 / 3, 1].flatMap((share) =>
    ringTiles(pyramid, shifted(target, dx * share, dy * share), marginAhead).map((tile) => ({
      ...tile,
      worth: tile.worth * (1.2 - 0.6 * share),
    })),
  );
  return [...ringTiles(pyramid, target, margin), ...ahead];
}

/** @type {Record<string, (pyramid: Pyramid, settings: Settings, future: Future) => Guesser>} */
const GUESSERS = {
  ring:
    (pyramid, { margin }) =>
    ({ target }) =>
      ringTiles(pyramid, target, margin),

  /** Some tiles along the way that the view last moved, also while it rests. */
  heading(pyramid, settings) {
    /** @type {View | undefined} */
    let mark;
    let heading = { dx: 0, dy: 0 };
    return ({ target }) => {
      if (mark?.zoom !== target.zoom) mark = target;
      const { dx, dy } = screenOffset(mark, target);
      const length = Math.hypot(dx, dy);
      if (length >= HEADING_STEP_PX) {
        heading = { dx: dx / length, dy: dy / length };
        mark = target;
      }
      const aheadPx = settings.ahead * tileSizePx(pyramid, target);
      const shift = { dx: heading.dx * aheadPx, dy: heading.dy * aheadPx };
      return ringAndAhead(pyramid, target, shift, settings);
    };
  },

  /** The target's velocity carried on. It is measured in the page, so it is never late. */
  velocity(pyramid, settings) {
    /** @type {{now: number, target: View}[]} */
    const recent = [];
    return ({ now, target }) => {
      recent.push({ now, target });
      while (recent[1]?.now <= now - VELOCITY_WINDOW_MS) recent.shift();
      const before = recent[0].target.zoom === target.zoom ? recent[0].target : target;
      const { dx, dy } = screenOffset(before, target);
      const times = settings.aheadMs / VELOCITY_WINDOW_MS;
      return ringAndAhead(pyramid, target, { dx: dx * times, dy: dy * times }, settings);
    };
  },

  oracle:
    (pyramid, { aheadMs }, future) =>
    ({ now }) => {
      /** @type {PlannedTile[]} */
      const tiles = [];
      for (let ms = ORACLE_STEP_MS; ms <= aheadMs; ms += ORACLE_STEP_MS) {
        const view = future(now + ms);
        for (const tile of tilesInView(pyramid, view)) {
          const worth = (0.9 + 0.1 * shareShown(tile, view)) / (1 + ms / ORACLE_STEP_MS);
          tiles.push({ level: tile.level, x: tile.x, y: tile.y, tier: "forecast", worth });
        }
      }
      return tiles;
    },
};

/**
 * @param {string} strategy
 * @param {Settings} settings
 * @param {Future} future
 * @returns {(pyramid: Pyramid) => Pick<Planner, "plan" | "sized">}
 */
export function plannerFactory(strategy, settings, future) {
  if (strategy === "foreslide") {
    return (pyramid) => new Planner(pyramid, { ...TUNING, ...settings });
  }
  return (pyramid) => {
    const guess = GUESSERS[strategy](pyramid, settings, future);
    return {
      plan: (situation) => ranked(neededTiles(pyramid, situation), guess(situation)),
      sized() {},
    };
  };
}
