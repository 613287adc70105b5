// Builds OpenSeadragon's tile source from a slide's description, which saves the round trip for
// its Deep Zoom descriptor.

import { OpenSeadragon } from "../openseadragon.js";
import { lookFields, readLook } from "./look.js";

/**
 * @import * as OSD from "openseadragon"
 * @import { Slide } from "../shell/api.js"
 */

/**
 * OpenSeadragon takes pixels to be square. Where they are not, the image and its tiles are
 * declared taller or shorter, so that they are drawn in their true shape.
 *
 * @param {Slide} slide
 * @returns {OSD.TileSource}
 */
export function tileSourceFor(slide, look = readLook(slide)) {
  const { width, height, tile_size: tileSize, pixel_aspect: stretch } = slide;
  const descriptor = new URL(slide.dzi, location.href);
  const { channels, plane } = lookFields(slide, look);
  if (channels != null) descriptor.searchParams.set("channels", channels);
  if (plane != null) descriptor.searchParams.set("plane", `${plane}`);
  const folder = new URL("slide_files/", descriptor).href;
  const ending = `.${slide.tile_format}${descriptor.search}`;

  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  const pyramid = { width, tileOverlap: slide.tile_overlap, maxLevel };
  const stored = new OpenSeadragon.TileSource({ ...pyramid, height, tileSize });
  const shape = { height: height * stretch, tileWidth: tileSize, tileHeight: tileSize * stretch };
  /** @type {Partial<OSD.TileSource>} */
  const methods = {
    getTileUrl: (level, x, y) => `${folder}${level}/${x}_${y}${ending}`,
    getNumTiles: (level) => stored.getNumTiles(level),
    getTileBounds(level, x, y, isSource) {
      const bounds = stored.getTileBounds(level, x, y, isSource);
      if (!isSource) [bounds.y, bounds.height] = [bounds.y * stretch, bounds.height * stretch];
      return bounds;
    },
  };
  return Object.assign(new OpenSeadragon.TileSource({ ...pyramid, ...shape }), methods);
}
