/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en", { maximumFractionDigits: 0 });
}

/** @param {number} bytes */
export function megabytes(bytes) {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/**
 * @param {number} value
 * @param {number} digits How many significant digits to keep.
 */
export function rounded(value, digits) {
  return Number(value.toPrecision(digits));
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
