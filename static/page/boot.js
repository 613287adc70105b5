// Says why when the page's own scripts do not start, where it would otherwise show "Loading…" for
// ever. This is a classic script in old syntax: it must run even where modules cannot.

(function () {
  /** @type {(title: string, text: string) => void} */
  function show(title, text) {
    Object.assign(document.getElementById("message-title") || {}, { textContent: title });
    Object.assign(document.getElementById("message-text") || {}, { textContent: text });
  }

  // Browsers send an Origin header for modules, which the service may refuse behind a proxy.
  function explainRefusal() {
    const title = "The viewer did not load";
    show(title, "Some of its files did not arrive. Reload the page to try again.");
    fetch("v1/status?origin=" + encodeURIComponent(location.origin))
      .then((reply) => reply.json())
      .then((status) => status.origin_problem || status.detail)
      .then((reason) => reason && show(title, reason))
      .catch(() => {});
  }

  window.addEventListener(
    "error",
    (event) => {
      if (document.documentElement.dataset.started) return;
      if (event.target instanceof HTMLScriptElement && event.target.type === "module") {
        explainRefusal();
      } else if (event.target === window && !("OpenSeadragon" in window)) {
        show("OpenSeadragon is missing", "Install Foreslide again: that step fetches it.");
      } else if (event.target === window) {
        show("The viewer did not start", "This browser may be too old. " + event.message);
      }
    },
    true,
  );
})();
