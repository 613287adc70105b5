/** The browser's half of the benchmark: opens a viewer, replays a script, and watches for blur. */

import { Foreslide } from "../../static/plugin/foreslide.js";
import { framesOf, viewAt } from "./motion.js";
import { plannerFactory } from "./strategies.js";

/** @import { Script, ScriptEvent } from "./motion.js" */

/**
 * @typedef {object} Trial
 * @property {Script} script
 * @property {string} strategy
 * @property {Record<string, number>} settings
 * @property {string} dzi
 * @property {string} service
 */

const OpenSeadragon = /** @type {any} */ (globalThis).OpenSeadragon;
const TUNED = { immediateRender: true, maxTilesPerFrame: 4, maxImageCacheCount: 1000 };
const ROUNDING = 1e-9;
const POINTER_EVENTS = { move: "pointermove", down: "pointerdown", up: "pointerup" };

/** @returns {Promise<number>} */
const nextFrame = () => new Promise(requestAnimationFrame);

/**
 * The share of the viewport that shows the slide, but not by tiles of the level that it needs.
 * It rests on what OpenSeadragon draws, and on none of the plug-in's code.
 * @param {any} image
 * @param {any[]} tiles
 */
function blurredShare(image, tiles) {
  const { viewport, source, minPixelRatio } = image;
  const zoom = viewport.viewportToImageZoom(viewport.getZoom(true));
  const level = source.maxLevel + Math.min(Math.floor(Math.log2(zoom / minPixelRatio)), 0);
  const view = viewport.getBounds(true);
  const areaShown = (/** @type {any} */ { x, y, width, height }) =>
    Math.max(Math.min(x + width, view.x + view.width) - Math.max(x, view.x), 0) *
    Math.max(Math.min(y + height, view.y + view.height) - Math.max(y, view.y), 0);
  const sharp = tiles
    .filter((tile) => tile.level === level)
    .reduce((area, tile) => area + areaShown(tile.bounds), 0);
  const share = (areaShown(image.getBounds()) - sharp) / (view.width * view.height);
  return share < ROUNDING ? 0 : share;
}

/**
 * A drawer that paints nothing: software rendering would add blur of its own by dropping frames.
 * @param {(image: any, tiles: any[]) => void} onDraw
 */
function idleDrawer(onDraw) {
  return class extends OpenSeadragon.DrawerBase {
    static isSupported = () => true;
    getType() {
      return "idle";
    }
    getSupportedDataFormats() {
      return ["context2d", "image", "imageBitmap"];
    }
    _createDrawingElement() {
      return document.createElement("div");
    }
    draw(/** @type {any[]} */ images) {
      const isNavigator = this.viewer instanceof OpenSeadragon.Navigator;
      for (const image of isNavigator ? [] : images) {
        onDraw(
          image,
          image.getTilesToDraw().map((/** @type {any} */ { tile }) => tile),
        );
      }
    }
    canRotate() {
      return true;
    }
    destroy() {}
    setImageSmoothingEnabled() {}
  };
}

/**
 * @param {Element} surface
 * @param {ScriptEvent} event
 * @param {boolean} pressed
 */
function dispatch(surface, [, action, clientX, clientY], pressed) {
  const common = { clientX, clientY, bubbles: true, cancelable: true, buttons: Number(pressed) };
  if (action === "in" || action === "out") {
    const deltaY = action === "in" ? -100 : 100;
    surface.dispatchEvent(new WheelEvent("wheel", { ...common, deltaY }));
    return;
  }
  const mouse = { pointerId: 1, pointerType: "mouse", isPrimary: true };
  const type = POINTER_EVENTS[/** @type {keyof typeof POINTER_EVENTS} */ (action)];
  const button = action === "move" ? -1 : 0;
  surface.dispatchEvent(new PointerEvent(type, { ...common, ...mouse, button }));
}

/**
 * Opens the viewer at the script's first view, and once that is sharp gives the replay to call.
 * @param {Trial} trial
 */
export async function prepare({ script, strategy, settings, dzi, service }) {
  /** @type {Set<string>} */
  const drawn = new Set();
  let share = 1;
  const viewer = OpenSeadragon({
    id: "viewer",
    drawer: idleDrawer((image, tiles) => {
      share = blurredShare(image, tiles);
      for (const tile of tiles) drawn.add(tile.getUrl());
    }),
    showNavigationControl: false,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: false },
    // A late frame delivers two notches at once, and the second must still count.
    minScrollDeltaTime: -1,
    showNavigator: script.surface === "navigator",
    navigatorPosition: "TOP_LEFT",
    navigatorWidth: script.navigatorPx,
    navigatorHeight: script.navigatorPx,
    navigatorAutoFade: false,
    ...(strategy === "tuned" && { ...TUNED, ...settings }),
  });

  let began = Infinity;
  const frames = framesOf(script);
  const future = (/** @type {number} */ now) => viewAt(frames, now - began);
  const options = { service, predictions: strategy === "foreslide" };
  const plugin = ["stock", "tuned"].includes(strategy)
    ? null
    : new Foreslide(viewer, options, plannerFactory(strategy, settings, future));

  await new Promise((resolve, reject) => {
    viewer.addOnceHandler("open-failed", (/** @type {Error} */ { message }) => reject(message));
    viewer.addOnceHandler("open", () => {
      const { x, y, zoom } = frames[0].target;
      viewer.viewport.zoomTo(viewer.viewport.imageToViewportZoom(zoom), null, true);
      viewer.viewport.panTo(viewer.viewport.imageToViewportCoordinates(x, y), true);
      resolve(null);
    });
    viewer.open(dzi);
  });
  while (share > 0) await nextFrame();

  return async function replay() {
    const surface = script.surface === "navigator" ? viewer.navigator.canvas : viewer.canvas;
    const before = plugin?.stats();
    const shares = [];
    let [next, pressed] = [0, false];
    began = await nextFrame();
    for (let now = 0; now < script.endMs; now = (await nextFrame()) - began) {
      shares.push([now, share]);
      for (; script.events[next]?.[0] <= now; next++) {
        const action = script.events[next][1];
        if (action === "down" || action === "up") pressed = action === "down";
        dispatch(surface, script.events[next], pressed);
      }
    }
    const { x, y } = viewer.viewport.viewportToImageCoordinates(viewer.viewport.getCenter());
    const after = plugin?.stats();
    return {
      shares,
      drawn: [...drawn],
      centre: [x, y],
      workMs: before && after ? after.workMs - before.workMs : 0,
      transport: after?.transport ?? "http",
      predictor: after?.predictor ?? "off",
    };
  };
}
