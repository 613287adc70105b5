/** Exponential backoff, for sockets and for tiles. */

/**
 * Give the wait after some failures in a row. Jitter keeps a site's viewers from returning at once.
 *
 * @param {number} failures At least 1.
 * @param {number} firstMs
 * @param {number} longestMs
 */
export function backoffMs(failures, firstMs, longestMs) {
  return Math.min(firstMs * 1.6 ** (failures - 1), longestMs) * (0.75 + Math.random() / 4);
}
