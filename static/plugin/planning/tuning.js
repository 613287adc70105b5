/** The planner's constants. `python -m benchmarks.blur.simulator.tune foreslide` searches them. */

/** @import { Budget } from "./types.js" */

/** OpenSeadragon's springs close all but 1/e of the way to their target in this time. */
export const SPRING_MS = 185;

/** A tile that the view is sure to rest on is worth at least this, and a guess is worth less. */
export const CERTAIN_WORTH = 1;

/**
 * The price of each budget: the least loss, in viewport-seconds, that a megabyte must save.
 * @type {Record<Budget, number>}
 */
export const PRICES = { thrifty: 0.33, balanced: 0.08, generous: 0.012 };

/** How a reading is expected to go on, far ahead. */
export const FILL = {
  /** The views of new tissue that it shows at each level: anywhere, and near the present view. */
  farViews: 2,
  nearViews: 1,
  /** What is left of those at a level finer than any that the person has used. */
  unvisitedShare: 0.5,
  /** The next slide's tiles wait until this slide's have only this share of their chance. */
  nextSlideWeight: 0.3,
  /** @type {Record<Budget, number>} The least chance of being shown at which a tile is fetched. */
  leastChance: { thrifty: Infinity, balanced: 0.19, generous: 0.02 },
};

export const TUNING = {
  /** What it costs to show any level but the right one, in octaves of softness. */
  blurCost: 6,
  /** A tile that is sure to be needed costs no extra bytes, so its price falls by this share. */
  sureness: 0.95,
  /** A guess with this chance of being shown is decoded ahead. */
  decodedChance: 0.2,
  /** What is left of the price where spare bytes would go to the fill anyway. */
  filledPrice: 0.25,
  /** The price rises as the network slows, to this power. */
  congestion: 0.7,
  /** The share of its softness that a guess leaves for coarser tiles, once it is planned itself. */
  plannedShare: 0.03,
  /** A coarser tile counts in full once the sharp tiles on screen will take this long. */
  standInMs: 9000,
  /** Where a view's tiles take this long, the network cannot keep up: those three are then these. */
  starvedMs: 4000,
  starvedBlurCost: 0.3,
  starvedPlannedShare: 0.3,
  starvedStandInMs: 600,
  /** What is left of the worth of a tile, or of the weight of a view, that shows only glass. */
  glassWeight: 0.02,
  /** The same where only the small size of coarser tiles says that it is glass. */
  unmappedGlassWeight: 0.15,
  /** A view this far in the future weighs 1/e as much, since its tiles can be fetched later. */
  panLookAheadMs: 75,
  zoomLookAheadMs: 250,
  /** The look-ahead grows by this share of the time that the network needs for such a view. */
  lookAheadPerWait: 1,
  /** How much forecast moves of each kind weigh. */
  panWeight: 0.8,
  zoomInWeight: 1.3,
  zoomOutWeight: 1.5,
  /** A pan that outruns the network weighs more, by its length to this power. */
  overloadPower: 2.3,
  /** What is left of the weight of zooms while the view moves. */
  whileViewMoves: 0.6,

  /** The weight of a pan going on, and how many times as far as in its last 0.1 s. */
  panMomentum: 0.25,
  panReach: 2,
  /** The weight of a turning wheel going on, and by how many octaves. */
  zoomMomentum: 2.25,
  zoomReach: 0.5,
  /** The weight of the rest of a drag by its vector, and the share of its error that is sideways. */
  vectorWeight: 1,
  vectorSideways: 0.5,
  /** A vector with this `r90` is half trusted to say where a zoom's focus will be. */
  focusTrustPx: 400,
  /** The weight of a glide that the page is making. */
  glideWeight: 4,
  /** The chance that a turning wheel or a sweep of the navigator ends at the present target. */
  chanceGestureEndsHere: 0.2,
};

/** @typedef {typeof TUNING} Tuning */
