// Turns values into text for a log.
// oxlint-disable-next-line no-unused-expressions -- the worker takes the value of the file
(function (/** @type {Core} */ { tell }) {
  const LONGEST = 8192;

  /** What to use in place of the globals that other runtimes have. @type {Record<string, string>} */
  const INSTEAD = {
    fetch: "Use ctx.fetch with a source.",
    process: "A script reads no variables: put secrets in a source's headers.",
    require: "Use import, with a relative path.",
    module: "Write export default.",
    exports: "Write export default.",
    Buffer: "Use Uint8Array and TextEncoder.",
  };

  /** @returns {string} */
  function show(/** @type {unknown} */ value) {
    if (value instanceof Error) {
      const missing = /^(\w+) is not defined$/.exec(value.message)?.[1] ?? "";
      const help = Object.hasOwn(INSTEAD, missing) ? `. ${INSTEAD[missing]}` : "";
      return `${value.name}: ${String(value.message).slice(0, LONGEST / 2)}${help}\n${value.stack ?? ""}`.trimEnd();
    }
    if (typeof value !== "object") return String(value);
    try {
      return JSON.stringify(value, (_, it) => {
        if (it instanceof Map || it instanceof Set) return [...it];
        return typeof it === "bigint" || it instanceof Error ? String(it) : it;
      });
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  function format(/** @type {unknown[]} */ [first, ...rest]) {
    const fill = (/** @type {string} */ slot) => (rest.length ? show(rest.shift()) : slot);
    const head = typeof first === "string" ? first.replace(/%[sdifoOj]/g, fill) : show(first);
    return [head, ...rest.map(show)].join(" ").slice(0, LONGEST);
  }

  const printer =
    (/** @type {string} */ level) =>
    (/** @type {unknown[]} */ ...values) =>
      tell({ console: [level, values.length ? format(values) : ""] });

  /** @type {Parts["format"]} */
  const part = {
    format,
    explain: (error) => show(error).slice(0, LONGEST),
    console: {
      debug: printer("debug"),
      trace: printer("debug"),
      log: printer("info"),
      info: printer("info"),
      dir: printer("info"),
      table: printer("info"),
      warn: printer("warning"),
      error: printer("error"),
    },
  };
  return part;
});
