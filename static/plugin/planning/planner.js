/** Decides which tiles of one image are wanted now, and in what order. */

import { neededTiles, ranked, ringTiles } from "./certain.js";
import { gainPerWaste, raysOf } from "./chances.js";
import { between, screenOffset, shareShown, shifted, tileSizePx, tilesInView } from "./geometry.js";

/** @import { Ray } from "./chances.js" */
/** @import { PlacedTile } from "./geometry.js" */
/** @import { Forecast, LinkEstimate, Move, PlannedTile, Pyramid, Situation, View } from "./types.js" */

/** Chosen in the blur benchmark's simulator, on other people than those it reports on. */
export const TUNING = {
  /** The budget: the least gain for which a tile is fetched. A lower price buys more tiles. */
  price: 0.65,
  /** How far off a tile can wait: this much, and more for each ms that the link makes it wait. */
  leadPx: 200,
  leadPxPerMs: 1.5,
  /** How far the view moves on while a late tile loads. */
  latePx: 220,
  /** How far a forecast is trusted when it says that a tile will not be wasted. */
  sureness: 0.8,
  /** The target's latest movement goes on with this chance, for this many times as far. */
  momentumChance: 0.6,
  momentumReach: 3,
  /** A zoom needs a screenful at once, so each of its tiles is awaited this much longer. */
  zoomGain: 2.8,
};

const MOMENTUM_MS = 100;
const RING_TILES = 1;
/** A service that takes this much longer than the link gives too little warning to go without ring. */
const TOO_LATE_MS = 400;
const DEEPEST_GUESS_TILES = 4;
const LEAD_STEP_PX = 50;
const TARGET_MEMORY_MS = 2000;
const USUAL_TILE_BYTES = 15_000;
const SIZE_SMOOTHING = 0.05;
/** Stops on the way to a zoom's median end, and the chance that it gets as far as each. */
const ZOOM_STOPS = [
  { share: 0.5, reached: 0.9 },
  { share: 1, reached: 0.5 },
];
const NOT_MOVED = { dx: 0, dy: 0 };

export class Planner {
  #pyramid;
  #tuning;
  /** @type {{now: number, target: View}[]} Recent targets, to place a forecast that comes late. */
  #targets = [];
  /** @type {Map<number, number>} The usual size of a tile, by level. */
  #bytes = new Map();
  #newest = { t: NaN, lateMs: 0 };
  #last = { question: "", tiles: /** @type {PlannedTile[]} */ ([]) };

  /** @param {Pyramid} pyramid */
  constructor(pyramid, tuning = TUNING) {
    this.#pyramid = pyramid;
    this.#tuning = tuning;
  }

  /**
   * Notes the size of a downloaded tile.
   * @param {number} level
   * @param {number} bytes
   */
  sized(level, bytes) {
    const usual = this.#bytes.get(level) ?? USUAL_TILE_BYTES;
    this.#bytes.set(level, usual + (bytes - usual) * SIZE_SMOOTHING);
  }

  /**
   * Every tile that is wanted now, held or not, best first.
   * @param {Situation} situation
   * @returns {PlannedTile[]}
   */
  plan(situation) {
    const { now, target, forecast, link } = situation;
    this.#targets.push({ now, target });
    while (this.#targets[1]?.now < now - TARGET_MEMORY_MS) this.#targets.shift();
    if (forecast && forecast.t !== this.#newest.t) {
      this.#newest = { t: forecast.t, lateMs: now - forecast.t - link.roundTripMs };
    }
    const needsRing = !forecast || this.#newest.lateMs > TOO_LATE_MS;
    const guesses = [
      ...(forecast ? this.#forecastTiles(situation, forecast) : []),
      ...(needsRing ? ringTiles(this.#pyramid, target, RING_TILES) : []),
    ];
    return ranked(neededTiles(this.#pyramid, situation), guesses);
  }

  /**
   * @param {Situation} situation
   * @param {Forecast} forecast
   */
  #forecastTiles({ now, target, link }, { t, view: { moves } }) {
    const before = this.#targetAt(now - MOMENTUM_MS);
    const leadPx = this.#leadPx(target, link);
    // While the springs settle, frame after frame asks the same question.
    const question = JSON.stringify([t, target, before, Math.round(leadPx / LEAD_STEP_PX)]);
    if (question === this.#last.question) return this.#last.tiles;

    const origin = this.#targetAt(t);
    const done = screenOffset(origin, target);
    const rays = [
      ...moves.filter((move) => move.zoom === 1).flatMap((move) => raysOf(move, done)),
      ...raysOf(this.#momentum(before, target), NOT_MOVED),
    ];
    const zooms = moves.filter((move) => move.zoom !== 1);
    const tiles = [
      ...this.#panTiles(target, rays, leadPx),
      ...zooms.flatMap((move) => this.#zoomTiles(target, origin, move)),
    ];
    this.#last = { question, tiles };
    return tiles;
  }

  /**
   * Grows with the time that the link takes to bring a row and a column of tiles.
   * @param {View} target
   * @param {LinkEstimate} link
   */
  #leadPx(target, link) {
    const edgeTiles = (target.width + target.height) / tileSizePx(this.#pyramid, target);
    const waitMs = link.roundTripMs + (edgeTiles * this.#tileBytes(target)) / link.bytesPerMs;
    return this.#tuning.leadPx + this.#tuning.leadPxPerMs * waitMs;
  }

  /**
   * @param {View} target
   * @param {Ray[]} rays
   * @param {number} leadPx
   */
  #panTiles(target, rays, leadPx) {
    const pace = { ...this.#tuning, leadPx };
    const depthPx = DEEPEST_GUESS_TILES * tileSizePx(this.#pyramid, target);
    return this.#worthFetching(tilesInView(this.#pyramid, target, depthPx), (tile) =>
      shareShown(tile, target) > 0 ? 0 : gainPerWaste(tile, target, rays, pace),
    );
  }

  /**
   * The target's latest movement, carried on: it is known a round trip before any forecast of it.
   * @param {View} before
   * @param {View} target
   * @returns {Move}
   */
  #momentum(before, target) {
    const { momentumChance, momentumReach } = this.#tuning;
    const { dx, dy } = before.zoom === target.zoom ? screenOffset(before, target) : NOT_MOVED;
    return {
      chance: momentumChance,
      dx: dx * momentumReach,
      dy: dy * momentumReach,
      spread: 0.2,
      stretch: 0.8,
      zoom: 1,
    };
  }

  /**
   * @param {View} target
   * @param {View} origin
   * @param {Move} move
   */
  #zoomTiles(target, origin, move) {
    const median = { ...shifted(origin, move.dx, move.dy), zoom: origin.zoom * move.zoom };
    return ZOOM_STOPS.flatMap(({ share, reached }) => {
      const view = between(origin, median, share);
      const cost = this.#tileBytes(view) / this.#tileBytes(target);
      const gain = (this.#tuning.zoomGain * move.chance * reached) / cost;
      return this.#worthFetching(
        tilesInView(this.#pyramid, view),
        (tile) => gain * shareShown(tile, view),
      );
    });
  }

  /** @param {number} time */
  #targetAt(time) {
    return (this.#targets.findLast(({ now }) => now <= time) ?? this.#targets[0]).target;
  }

  /** @param {View} view */
  #tileBytes({ zoom }) {
    return this.#bytes.get(this.#pyramid.levelAt(zoom)) ?? USUAL_TILE_BYTES;
  }

  /**
   * @param {PlacedTile[]} tiles
   * @param {(tile: PlacedTile) => number} gainOf
   */
  #worthFetching(tiles, gainOf) {
    /** @type {PlannedTile[]} */
    const planned = [];
    for (const tile of tiles) {
      const gain = gainOf(tile);
      if (gain >= this.#tuning.price) {
        const { level, x, y } = tile;
        planned.push({ level, x, y, tier: "forecast", worth: gain / (1 + gain) });
      }
    }
    return planned;
  }
}
