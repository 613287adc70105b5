// Wraps localStorage or sessionStorage so that nothing is thrown when it is full or forbidden.

/** @param {"localStorage" | "sessionStorage"} name */
export function optionalStorage(name) {
  return {
    /** @param {string} key */
    getItem: (key) => attempt(() => window[name].getItem(key)) ?? null,
    /** @param {string} key */
    removeItem: (key) => attempt(() => window[name].removeItem(key)),
    /**
     * @param {string} key
     * @param {string} value
     */
    setItem(key, value) {
      // If the new value does not fit, the old one must not be taken for it.
      attempt(() => window[name].removeItem(key));
      attempt(() => window[name].setItem(key, value));
    },
  };
}

/**
 * @template Result
 * @param {() => Result} action
 */
function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}
