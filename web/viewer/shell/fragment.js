/* The state, spelled as a URL's fragment. What equals its default is left out. */

/** @typedef {import('../types.js').State} State */
/** @typedef {import('../types.js').Recording} Recording */

/**
 * @param {Recording} recording
 * @returns {State}
 */
function defaultState(recording) {
  return {
    measure: 0,
    rangeNs: null,
    processes: [],
    threads: [],
    containers: [],
    hideNative: false,
    hideKernel: false,
    allFrames: false,
    mergeThreads: false,
    inverted: false,
    hideTimeline: false,
    absolute: recording.diff?.absolute ?? false,
    widthsBefore: false,
    zoom: [],
    search: "",
    selected: -1,
    sort: "",
    theme: "auto",
  };
}

/**
 * @param {State} state
 * @param {Recording} recording
 */
export function writeFragment(state, recording) {
  const defaults = defaultState(recording);
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(state)) {
    if (JSON.stringify(value) === JSON.stringify(Reflect.get(defaults, name))) continue;
    if (name === "containers") state.containers.forEach((each) => fields.append(name, each));
    else if (Array.isArray(value)) fields.set(name, value.map(Number).map(Math.round).join("_"));
    else fields.set(name, String(typeof value === "boolean" ? Number(value) : value));
  }
  return fields.toString();
}

/**
 * @param {string | null} text
 * @param {number} limit numbers from here on are dropped, like all that is no number
 */
function numbersBelow(text, limit) {
  const numbers = (text ?? "").split("_").filter((word) => /^\d+$/.test(word));
  return numbers.map(Number).filter((number) => number < limit);
}

/**
 * A field that makes no sense for this recording keeps its default.
 * @param {string} fragment
 * @param {Recording} recording
 * @returns {State}
 */
export function readFragment(fragment, recording) {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const state = defaultState(recording);
  for (const [name, value] of Object.entries(state)) {
    if (typeof value === "boolean" && /^[01]$/.test(fields.get(name) ?? ""))
      Reflect.set(state, name, fields.get(name) === "1");
  }

  const [start, end] = numbersBelow(fields.get("rangeNs"), Number.MAX_SAFE_INTEGER);
  if (start < end && start < recording.durationNs) state.rangeNs = [start, end];

  const containers = new Set(recording.threads.map((thread) => thread.container));
  state.containers = fields.getAll("containers").filter((name) => containers.has(name));
  state.processes = numbersBelow(fields.get("processes"), recording.processes.length);
  state.threads = numbersBelow(fields.get("threads"), recording.threads.length);
  state.measure = numbersBelow(fields.get("measure"), recording.measures.length)[0] ?? 0;
  state.zoom = numbersBelow(fields.get("zoom"), recording.labels.length);
  state.selected = numbersBelow(fields.get("selected"), recording.labels.length)[0] ?? -1;
  state.search = fields.get("search") ?? "";
  state.sort = fields.get("sort")?.match(/^-?[a-z]+$/i)?.[0] ?? state.sort;

  const theme = fields.get("theme");
  if (theme === "light" || theme === "dark") state.theme = theme;
  return state;
}
