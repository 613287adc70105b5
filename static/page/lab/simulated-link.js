// A slow network link, simulated inside the page, for a viewer's HTTP tiles and the plug-in's sockets.

import { endJob } from "../openseadragon.js";

const HTTP_CONNECTIONS = 6;

/** A slow link made in the page: a fixed delay, and one bottleneck that all downloads share. */
export class SimulatedLink {
  /** Downloaded so far. */
  bytes = 0;
  #freeAt = 0;
  #freeConnections = HTTP_CONNECTIONS;
  /** @type {((value?: unknown) => void)[]} */
  #waitingForConnection = [];
  /** @type {Set<string>} A browser would serve these from its cache. */
  #fetched = new Set();
  #download;

  /**
   * @param {{rttMs: number, mbitPerSecond: number}} speed Both may be changed later.
   * @param {(url: string) => Promise<Blob>} download Really fetches a tile.
   */
  constructor({ rttMs, mbitPerSecond }, download = fetchTile) {
    this.#download = download;
    this.rttMs = rttMs;
    this.mbitPerSecond = mbitPerSecond;
    /** For `attach`'s option of that name. */
    this.WebSocket = delayedSocketClass(this);
  }

  /**
   * Send a viewer's HTTP tiles over this link, as HTTP/1.1 would. Call it before `attach`.
   *
   * @param {any} viewer
   */
  throttle(viewer) {
    viewer.world.addHandler("add-item", (/** @type {any} */ { item: { source } }) => {
      source.downloadTileStart = (/** @type {any} */ job) =>
        endJob(job, this.#fetch(job.src).then(pictureOf));
      source.downloadTileAbort = () => {};
    });
  }

  /**
   * Give the time at which a reply that sets out now has arrived.
   *
   * @param {number} bytes
   */
  carry(bytes) {
    this.bytes += bytes;
    const start = Math.max(this.#freeAt, performance.now());
    this.#freeAt = start + (bytes * 8) / (this.mbitPerSecond * 1000);
    return this.#freeAt + this.rttMs / 2;
  }

  /** @param {string} url */
  async #fetch(url) {
    if (this.#fetched.has(url)) return this.#download(url);
    if (--this.#freeConnections < 0) await new Promise((go) => this.#waitingForConnection.push(go));
    try {
      await until(performance.now() + this.rttMs / 2);
      const tile = await this.#download(url);
      await until(this.carry(tile.size));
      this.#fetched.add(url);
      return tile;
    } finally {
      this.#freeConnections += 1;
      this.#waitingForConnection.shift()?.();
    }
  }
}

/** @param {SimulatedLink} link */
function delayedSocketClass(link) {
  return class extends EventTarget {
    #socket;
    /** Chains, so that messages keep their order when the delay changes. */
    #sent = Promise.resolve();
    #received = Promise.resolve();

    /**
     * @param {string} url
     * @param {string[]} protocols
     */
    constructor(url, protocols) {
      super();
      this.#socket = new WebSocket(url, protocols);
      this.#socket.binaryType = "arraybuffer";
      this.#socket.onopen = () => this.#pass(new Event("open"), 0);
      this.#socket.onclose = ({ code }) => this.#pass(new CloseEvent("close", { code }), 0);
      this.#socket.onmessage = ({ data }) =>
        this.#pass(new MessageEvent("message", { data }), data.byteLength ?? data.length);
    }

    /** @param {string} data */
    send(data) {
      const due = performance.now() + link.rttMs / 2;
      this.#sent = this.#sent.then(async () => {
        await until(due);
        if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(data);
      });
    }

    close() {
      this.#socket.close();
    }

    /**
     * @param {Event} event
     * @param {number} bytes
     */
    #pass(event, bytes) {
      const due = link.carry(bytes);
      this.#received = this.#received.then(async () => {
        await until(due);
        this.dispatchEvent(event);
      });
    }
  };
}

/** @param {string} url */
async function fetchTile(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} gave status ${response.status}.`);
  return response.blob();
}

/**
 * @param {Blob} tile
 * @returns {Promise<HTMLImageElement>}
 */
function pictureOf(tile) {
  const image = new Image();
  return new Promise((resolve, reject) => {
    image.onload = () => resolve(image);
    image.onerror = () => reject(new Error("The tile cannot be decoded."));
    image.src = URL.createObjectURL(tile);
  }).finally(() => URL.revokeObjectURL(image.src));
}

/** @param {number} time */
async function until(time) {
  const wait = time - performance.now();
  if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
}
