import { find, fromTemplate, setAttributes } from "../dom.js";
import { showMessage } from "../shell/notices.js";
import { clamp } from "../numbers.js";
import { mendViewer, OpenSeadragon } from "../openseadragon.js";

/**
 * @import * as OSD from "openseadragon"
 * @import { Slide } from "../shell/api.js"
 * @import { View } from "../shell/address.js"
 */

const NAVIGATOR_PX = 190;

/** One OpenSeadragon viewer, addressed in the slide's own pixels. */
export class Pane {
  element = fromTemplate("pane");
  /** @type {Slide | null} */
  #slide = null;
  /** @type {OSD.TiledImage | null} Stays underneath while new channel settings load. */
  #settled = null;
  #fittedZoom = NaN;

  /** @param {{ navigator: boolean }} options */
  constructor({ navigator }) {
    if (!OpenSeadragon) {
      showMessage("OpenSeadragon is missing", "Install Foreslide again: that step fetches it.");
    }
    find("#panes").append(this.element);
    // How tiles load is left at OpenSeadragon's defaults: those are for the plug-in to set.
    this.viewer = OpenSeadragon({
      element: find(".viewer", this.element),
      // Thin clients and remote desktops have no GPU, and WebGL in software is far slower.
      drawer: "canvas",
      showNavigationControl: false,
      showNavigator: navigator,
      navigatorAutoFade: false,
      navigatorOpacity: 1,
      navigatorBorderColor: "var(--surface)",
      navigatorDisplayRegionColor: "#00777d",
      maxZoomPixelRatio: 4,
      minZoomImageRatio: 0.8,
      zoomPerScroll: 1.3,
      preserveImageSizeOnResize: true,
      preserveViewport: true,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
      ...(matchMedia("(prefers-reduced-motion)").matches && { animationTime: 0.1 }),
    });
    mendViewer(this.viewer);
    setAttributes(this.viewer.canvas, {
      role: "application",
      "aria-label": "Slide. Arrow keys move, plus and minus zoom, question mark lists all keys.",
    });
    // OpenSeadragon keeps the keys that pan while held. The page has the rest, wherever focus is.
    this.viewer.addHandler("canvas-key", (event) => {
      event.preventDefaultAction = !/^(Arrow|Key[WASD]$)/.test(event.originalEvent.code);
    });
    // OpenSeadragon restores the zoom only after this event.
    this.viewer.addHandler("after-resize", () => queueMicrotask(() => this.#onResize()));
  }

  /**
   * Never settles if another slide is opened first.
   *
   * @param {Slide} slide
   * @param {string | null} channels
   */
  async open(slide, channels) {
    this.close();
    this.#slide = slide;
    this.#sizeNavigator();
    if (this.viewer.navigator) this.viewer.navigator.element.style.background = slide.background;
    this.element.style.background = slide.background;
    this.#settled = await this.#addImage(slide, channels);
  }

  close() {
    this.#slide = this.#settled = null;
    this.viewer.close();
  }

  /** @param {string | null} channels */
  async showChannels(channels) {
    if (!this.#slide) return;
    const image = await this.#addImage(this.#slide, channels);
    this.#keepOnly(this.#settled, image);
    image.whenFullyLoaded(() => {
      // Removing an image in the midst of the world's update would upset its loop.
      queueMicrotask(() => {
        if (this.viewer.world.getIndexOfItem(image) < 0) return;
        this.#settled = image;
        this.#keepOnly(image);
      });
    });
  }

  /**
   * @param {"current" | "target"} when Where the picture is now, or where it is heading.
   * @returns {View}
   */
  view(when) {
    const { viewport } = this.viewer;
    const current = when === "current";
    const width = this.#slide?.width ?? 1;
    const { x, y } = viewport.getCenter(current).times(width);
    return {
      x,
      y,
      zoom: viewport.getZoom(current) / this.#viewportZoom(1),
      rotation: ((viewport.getRotation(current) % 360) + 360) % 360,
      flip: viewport.getFlip(),
    };
  }

  /**
   * Give the slide pixel that is drawn at a place in the pane.
   *
   * @param {number} across From 0 at the left to 1 at the right.
   * @param {number} down
   */
  placeAt(across, down) {
    const { viewport } = this.viewer;
    const { x, y } = viewport.getContainerSize();
    // pointFromPixel ignores a flip.
    const pixel = new OpenSeadragon.Point(x * (viewport.getFlip() ? 1 - across : across), y * down);
    return viewport.pointFromPixel(pixel, true).times(this.#slide?.width ?? 1);
  }

  /** @param {View | null} view Null shows the whole slide, upright. */
  jumpTo(view) {
    const { viewport } = this.viewer;
    viewport.setRotation((view?.rotation ?? 0) % 360, true);
    viewport.setFlip(view?.flip ?? false);
    if (!view || !this.#slide) return this.fit(true);
    const { width, height } = this.#slide;
    const centre = new OpenSeadragon.Point(clamp(view.x, 0, width), clamp(view.y, 0, height));
    viewport.panTo(centre.divide(width), true);
    viewport.zoomTo(this.#viewportZoom(clamp(view.zoom, ...this.zoomRange())), undefined, true);
  }

  /** Show the whole slide, also after the pane changes size. */
  fit(immediately = false) {
    this.viewer.viewport.goHome(immediately);
    this.#fittedZoom = this.view("target").zoom;
  }

  /** @param {number} zoom CSS pixels per slide pixel. */
  zoomTo(zoom) {
    this.viewer.viewport.zoomTo(this.#viewportZoom(clamp(zoom, ...this.zoomRange())));
    this.viewer.viewport.applyConstraints();
  }

  /** @returns {[least: number, most: number]} */
  zoomRange() {
    const { viewport } = this.viewer;
    const unit = this.#viewportZoom(1);
    return [viewport.getMinZoom() / unit, viewport.getMaxZoom() / unit];
  }

  destroy() {
    this.viewer.destroy();
    this.element.remove();
  }

  /**
   * OpenSeadragon's zoom is the slide's width over the viewer's.
   *
   * @param {number} zoom
   */
  #viewportZoom(zoom) {
    return (zoom * (this.#slide?.width ?? 1)) / this.viewer.viewport.getContainerSize().x;
  }

  /**
   * @param {Slide} slide
   * @param {string | null} channels
   * @returns {Promise<OSD.TiledImage>}
   */
  #addImage(slide, channels) {
    const url = new URL(slide.dzi, location.href);
    if (channels !== null) url.searchParams.set("channels", channels);
    return new Promise((resolve, reject) => {
      this.viewer.addTiledImage({
        tileSource: url.href,
        success: (/** @type {any} */ { item }) => resolve(item),
        error: ({ message }) => reject(new Error(message)),
      });
    });
  }

  /** @param {...(OSD.TiledImage | null)} images */
  #keepOnly(...images) {
    const { world } = this.viewer;
    for (let index = world.getItemCount() - 1; index >= 0; index--) {
      const image = world.getItemAt(index);
      if (!images.includes(image)) world.removeItem(image);
    }
  }

  #onResize() {
    this.#sizeNavigator();
    if (Math.abs(this.view("target").zoom / this.#fittedZoom - 1) < 1e-3) this.fit(true);
  }

  #sizeNavigator() {
    const { navigator } = this.viewer;
    if (!navigator || !this.#slide) return;
    const side = Math.min(
      NAVIGATOR_PX,
      this.element.clientWidth / 3,
      this.element.clientHeight / 3,
    );
    const aspect = clamp(this.#slide.width / this.#slide.height, 0.5, 2);
    navigator.setWidth(Math.round(side * Math.min(1, aspect)));
    navigator.setHeight(Math.round(side / Math.max(1, aspect)));
  }
}
