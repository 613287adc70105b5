/**
 * Runs the real planners against a model of the link and the store, on a simulated clock.
 * It is for choosing settings quickly; figures come from the browser.
 *
 * Reads one JSON request a line: `{sessions}` loads sessions, and `{strategy, settings, link}`
 * runs them and prints each one's blur and bytes.
 */

import { stdin } from "node:process";
import { createInterface } from "node:readline";

import { shareShown, tileKey, tilesInView } from "../../static/plugin/planning/geometry.js";
import { Link } from "../../static/plugin/planning/link.js";
import { FRAME_MS, framesOf, viewAt } from "./motion.js";
import { plannerFactory } from "./strategies.js";

/** @import { Forecast, PlannedTile, Pyramid } from "../../static/plugin/planning/types.js" */
/** @import { Script } from "./motion.js" */

/** @typedef {{script: Script, forecasts: {message: Forecast, bytes: number}[]}} Session */
/** @typedef {{roundTripMs: number, bytesPerMs: number}} Shape */

const TILE_PX = 256;
const TOP_LEVEL = 20;
/** The benchmark slide's median tile, from full resolution down. */
const TILE_BYTES = [12_300, 17_000, 19_700];
const DECODE_MS = 25;
const SETTLE_MS = 3000;

/** @returns {Pyramid} */
function pyramidOf(/** @type {Script} */ { slide: [width, height] }) {
  return {
    width,
    height,
    levelAt: (zoom) => Math.min(TOP_LEVEL, TOP_LEVEL + Math.floor(Math.log2(zoom * 2))),
    tileSpan: (level) => Array(2).fill(TILE_PX * 2 ** (TOP_LEVEL - level)),
  };
}

/** One bottleneck with a fixed delay each way, and the tiles that have crossed it. */
class Network {
  bytes = 0;
  link = new Link();
  /** @type {Map<number, number>} */
  readyAt = new Map();
  /** @type {{bytes: number, sentAt: number, at: number}[]} */
  #inFlight = [];
  #freeAt = -Infinity;

  /**
   * @param {Shape} shape
   * @param {(level: number, bytes: number) => void} onTile
   */
  constructor(shape, onTile) {
    this.shape = shape;
    this.onTile = onTile;
  }

  /** When the reply arrives to a request sent now. */
  reply(/** @type {number} */ now, /** @type {number} */ bytes) {
    const { roundTripMs, bytesPerMs } = this.shape;
    this.bytes += bytes;
    this.#freeAt = Math.max(this.#freeAt, now + roundTripMs / 2) + bytes / bytesPerMs;
    return this.#freeAt + roundTripMs / 2;
  }

  fetch(/** @type {number} */ now, /** @type {PlannedTile[]} */ plan) {
    while (this.#inFlight[0]?.at <= now) this.link.delivered(this.#inFlight.splice(0, 1)[0]);
    for (const tile of plan) {
      if (this.#inFlight.length >= this.link.slots * (tile.tier === "visible" ? 2 : 1)) break;
      if (this.readyAt.has(tileKey(tile))) continue;
      const bytes = TILE_BYTES[Math.min(TOP_LEVEL - tile.level, TILE_BYTES.length - 1)];
      const at = this.reply(now, bytes);
      this.onTile(tile.level, bytes);
      this.#inFlight.push({ bytes, sentAt: now, at });
      this.readyAt.set(tileKey(tile), at + DECODE_MS);
    }
  }
}

/**
 * @param {Session} session
 * @param {{strategy: string, settings: Record<string, number>, link: Shape}} request
 */
function simulate({ script, forecasts }, { strategy, settings, link: shape }) {
  const frames = framesOf(script);
  const pyramid = pyramidOf(script);
  const planner = plannerFactory(strategy, settings, (ms) => viewAt(frames, ms))(pyramid);
  const network = new Network(shape, (level, bytes) => planner.sized(level, bytes));
  const { link } = network;
  const unsent = strategy === "foreslide" ? forecasts.toReversed() : [];
  /** @type {{message: Forecast, at: number}[]} */
  const coming = [];
  /** @type {Forecast | null} */
  let forecast = null;
  let plan = planner.plan({ ...frames[0], now: -SETTLE_MS, forecast, link });
  for (let now = -SETTLE_MS; now < 0; now += FRAME_MS) network.fetch(now, plan);

  let blur = 0;
  for (const [index, { now, current, target }] of frames.entries()) {
    while (unsent.length && unsent[unsent.length - 1].message.t <= now) {
      const [{ message, bytes }] = unsent.splice(-1);
      coming.push({ message, at: network.reply(now, bytes) });
    }
    const lagPx = Math.hypot(target.x - current.x, target.y - current.y) * target.zoom;
    let stale = index % 2 === 0 && (lagPx > 3 || strategy === "oracle");
    while (coming[0]?.at <= now) [forecast, stale] = [coming.splice(0, 1)[0].message, true];
    if (stale) plan = planner.plan({ now, current, target, forecast, link });
    network.fetch(now, plan);
    for (const tile of tilesInView(pyramid, current)) {
      if ((network.readyAt.get(tileKey(tile)) ?? Infinity) <= now) continue;
      const area = 4 * tile.halfWidth * tile.halfHeight * shareShown(tile, current);
      blur += ((area / (current.width * current.height)) * FRAME_MS) / 1000;
    }
  }
  return { blur, bytes: network.bytes };
}

/** @type {Session[]} */
let sessions = [];
for await (const line of createInterface({ input: stdin })) {
  const request = JSON.parse(line);
  if (request.sessions) sessions = request.sessions;
  else console.log(JSON.stringify(sessions.map((session) => simulate(session, request))));
}
