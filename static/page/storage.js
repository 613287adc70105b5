// Wraps localStorage or sessionStorage so that nothing is thrown when it is full or forbidden.

/** @param {"localStorage" | "sessionStorage"} name */
export function optionalStorage(name) {
  return {
    keys: () => attempt(() => Object.keys(window[name])) ?? [],
    /** @param {string} key */
    getItem: (key) => attempt(() => window[name].getItem(key)) ?? null,
    /** @param {string} key */
    removeItem: (key) => attempt(() => window[name].removeItem(key)),
    /**
     * @param {string} key
     * @param {string} value
     * @returns {boolean} Whether it was stored. If not, the old value stays.
     */
    setItem(key, value) {
      const isStored = attempt(() => {
        window[name].setItem(key, value);
        return true;
      });
      return isStored ?? false;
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
