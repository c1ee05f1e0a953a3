// Timers, which last as long as their call. The server keeps the clock: see `wakeIn`.
// oxlint-disable-next-line no-unused-expressions -- the worker takes the value of the file
(function (/** @type {Core} */ { fail }) {
  /** @typedef {{due: number, every: number | undefined, run(): void}} Timer */
  /** @type {Map<number, Timer>} */
  const timers = new Map();
  let lastId = 0;

  /** @param {boolean} repeats @returns {typeof setTimeout} */
  const setter =
    (repeats) =>
    (callback, delay, ...values) => {
      if (typeof callback !== "function") throw new TypeError("A timer needs a function");
      const wait = Math.min(Math.max(Number(delay) || 0, 1), 2 ** 31);
      const run = () => callback(...values);
      timers.set(++lastId, { due: performance.now() + wait, every: repeats ? wait : undefined, run });
      return lastId;
    };
  const cancel = (/** @type {number | undefined} */ id) => void timers.delete(Number(id));

  function first() {
    /** @type {[number, Timer] | undefined} */
    let first;
    for (const entry of timers) if (!first || entry[1].due < first[1].due) first = entry;
    return first;
  }

  /** @type {Timers} */
  const part = {
    setTimeout: setter(false),
    setInterval: setter(true),
    clearTimeout: cancel,
    clearInterval: cancel,
    clear: () => timers.clear(),
    next() {
      const due = first()?.[1].due;
      return due === undefined ? undefined : Math.max(Math.ceil(due - performance.now()), 0);
    },
    fire(now) {
      const entry = first();
      if (!entry || entry[1].due > now) return false;
      const [id, timer] = entry;
      if (timer.every) timer.due = now + timer.every;
      else timers.delete(id);
      try {
        timer.run();
      } catch (error) {
        fail(error);
      }
      return true;
    },
  };
  return part;
});
