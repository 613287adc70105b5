import { ServiceError } from "./api.js";
import { debounced, find, setText } from "../dom.js";

const TOAST_MS = 5000;

const clearToast = debounced(() => find("#toast").replaceChildren(), TOAST_MS);

/**
 * Say something briefly, over the slide.
 *
 * @param {string} text
 */
export function toast(text) {
  setText("#toast", text);
  clearToast();
}

/**
 * Say something in place of the slide.
 *
 * @param {string} title
 * @param {string} [text]
 * @param {{ label: string, run: () => void }} [action]
 */
export function showMessage(title, text = "", action) {
  setText("#message-title", title);
  setText("#message-text", text);
  const button = find("#message-action");
  button.hidden = !action;
  button.textContent = action?.label ?? "";
  button.onclick = action?.run ?? null;
  find("#message").hidden = false;
}

export function hideMessage() {
  find("#message").hidden = true;
}

/**
 * @param {unknown} error
 * @param {() => void} retry
 */
export function showFailure(error, retry) {
  const status = error instanceof ServiceError ? error.status : undefined;
  const reason = error instanceof Error ? error.message : `${error}`;
  const again = { label: "Try again", run: retry };
  if (status === 401) {
    const signIn = { label: "Sign in", run: () => location.reload() };
    showMessage("You are signed out", "This service needs its access token.", signIn);
  } else if (status === 404) {
    showMessage("This slide is not here", "It may have been moved, renamed or removed.", again);
  } else if (status === 0 || (status ?? 0) >= 502) {
    showMessage("The service cannot be reached", reason, again);
  } else {
    showMessage("This slide cannot be opened", reason, again);
  }
}
