/** Encodes bytes as base64, for `data:` URLs and for the token. */

/** Keeps each call's arguments well under any engine's limit. */
const CHUNK_BYTES = 8192;

/**
 * `Uint8Array.prototype.toBase64` does this, but only in browsers since late 2025.
 *
 * @param {Uint8Array} bytes
 */
export function toBase64(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + CHUNK_BYTES));
  }
  return btoa(text);
}
