/**
 * The shapes that the planner takes and gives. Two planes appear in it: *image* pixels at full
 * resolution, and *screen* CSS pixels measured from the centre of the viewer.
 */

/**
 * @typedef {object} View
 * @property {number} x The centre, in image pixels.
 * @property {number} y
 * @property {number} zoom Screen pixels per image pixel.
 * @property {number} width The viewer's size, in screen pixels.
 * @property {number} height
 * @property {number} [rotation] Degrees clockwise.
 * @property {boolean} [flip] Mirrors the screen left to right, after the rotation.
 */

/**
 * @typedef {object} Pyramid
 * @property {number} width In image pixels.
 * @property {number} height
 * @property {(zoom: number) => number} levelAt The level that the viewer asks for at a zoom.
 * @property {(level: number) => number[]} tileSpan A tile's width and height, in image pixels.
 */

/**
 * One way that the view may go.
 * @typedef {object} Move
 * @property {number} chance
 * @property {number} dx The median displacement of the view's centre, in screen pixels.
 * @property {number} dy
 * @property {number} spread The standard deviation of its direction, in radians.
 * @property {number} stretch The standard deviation of the logarithm of its length.
 * @property {number} zoom The factor by which the zoom changes.
 */

/** @typedef {{t: number, view: {moves: Move[]}}} Forecast A `prediction` message. */

/** @typedef {{roundTripMs: number, bytesPerMs: number}} LinkEstimate */

/**
 * @typedef {object} Situation
 * @property {number} now On the clock of the forecast's `t`.
 * @property {View} current What is on screen.
 * @property {View} target Where the viewer's springs are heading.
 * @property {Forecast | null} forecast The newest one, or null without the service.
 * @property {LinkEstimate} link
 */

/**
 * @typedef {object} PlannedTile
 * @property {number} level
 * @property {number} x The column.
 * @property {number} y The row.
 * @property {"visible" | "path" | "ring" | "forecast"} tier
 * @property {number} worth Higher goes first; comparable between tiers and between images.
 */

export {};
