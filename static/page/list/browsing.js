// Getting from slide to slide: the list, the next and previous keys, and what the page offers
// while no slide is chosen.

import { find } from "../dom.js";
import { fragmentFor } from "../shell/address.js";
import { listSlides, splitName } from "../shell/api.js";
import { Disclosure } from "../shell/disclosure.js";
import { toast } from "../shell/notices.js";
import { service } from "../shell/service.js";
import { Neighbours } from "./neighbours.js";
import { SlideList } from "./slide-list.js";

/**
 * @import { Navigation } from "../navigation.js"
 * @import { Slide } from "../shell/api.js"
 * @import { Stage } from "../viewer/stage.js"
 * @import { Foresight } from "./foresight.js"
 */

const LOOK_AGAIN_MS = 2000;
/** As in frame.css: below this width, the list lies over the slide. */
const listCoversSlide = matchMedia("(width < 1100px)");

export class Browsing {
  #panel = new Disclosure("slides");
  #neighbours = new Neighbours();
  /** Keys pressed in quick succession take their turns. */
  #steps = Promise.resolve();
  #offerTimer = 0;
  /** @type {Slide | null} The slide whose successor has been asked for. */
  #lookedPast = null;
  #navigation;
  #foresight;
  #list;

  /**
   * @param {Stage} stage
   * @param {Navigation} navigation
   * @param {Foresight} foresight
   */
  constructor(stage, navigation, foresight) {
    this.#navigation = navigation;
    this.#foresight = foresight;
    const uncoverSlide = () => listCoversSlide.matches && this.#panel.choose(false);
    this.#list = new SlideList({
      onAim: (id) => foresight.expect("pointed", id),
      onChoose(id) {
        navigation.open(id);
        uncoverSlide();
        stage.pane.viewer.canvas.focus();
      },
    });
    find("#panes").addEventListener("pointerdown", uncoverSlide, { capture: true });
    find("#toggle-split").onclick = () =>
      stage.isSplit ? navigation.closeSide(1) : this.#openSecond();
    navigation.addEventListener("change", () => this.#onSlideChange());
    navigation.addEventListener("empty", () => this.#offerSlides());
    this.#suggestList();
  }

  focusSearch() {
    this.#panel.choose(true);
    find("#search").select();
  }

  /** @param {1 | -1} step */
  openNeighbour(step) {
    this.#steps = this.#steps.then(() => this.#step(step));
  }

  /**
   * The neighbour that was seen before opens at once. If the list has changed since, the right one
   * takes its place.
   *
   * @param {1 | -1} step
   */
  async #step(step) {
    const navigation = this.#navigation;
    const [from, { scope }] = [navigation.activeId, this.#list];
    const expected = this.#neighbours.remembered(from, step, scope);
    const lookUp = this.#neighbours.find(from, step, scope);
    if (expected) navigation.open(expected.id);
    try {
      const slide = await lookUp;
      if (navigation.activeId !== (expected?.id ?? from)) return;
      if (slide) navigation.open(slide.id);
      else toast(`This is the ${step > 0 ? "last" : "first"} slide in the list.`);
    } catch (error) {
      if (!expected) toast(`The list cannot be loaded. ${/** @type {Error} */ (error).message}`);
    }
  }

  /** Start with another slide of the same folder, which is usually another stain of the case. */
  async #openSecond() {
    const { slide } = this.#navigation.activeSide;
    if (!slide) return;
    const scope = { folder: splitName(slide.name).folder };
    const inFolder = new Neighbours();
    const other = await inFolder
      .find(slide.id, 1, scope)
      .then((next) => next ?? inFolder.find(slide.id, -1, scope))
      .catch(() => null);
    if (slide === this.#navigation.activeSide.slide)
      this.#navigation.openBeside((other ?? slide).id);
  }

  async #onSlideChange() {
    const { activeId, activeSide } = this.#navigation;
    const { slide } = activeSide;
    this.#list.select(activeId, slide?.name);
    if (!slide || slide === this.#lookedPast) return;
    this.#lookedPast = slide;
    const next = await this.#neighbours.find(slide.id, 1, this.#list.scope).catch(() => undefined);
    if (slide === this.#lookedPast) this.#foresight.expect("next", next?.id);
  }

  async #suggestList() {
    try {
      const { total, failing_sources: failing } = await listSlides({ limit: 0 });
      this.#panel.suggest((total > 1 || failing.length > 0) && !listCoversSlide.matches);
    } catch {
      service.nextAnswer().then(() => this.#suggestList());
    }
  }

  async #offerSlides() {
    const { message } = this.#navigation.activeSide;
    const again = () => {
      if (!this.#navigation.activeId) this.#offerSlides();
    };
    clearTimeout(this.#offerTimer);
    if (find("#message").hidden) message.show("Loading…");
    const listing = await listSlides({ limit: 1 }).catch((error) => error);
    if (this.#navigation.activeId) return;
    if (listing instanceof Error) {
      message.showFailure(listing, again);
      return void service.nextAnswer().then(again);
    }
    const { total, scanning, slides, failing_sources: failing } = listing;
    if (total === 1 && !scanning) {
      return location.replace(fragmentFor({ places: [{ slide: slides[0].id }] }));
    }
    if (total > 1) {
      this.#panel.choose(true);
      return message.show("Choose a slide", "Pick one from the list, or press / to search.");
    }
    if (failing.length) {
      message.show("The slides cannot be listed", `${failing[0].name}: ${failing[0].problem}`);
    } else if (scanning) message.show("Looking for slides…");
    else
      message.show("No slides here yet", "Slides put in the served folder appear by themselves.");
    this.#offerTimer = window.setTimeout(again, LOOK_AGAIN_MS);
  }
}
