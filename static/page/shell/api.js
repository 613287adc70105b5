// The service's HTTP routes. URLs are relative to the page, so any path prefix works.

/**
 * @typedef {{ id: string, name: string, thumbnail: string }} ListedSlide
 * @typedef {{ total: number, scanning: boolean, slides: ListedSlide[] }} Listing
 *
 * @typedef {object} Channel
 * @property {number} index
 * @property {string} name
 * @property {string} color
 * @property {number} low
 * @property {number} high
 * @property {number} minimum
 * @property {number} maximum
 * @property {boolean} visible
 *
 * @typedef {object} Slide
 * @property {string} id
 * @property {string} name
 * @property {string} dzi
 * @property {boolean} synthetic
 * @property {number} width
 * @property {number} height
 * @property {number | null} microns_per_pixel
 * @property {number | null} magnification
 * @property {string} background
 * @property {Channel[]} channels
 */

export class ServiceError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if no answer came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} query
 * @param {number} offset
 * @param {number} limit
 * @returns {Promise<Listing>}
 */
export function listSlides(query, offset, limit) {
  return get(
    `v1/slides?${new URLSearchParams({ q: query, offset: `${offset}`, limit: `${limit}` })}`,
  );
}

/**
 * @param {string} id
 * @returns {Promise<Slide>}
 */
export function describeSlide(id) {
  return get(`v1/slides/${encodeURIComponent(id)}`);
}

/** @returns {Promise<{ recording: boolean, ready: boolean }>} */
export function getStatus() {
  return get("v1/status");
}

/** @param {string} name A slide's path below the served folder. */
export function splitName(name) {
  const slash = name.lastIndexOf("/");
  return { folder: name.slice(0, Math.max(slash, 0)), file: name.slice(slash + 1) };
}

/** @param {string} url */
async function get(url) {
  const response = await fetch(url).catch(() => {
    throw new ServiceError(0, "Check that it is running, and that you are connected.");
  });
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const reason = typeof body?.detail === "string" ? body.detail : "";
  throw new ServiceError(response.status, reason || `The service answered ${response.status}.`);
}
