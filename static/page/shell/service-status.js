import { getStatus, ServiceError } from "./api.js";
import { debounced, find, setText } from "../dom.js";

const ASK_AGAIN_MS = 2000;

const askAgainSoon = debounced(showServiceStatus, ASK_AGAIN_MS);

/** A service's first start compiles its filter. It serves tiles meanwhile, but predicts nothing. */
export let warmingUp = false;

/** Say whether the service is there, and whether it records. */
export async function showServiceStatus() {
  try {
    const { recording, ready } = await getStatus();
    warmingUp = !ready;
    if (warmingUp) askAgainSoon();
    find("#recording").hidden = !recording;
    find("#offline").hidden = true;
  } catch (error) {
    const isSignedOut = error instanceof ServiceError && error.status === 401;
    setText("#offline", isSignedOut ? "Signed out: reload to sign in" : "Offline: reconnecting…");
    find("#offline").hidden = false;
    askAgainSoon();
  }
}
