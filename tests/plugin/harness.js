// Runs in the test page, beside a global OpenSeadragon.
import { attach } from "/plugin/index.js";
import { BlurMeter } from "/plugin/lab/blur-meter.js";
import { SimulatedLink } from "/plugin/lab/simulated-link.js";

const { OpenSeadragon } = window;

/** Open a viewer on the middle of its first image, at one CSS pixel per image pixel. */
async function start({ sources, viewerOptions, options, link, zoom = 1 }) {
  const viewer = OpenSeadragon({
    id: "viewer",
    drawer: "canvas",
    showNavigationControl: false,
    animationTime: 0.3,
    // Chromium serves a repeated <img> from memory, which would hide a second download.
    loadTilesWithAjax: true,
    maxZoomPixelRatio: 8,
    gestureSettingsMouse: { clickToZoom: false },
    ...viewerOptions,
  });
  Object.assign(window, { viewer, meter: new BlurMeter(viewer) });
  viewer.addHandler("tile-load-failed", ({ tile }) => window.failed.push(tile.getUrl()));
  if (link) {
    window.link = new SimulatedLink(link);
    window.link.throttle(viewer);
    if (options) options.WebSocket = window.link.WebSocket;
  }
  if (options) add(options);
  await new Promise((resolve, reject) => {
    viewer.addOnceHandler("open-failed", ({ message }) => reject(new Error(message)));
    addEventListener("error", ({ error }) => reject(error));
    viewer.addOnceHandler("open", resolve);
    viewer.open(sources);
  });
  viewer.viewport.zoomTo(viewer.world.getItemAt(0).imageToViewportZoom(zoom), null, true);
}

function add(options) {
  const foreslide = attach(window.viewer, options);
  foreslide.addEventListener("tile", ({ detail: { image, ...tile } }) =>
    window.tiles.push({ ...tile, image: window.viewer.world.getIndexOfItem(image) }),
  );
  foreslide.addEventListener("prediction", ({ detail }) => window.predictions.push(detail));
  window.foreslide = foreslide;
}

function images() {
  const { world } = window.viewer;
  return Array.from({ length: world.getItemCount() }, (_, index) => world.getItemAt(index));
}

/** What OpenSeadragon itself draws at its finest level, which our geometry is held to. */
function drawn(index = 0) {
  const image = images()[index];
  // A tilted view draws its whole bounding box, so each tile must also lie under some pixel.
  const points = [];
  for (let x = 1; x < innerWidth; x += 9) {
    for (let y = 1; y < innerHeight; y += 9) {
      const point = image.viewport.pointFromPixel(new OpenSeadragon.Point(x, y), true);
      points.push(image.viewportToImageCoordinates(point, true).divide(image.source.dimensions.x));
    }
  }
  const tiles = image
    .getTilesToDraw()
    .filter(({ tile }) => points.some((point) => contains(tile.bounds, point)))
    .map(({ tile }) => [tile.level, tile.x, tile.y]);
  const finest = Math.max(...tiles.map(([level]) => level));
  return tiles.filter(([level]) => level === finest);
}

function contains({ x, y, width, height }, point) {
  return point.x > x && point.x < x + width && point.y > y && point.y < y + height;
}

function isAtRest() {
  const { viewport } = window.viewer;
  return (
    viewport.getBounds(true).equals(viewport.getBounds(false)) &&
    images().every((image) => image.getOpacity() === 0 || image.getFullyLoaded())
  );
}

/** Resolve once the view has been still and sharp, with nothing pending, for some frames. */
async function settled({ prefetches = true } = {}) {
  const deadline = performance.now() + 30_000;
  for (let frames = 0; frames < 4;) {
    await new Promise(requestAnimationFrame);
    const pending = prefetches && window.foreslide?.stats().pending;
    frames = isAtRest() && !pending ? frames + 1 : 0;
    if (performance.now() > deadline) {
      throw new Error(`not settled: ${isAtRest()} ${JSON.stringify(window.foreslide?.stats())}`);
    }
  }
}

/** Move the view by some image pixels. */
function panBy(dx, dy, immediately) {
  const { x: width } = images()[0].source.dimensions;
  window.viewer.viewport.panBy(new OpenSeadragon.Point(dx / width, dy / width), immediately);
}

Object.assign(window, { start, add, drawn, settled, panBy, attach });
Object.assign(window, { tiles: [], predictions: [], failed: [] });
