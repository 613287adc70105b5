/** Describes a tile's HTTP request as the viewer would make it, for a source's own loader. */

import { describeTile, optionsOf } from "./internals.js";

/**
 * @import { Place } from "../planning/types.js"
 * @import { Entry } from "../tiles/store.js"
 */

/**
 * @param {any} source
 * @param {Place} place
 * @returns {string}
 */
export function urlOfTile(source, { level, x, y }) {
  const url = source.getTileUrl(level, x, y);
  return typeof url === "function" ? url() : url;
}

/**
 * Give the fields of OpenSeadragon's ImageJob that say what to download.
 *
 * @param {Entry} entry
 */
export function requestOf(entry) {
  const { source, viewer, layer, address } = entry.set;
  const tile =
    entry.jobs[0]?.tile ??
    (layer ? describeTile(layer.image, entry) : tileWithoutImage(source, viewer, entry));
  const { crossOriginPolicy, ajaxWithCredentials, timeout } = optionsOf(layer?.image ?? viewer);
  const ownHeaders = tile.loadWithAjax ? tile.ajaxHeaders : null;
  // The service logs a slide as opened unless its tiles are marked. Only a request that may have
  // headers gets the mark, so it never costs a CORS preflight that the token does not.
  const purpose = layer ? null : { Purpose: "prefetch" };
  return {
    src: tile.getUrl(),
    tile,
    source,
    postData: tile.postData,
    loadWithAjax: Boolean(tile.loadWithAjax || address?.headers),
    ajaxHeaders: address?.headers ? { ...address.headers, ...purpose, ...ownHeaders } : ownHeaders,
    crossOriginPolicy,
    ajaxWithCredentials,
    timeout,
  };
}

/**
 * Stand in for OpenSeadragon's Tile, which only an open image can make.
 *
 * @param {any} source
 * @param {any} viewer
 * @param {Place} place
 */
function tileWithoutImage(source, viewer, { level, x, y }) {
  const { loadWithAjax, ajaxHeaders } = optionsOf(viewer);
  return {
    level,
    x,
    y,
    getUrl: () => urlOfTile(source, { level, x, y }),
    postData: source.getTilePostData(level, x, y),
    loadWithAjax,
    ajaxHeaders: { ...ajaxHeaders, ...source.getTileAjaxHeaders(level, x, y) },
  };
}
