// Joins the page's parts. The address says what to show, and is kept up with what is shown.

import { fragmentFor, readAddress } from "./shell/address.js";
import { describeSlide, listSlides } from "./shell/api.js";
import { ChannelControls } from "./viewer/channels.js";
import { Disclosure } from "./shell/disclosure.js";
import { debounced, find } from "./dom.js";
import { copyLink, setUpFullScreen, showHeading } from "./shell/header.js";
import { hideMessage, showFailure, showMessage, toast } from "./shell/notices.js";
import { PredictionPanel } from "./prediction/panel.js";
import { showServiceStatus } from "./shell/service-status.js";
import { setUpShortcuts } from "./shell/shortcuts.js";
import { SlideList } from "./shell/slide-list.js";
import { Stage } from "./viewer/stage.js";
import { setUpViewControls } from "./viewer/view-controls.js";

/** @import { Slide } from "./shell/api.js" */

const ADDRESS_PAUSE_MS = 300;
const LOOK_AGAIN_MS = 2000;
/** As in frame.css: below this, the list lies over the slide. */
const listCoversSlide = matchMedia("(width < 1100px)");

const stage = new Stage();
const predictionPanel = new PredictionPanel(stage);
const panels = {
  slides: new Disclosure("slides"),
  channels: new Disclosure("channels"),
  prediction: new Disclosure("prediction", () => predictionPanel.restart()),
};
const slideList = new SlideList(() => {
  uncoverSlide();
  stage.pane.viewer.canvas.focus();
});
const channelControls = new ChannelControls((setting) => {
  if (!stage.slide) return;
  stage.showChannels(setting).catch(() => toast("The channel settings could not be applied."));
  saveAddress();
});

/** Counts changes of address, so that a slow answer to an old one is dropped. */
let visit = 0;
/** The fragment as it was last read or written here. */
let knownHash = "";

async function followAddress() {
  const thisVisit = ++visit;
  knownHash = location.hash;
  const { slide: id, view, channels } = readAddress();
  slideList.select(id);
  // One slide's picture must never stand under another's name.
  stage.close();
  showHeading(null);
  showServiceStatus();
  try {
    if (!id) return await offerSlides(thisVisit);
    showMessage("Opening the slide…");
    const slide = await describeSlide(id);
    if (thisVisit !== visit) return;
    showHeading(slide);
    channelControls.show(slide.channels, channels);
    showPanels(slide);
    await stage.open(slide, view, channelControls.setting);
  } catch (error) {
    if (thisVisit !== visit) return;
    showPanels(null);
    showFailure(error, followAddress);
  }
}

/** @param {number} thisVisit */
async function offerSlides(thisVisit) {
  const { total, scanning, slides } = await listSlides("", 0, 1);
  if (thisVisit !== visit) return;
  if (total === 1 && !scanning) return location.replace(fragmentFor({ slide: slides[0].id }));
  showPanels(null);
  if (total > 1) {
    panels.slides.choose(true);
    return showMessage("Choose a slide", "Pick one from the list, or press / to search.");
  }
  if (scanning) showMessage("Looking for slides…");
  else showMessage("No slides here yet", "Slides put in the served folder appear by themselves.");
  setTimeout(() => thisVisit === visit && followAddress(), LOOK_AGAIN_MS);
}

/** @param {Slide | null} slide */
function showPanels(slide) {
  panels.channels.button.hidden = !slide?.channels.length;
  panels.channels.suggest(true);
  panels.prediction.suggest(slide?.synthetic ?? false);
}

function uncoverSlide() {
  if (listCoversSlide.matches) panels.slides.choose(false);
}

function saveAddress() {
  // The address may already name another slide or view, whose turn has not come.
  if (!stage.slide || location.hash !== knownHash) return;
  const address = {
    slide: stage.slide.id,
    view: stage.pane.view("target"),
    channels: stage.channels,
  };
  history.replaceState(null, "", fragmentFor(address));
  knownHash = location.hash;
}

stage.addEventListener("slide", () => stage.slide && hideMessage());
stage.addEventListener("view", debounced(saveAddress, ADDRESS_PAUSE_MS));
// A missing tile can pass for bare glass, so this stays up for as long as the slide does.
stage.addEventListener("tile-failure", () => (find("#missing-tiles").hidden = false));
// A service that has restarted may have begun to record.
stage.addEventListener("status", showServiceStatus);
window.addEventListener("hashchange", followAddress);
find("#panes").addEventListener("pointerdown", uncoverSlide, { capture: true });
find("#toggle-compare").onclick = async () => {
  const switched = stage.toggleComparison();
  find("#toggle-compare").ariaPressed = `${stage.comparing}`;
  await switched.catch((error) => showFailure(error, followAddress));
};
find("#copy-link").onclick = () => {
  saveAddress();
  copyLink();
};
setUpFullScreen();
setUpViewControls(stage);
setUpShortcuts(stage, slideList, () => {
  panels.slides.choose(true);
  find("#search").select();
});
followAddress();
listSlides("", 0, 1).then(
  ({ total }) => panels.slides.suggest(total > 1 && !listCoversSlide.matches),
  () => {}, // Following the address reports the same failure.
);
