// Looks after the slide on one side, left or right, of the stage (stage.js). It opens the slide,
// says why when it cannot, tries again, and notices when the file is replaced or removed.

import { acceptsVersion, describeSlide } from "../shell/api.js";
import { isDeadLink, Message } from "../shell/notices.js";
import { service, ServiceError } from "../shell/service.js";
import { lookFields, readLook } from "./look.js";
import { PaneNotices } from "./pane-notices.js";

/**
 * @import { Place } from "../shell/address.js"
 * @import { Slide } from "../shell/api.js"
 * @import { Stage } from "./stage.js"
 */

const COPY_POLL_MS = 1000;
/** A view that stays blurred this long may mean that the slide's storage is failing. */
const LONG_BLUR_MS = 8000;
const REPLACED_WHILE_OPEN =
  "This slide's file was replaced while it was open. This is the new one.";
const REPLACED_EARLIER = "This slide's file has been replaced. This is the new one.";

/** Fires "change" when its slide, or what is known of it, has changed, and "replaced". */
export class Side extends EventTarget {
  /** Whether a tile of the open slide has failed for good. */
  hasHoles = false;
  /** @type {Slide | null} The slide last opened here. It is kept when its file has gone. */
  slide = null;
  #stage;
  #index;
  #notices = new PaneNotices();
  /** @type {Place | null} */
  #place = null;
  /** Counts the slides asked for, so that a slow answer about an earlier one is dropped. */
  #visit = 0;
  #checkingVisit = 0;
  #hasFailedTiles = false;
  /** Whether the service has refused a tile because the file is no longer of the version shown. */
  #isVersionRefused = false;
  /** False while the slide is shown from an earlier description that has yet to be checked. */
  #isConfirmed = false;
  #sharpAt = 0;

  /**
   * @param {Stage} stage
   * @param {number} index
   */
  constructor(stage, index) {
    super();
    this.#stage = stage;
    this.#index = index;
    this.message = new Message(index ? "second-message" : "message");
    stage.addEventListener("slide", () => this.#notices.showIn(this.#openPane));
    stage.addEventListener("tile-failure", (event) => {
      if (/** @type {CustomEvent} */ (event).detail !== index) return;
      this.#hasFailedTiles = true;
      this.#check();
    });
    stage.addEventListener("version-refused", (event) => {
      if (/** @type {CustomEvent} */ (event).detail !== index) return;
      this.#hasFailedTiles = this.#isVersionRefused = true;
      this.#check();
    });
    service.addEventListener("back", () => this.#check());
    service.addEventListener("status", () => {
      if (service.problem && isDeadLink(service.problem)) return this.#giveUp(service.problem);
      if (this.#openPane?.image?.getFullyLoaded()) this.#sharpAt = performance.now();
      if (performance.now() - this.#sharpAt > LONG_BLUR_MS && !this.hasHoles) this.#check();
    });
  }

  /** @returns {Place | null} What is shown, or else what was asked for. */
  get place() {
    const pane = this.#openPane;
    if (!pane?.slide) return this.#place;
    const { slide, look } = pane;
    return { slide: slide.link, view: pane.view("target"), ...lookFields(slide, look) };
  }

  get #openPane() {
    const exists = this.#index === 0 || this.#stage.isSplit;
    return exists && this.#place && this.#stage.paneOn(this.#index).slide
      ? this.#stage.paneOn(this.#index)
      : null;
  }

  /**
   * @param {Place} place
   * @param {Slide} [known] A description from earlier, which is used at once and then checked.
   */
  open(place, known) {
    this.close();
    this.#place = place;
    this.message.show("Opening the slide…");
    this.dispatchEvent(new Event("change"));
    this.#keepTrying(place, known);
  }

  close() {
    this.#visit += 1;
    this.#place = this.slide = null;
    this.hasHoles = this.#hasFailedTiles = this.#isVersionRefused = false;
    this.#notices.clear();
    this.message.hide();
    // One slide's picture must never stand under another's name.
    if (this.#index === 0 || this.#stage.isSplit) this.#stage.close(this.#index);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {Place} place
   * @param {Slide} [known]
   */
  async #keepTrying(place, known) {
    const visit = ++this.#visit;
    try {
      const slide = known ?? (await describeSlide(place.slide));
      if (visit !== this.#visit) return;
      for (const notice of slide.notices) this.#notices.add(notice);
      await this.#stage.open(this.#index, slide, readLook(slide, place), place.view ?? null);
      this.slide = slide;
      this.#isConfirmed = !known;
      this.#sharpAt = performance.now();
      this.message.hide();
      this.dispatchEvent(new Event("change"));
      if (known) this.#check();
    } catch (error) {
      if (visit === this.#visit) this.#fail(place, error);
    }
  }

  /**
   * @param {Place} place
   * @param {unknown} error
   */
  async #fail(place, error) {
    const visit = this.#visit;
    this.message.showFailure(error, () => this.open(place));
    // A missing file may be on a mount that comes back.
    if (!(error instanceof ServiceError && (error.mayPass || error.status === 404))) return;
    await (error.code === "slide_copying"
      ? new Promise((resolve) => setTimeout(resolve, COPY_POLL_MS))
      : service.nextAnswer());
    if (visit === this.#visit) this.#keepTrying(place);
  }

  /**
   * Take the open slide's picture away, and say why. It returns at the same view if it can.
   *
   * @param {ServiceError} error
   */
  #giveUp(error) {
    const { place, slide } = this;
    if (!place || !this.#openPane) return;
    this.close();
    [this.#place, this.slide] = [place, slide];
    this.dispatchEvent(new Event("change"));
    this.#fail(place, error);
  }

  /** Ask the service about the open slide again, which tells what is wrong if anything is. */
  async #check() {
    const { slide } = this;
    const visit = this.#visit;
    if (!slide || !this.#openPane || this.#checkingVisit === visit) return;
    this.#checkingVisit = visit;
    this.#sharpAt = performance.now();
    const wasRefused = this.#isVersionRefused;
    let answer = await descriptionToShow(slide, wasRefused);
    let hasWaited = false;
    while (visit === this.#visit && answer instanceof ServiceError && answer.mayPass) {
      // The header already reports an outage or a lost sign-in.
      if (!answer.isOutage && answer.status !== 401) this.#notices.add(answer.message, "storage");
      await service.nextAnswer();
      answer = await descriptionToShow(slide, wasRefused);
      hasWaited = true;
    }
    if (visit !== this.#visit) return;
    this.#checkingVisit = 0;
    this.#notices.remove("storage");
    const wasConfirmed = this.#isConfirmed;
    this.#isConfirmed = true;
    if (answer instanceof ServiceError) {
      this.#giveUp(answer);
    } else if (answer.key !== slide.key) {
      this.dispatchEvent(new Event("replaced"));
      this.open({ slide: answer.link }, answer);
      this.#notices.add(wasConfirmed ? REPLACED_WHILE_OPEN : REPLACED_EARLIER);
    } else if (answer.dzi !== slide.dzi) {
      // The same scan, moved or touched. Opening it anew drops every tile of the other version.
      this.open(/** @type {Place} */ (this.place), answer);
    } else if (this.#isVersionRefused && !wasRefused) {
      this.#check(); // The answer may be older than the refusal.
    } else if (this.#hasFailedTiles) {
      // Tiles that failed during an outage may load now. If they fail again, they are broken.
      if (hasWaited) this.#stage.show(this.#index, {});
      else this.hasHoles = true;
      this.#hasFailedTiles = false;
    }
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * Give the slide's description as it is now, or the one in hand if its tiles are still served.
 * Each replica has its own version for one file, and only the service can tell which ones fit.
 *
 * @param {Slide} slide
 * @param {boolean} isRefused Whether its version is known to be refused. Another replica, which
 *   never opened that version, might accept it.
 * @returns {Promise<Slide | ServiceError>}
 */
async function descriptionToShow(slide, isRefused) {
  try {
    const latest = await describeAgain(slide);
    const isSameScanAndPath = latest.id === slide.id && latest.key === slide.key;
    if (latest.dzi === slide.dzi || !isSameScanAndPath || isRefused) return latest;
    return (await acceptsVersion(slide)) ? slide : latest;
  } catch (error) {
    return /** @type {ServiceError} */ (error);
  }
}

/**
 * The id finds whatever file has this one's path now, and the link finds this one if it has moved.
 *
 * @param {Slide} slide
 */
function describeAgain({ id, link }) {
  return describeSlide(id).catch((error) => {
    if (error.status === 404) return describeSlide(link);
    throw error;
  });
}
