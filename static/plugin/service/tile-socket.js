import { Connection } from "./connection.js";

/** @import { Download, Outcome } from "../tiles/downloads.js" */

/** Together these keep a message well within the service's limit. */
const REQUESTS_PER_MESSAGE = 16;
const MAX_URL_LENGTH = 2048;
const ID_BYTES = 4;

/** The client of `/v1/tiles`. Every request ends in exactly one outcome. */
export class TileSocket {
  /** @type {Map<number, (outcome: Outcome) => void>} */
  #waiting = new Map();
  /** @type {{get: object[], promote: number[], cancel: number[]}} */
  #outbox = { get: [], promote: [], cancel: [] };
  #lastId = 0;
  #link = document.createElement("a");
  #base;
  #connection;

  /**
   * @param {import("./connection.js").Service} service
   * @param {() => void} onStatus
   */
  constructor(service, onStatus) {
    this.#base = service.url.href;
    this.#connection = new Connection(service, "v1/tiles", {
      opened: onStatus,
      received: (data) =>
        typeof data === "string" ? this.#receiveText(JSON.parse(data)) : this.#receiveTile(data),
      closed: () => {
        this.#outbox = { get: [], promote: [], cancel: [] };
        for (const id of this.#waiting.keys()) this.#settle(id, { kind: "cancelled" });
        onStatus();
      },
      awaitsReply: () => this.#waiting.size > 0,
      probe: () => this.#connection.send({ type: "ping" }),
    });
  }

  get isOpen() {
    return this.#connection.isOpen;
  }

  /** Whether the socket is closed for a worse reason than that it was not needed. */
  get isFailing() {
    return !this.isOpen && this.#connection.failures > 1;
  }

  wake() {
    this.#connection.wake();
  }

  close() {
    this.#connection.close();
  }

  /**
   * Give a tile's address on the socket, or null when it is not one of the service's.
   *
   * @param {string} url
   */
  pathOf(url) {
    // Unlike `new URL`, a link never throws at what a custom source calls a URL.
    this.#link.href = url;
    const { href } = this.#link;
    const fits = href.startsWith(`${this.#base}v1/slides/`) && href.length <= MAX_URL_LENGTH;
    return fits ? href.slice(this.#base.length - 1) : null;
  }

  /**
   * Nothing is sent until `flush`.
   *
   * @param {string} path
   * @param {number} priority
   * @param {(outcome: Outcome) => void} settle
   * @returns {Download}
   */
  request(path, priority, settle) {
    const id = ++this.#lastId;
    this.#waiting.set(id, settle);
    this.#outbox.get.push({ id, url: path, priority });
    return {
      promote: () => this.#outbox.promote.push(id),
      cancel: () => this.#outbox.cancel.push(id),
    };
  }

  flush() {
    const { get, promote, cancel } = this.#outbox;
    while (get.length + promote.length + cancel.length > 0) {
      this.#connection.send({
        type: "tiles",
        get: get.splice(0, REQUESTS_PER_MESSAGE),
        promote: promote.splice(0),
        cancel: cancel.splice(0),
      });
    }
  }

  /** @param {ArrayBuffer} frame */
  #receiveTile(frame) {
    const bytes = new Uint8Array(frame);
    const start = ID_BYTES + 1 + bytes[ID_BYTES];
    const type = String.fromCharCode(...bytes.subarray(ID_BYTES + 1, start));
    const payload = { encoded: { bytes: bytes.subarray(start), type } };
    const id = new DataView(frame).getUint32(0);
    this.#settle(id, { kind: "arrived", payload, bytes: bytes.length });
  }

  /** @param {any} message */
  #receiveText({ type, id, status, message }) {
    if (type === "cancelled") this.#settle(id, { kind: "cancelled" });
    if (type === "error") this.#settle(id, { kind: "failed", status, message });
  }

  /**
   * @param {number} id
   * @param {Outcome} outcome
   */
  #settle(id, outcome) {
    const settle = this.#waiting.get(id);
    this.#waiting.delete(id);
    settle?.(outcome);
  }
}
