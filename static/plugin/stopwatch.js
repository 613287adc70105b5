/** Adds up the time that the plug-in spends on the main thread. */
export class Stopwatch {
  totalMs = 0;
  #running = false;

  /**
   * @template {any[]} Args
   * @param {(...args: Args) => void} work
   * @returns {(...args: Args) => void}
   */
  timed(work) {
    return (...args) => {
      if (this.#running) return work(...args);
      const start = performance.now();
      this.#running = true;
      try {
        work(...args);
      } finally {
        this.#running = false;
        this.totalMs += performance.now() - start;
      }
    };
  }
}
