/** Decides which tiles of one image are wanted now, and in what order. docs/prefetching.md says how. */

import { Futures, PAN_MOMENTUM_MS, ZOOM_MOMENTUM_MS } from "./futures.js";
import { History, isSameView } from "./history.js";
import { TileSizes } from "./sizes.js";
import { PRICES, TUNING } from "./tuning.js";
import { usualMoves } from "./usual-moves.js";
import { cursorAhead } from "./vectors.js";
import { Valuer } from "./worth.js";

/** @import { PlannedTile, Pyramid, Situation, View } from "./types.js" */

/** The network at which a budget has its listed price: 10 Mbit/s. */
const USUAL_BYTES_PER_MS = 1250;
/** A service that takes this much longer than the network gives too little warning to be followed. */
const TOO_LATE_MS = 400;
/** An animation, or tiles that arrive, renew the plan no more often than these. */
const ANIMATION_GAP_MS = 60;
const ARRIVAL_GAP_MS = 90;
/** While the view moves, a plan is kept this long unless the target has moved this far. */
const DRAG_GAP_MS = 45;
const DRAG_SLACK_PX = 60;

/**
 * @typedef {object} LastPlan
 * @property {number} now
 * @property {View} current
 * @property {View} target
 * @property {boolean} isMoving Whether an animation was under way, so that more calls will follow.
 * @property {unknown[]} causes A change in any of these calls for a new plan.
 * @property {PlannedTile[]} tiles
 */

export class Planner {
  #tuning;
  #prices;
  #history = new History();
  #noSizes;
  #futures;
  #valuer;
  #newest = { t: NaN, lateMs: 0 };
  #hasArrivals = false;
  /** @type {LastPlan | null} */
  #last = null;

  /** @param {Pyramid} pyramid */
  constructor(pyramid, tuning = TUNING, prices = PRICES) {
    this.#tuning = tuning;
    this.#prices = prices;
    this.#futures = new Futures(pyramid, tuning);
    this.#noSizes = new TileSizes(pyramid);
    this.#valuer = new Valuer(pyramid, tuning);
  }

  arrived() {
    this.#hasArrivals = true;
  }

  /**
   * Every tile that is wanted now, held or not, best first. It is the last array again if too
   * little has changed.
   * @param {Situation} situation
   */
  plan(situation) {
    const { now, current, target, cursor, budget, chanceShown } = situation;
    const history = this.#history;
    history.note(now, target, cursor);
    const forecast = this.#timelyForecast(situation);
    const isCursorMoving = history.isCursorMoving(now);
    const isMoving = !isSameView(current, target, 1);
    const causes = [
      history.target,
      history.targetAt(now - PAN_MOMENTUM_MS) === history.target,
      now - history.zoomedAt < ZOOM_MOMENTUM_MS,
      isCursorMoving || history.cursor,
      isMoving,
      forecast,
      budget,
      chanceShown,
      situation.sizes?.map,
      Boolean(situation.velocity),
    ];
    if (this.#last && !this.#isStale(this.#last, causes, situation)) return this.#last.tiles;

    const tiles = this.#tiles({ ...situation, forecast });
    this.#last = { now, current: { ...current }, target: history.target, isMoving, causes, tiles };
    this.#hasArrivals = false;
    return tiles;
  }

  /**
   * @param {LastPlan} last
   * @param {unknown[]} causes
   * @param {Situation} situation
   */
  #isStale(last, causes, { now, current, target }) {
    const isSoon = now > last.now && now - last.now < DRAG_GAP_MS;
    if (isSoon && last.isMoving && isSameView(target, last.target, DRAG_SLACK_PX)) return false;
    return (
      causes.some((cause, index) => cause !== last.causes[index]) ||
      (now - last.now >= ANIMATION_GAP_MS && !isSameView(current, last.current, 4)) ||
      (now - last.now >= ARRIVAL_GAP_MS && this.#hasArrivals)
    );
  }

  /** @param {Situation} situation */
  #timelyForecast({ now, forecast, network }) {
    if (forecast && forecast.t !== this.#newest.t) {
      this.#newest = { t: forecast.t, lateMs: now - forecast.t - network.roundTripMs };
    }
    return this.#newest.lateMs > TOO_LATE_MS ? null : forecast;
  }

  /** @param {Situation} situation */
  #tiles(situation) {
    const { now, current, target, forecast, network, cursor, velocity } = situation;
    const { budget = "balanced", chanceShown = 1 } = situation;
    const futures = this.#futures;
    const history = this.#history;
    futures.begin(target, network);
    if (chanceShown < 1) futures.addHidden(chanceShown);
    else {
      futures.addMomentum(history, now, cursor?.gesture === "navigator");
      futures.addPath(current);
      if (velocity) futures.addGlide(velocity);
      const ahead = cursorAhead(forecast, history.pointer, target, now);
      if (ahead && history.dragGain) futures.addRestOfDrag(ahead, history.dragGain);
      const hover = cursor?.gesture === "hover" ? ahead : null;
      const moves = forecast?.view.moves ?? usualMoves(history);
      futures.addMoves(
        moves,
        forecast ? history.targetAt(forecast.t) : target,
        history,
        now,
        hover,
      );
      futures.finish();
    }
    const scarcity = (USUAL_BYTES_PER_MS / network.bytesPerMs) ** this.#tuning.congestion;
    const discount = situation.isFilled ? this.#tuning.filledPrice : 1;
    const price = (this.#prices[budget] * scarcity * discount) / 1e6;
    return this.#valuer.tiles(futures, situation, situation.sizes ?? this.#noSizes, price);
  }
}
