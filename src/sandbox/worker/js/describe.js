// Reads the settings of a tool.
// oxlint-disable-next-line no-unused-expressions -- the worker takes the value of the file
(function () {
  /** Those that a class would silently run without, had it left out `static`. */
  const STATIC_ONLY = ["scopes", "confirm", "inputSchema", "toolName"];

  /** @type {Parts["describe"]} */
  return function describe({ name, exported, self }, known) {
    const isClass = exported !== self;
    const isData = (/** @type {unknown} */ it) => it !== undefined && typeof it !== "function";

    for (const key of isClass ? STATIC_ONLY : []) {
      if (isData(self[key])) throw new ToolError(`${key} is a setting. Write \`static ${key}\`.`);
    }
    /** @type {Record<string, unknown>} */
    const settings = {};
    for (const key of known) {
      if (isData(exported[key])) settings[key] = exported[key];
      else if (!isClass && exported[key]) throw new ToolError(`${key} cannot be a function. Give it a value.`);
    }
    if (isClass && (settings.name === "default" || settings.name === "")) delete settings.name;
    if (isClass && typeof self.description === "string") settings.description ??= self.description;

    const others = [];
    for (const key in exported) {
      if (!known.includes(key) && isData(exported[key])) others.push(key);
    }
    return { name, class: isClass, settings, others };
  };
});
