/* The row of controls that decide which stacks every pane shows, and how. */

import { element } from "../dom.js";
import { formatShare } from "../format.js";
import { createPickers } from "./pickers.js";

/** @typedef {import('../types.js').Model} Model */
/** @typedef {import('../types.js').Store} Store */
/** @typedef {import('../types.js').Recording} Recording */
/** @typedef {import('./keyboard.js').Keyboard} Keyboard */
/**
 * @typedef {object} Toggle
 * @property {'inverted' | 'mergeThreads' | 'hideNative' | 'hideKernel' | 'allFrames' | 'absolute'
 *   | 'widthsBefore' | 'hideTimeline'} field
 * @property {string} text
 * @property {string} key
 * @property {string} help
 * @property {(recording: Recording) => boolean} applies
 */

const METRIC_WORDS = new Map([
  ["nanoseconds", "time"],
  ["alloc_bytes", "bytes allocated"],
  ["alloc_count", "allocations"],
  ["live_bytes", "bytes not freed"],
  ["live_count", "blocks not freed"],
  ["peak_bytes", "bytes at the peak"],
]);

/** @param {...string} kinds */
function hasKind(...kinds) {
  return (/** @type {Recording} */ { labels }) => labels.some(({ kind }) => kinds.includes(kind));
}

/** @type {Toggle[]} */
const TOGGLES = [
  { field: "inverted", text: "Invert", key: "i", applies: () => true,
    help: "Put the innermost functions on top, above their callers" },
  { field: "mergeThreads", text: "Merge threads", key: "m", applies: hasKind("thread"),
    help: "Add up the stacks of all threads" },
  { field: "hideNative", text: "Hide native", key: "h",
    applies: hasKind("runtime", "jit", "kernel"), help: "Hide native and inlined frames" },
  { field: "hideKernel", text: "Hide kernel", key: "k", applies: hasKind("kernel"),
    help: "Hide kernel frames" },
  { field: "allFrames", text: "All frames", key: "a", applies: ({ hasInternals }) => hasInternals,
    help: "Show the interpreter's own frames too" },
  { field: "hideTimeline", text: "Hide timeline", key: "l", help: "Hide the timeline",
    applies: ({ measures, curves }) => curves.length > 0 || measures.some((each) => each.hasTime) },
  { field: "absolute", text: "Compare totals", key: "d", applies: ({ diff }) => diff !== null,
    help: "Compare totals, not shares" },
  { field: "widthsBefore", text: "Widths of before", key: "b", applies: ({ diff }) => diff !== null,
    help: "Draw frames as wide as they were before, which shows those that vanished" },
];

/** @param {Store} store */
export function clearFilters(store) {
  store.set({ rangeNs: null, processes: [], threads: [], containers: [] });
}

/**
 * @param {Toggle} toggle
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
function toggleButton({ field, text, key, help }, store, keyboard) {
  const title = `${help} (${key})`;
  const button = element("button", { id: field, className: "control", title }, text);
  // A path from the root means nothing once the tree is upside down.
  const reset = field === "inverted" ? { zoom: [] } : {};
  const flip = () => store.set({ [field]: !store.get()[field], ...reset });
  button.addEventListener("click", flip);
  keyboard.bind(key, help, flip);
  store.subscribe((state) => (button.ariaPressed = String(state[field])));
  return button;
}

/**
 * @param {Recording} recording
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
function measureSwitch({ measures }, store, keyboard) {
  const names = measures.map(({ event, metric }) =>
    [event, METRIC_WORDS.get(metric) ?? metric].filter(Boolean).join(": "));
  if (names.length < 2) return element("span", { id: "measure", className: "muted" }, ...names);

  const select = element(
    "select",
    { id: "measure", className: "control", title: "Event and metric (e)" },
    ...names.map((name) => element("option", {}, name)),
  );
  select.addEventListener("change", () => store.set({ measure: select.selectedIndex }));
  keyboard.bind("e", "Show the next event or metric", () =>
    store.set({ measure: (store.get().measure + 1) % names.length }));
  store.subscribe((state) => (select.selectedIndex = state.measure));
  return select;
}

/**
 * Says how much the filters keep, and clears them.
 * @param {Model} model
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
function keptButton(model, store, keyboard) {
  const help = "Clear the range of time and the filters";
  const title = `${help} (x)`;
  const button = element("button", { id: "kept", className: "control active", title });
  button.addEventListener("click", () => clearFilters(store));
  keyboard.bind("x", help, () => clearFilters(store));
  store.subscribe((state) => {
    const { rangeNs, processes, threads, containers } = state;
    const { kept, all } = model.totals(state);
    button.hidden = !rangeNs && !processes.length && !threads.length && !containers.length;
    button.textContent = `${formatShare(kept, all)} kept ×`;
  });
  return button;
}

/**
 * @param {Model} model
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
export function createToolbar(model, store, keyboard) {
  const { recording } = model;
  const toggles = TOGGLES.filter((toggle) => toggle.applies(recording));
  return element(
    "div",
    { id: "toolbar" },
    measureSwitch(recording, store, keyboard),
    ...createPickers(model, store),
    keptButton(model, store, keyboard),
    element("span", { className: "separator" }),
    ...toggles.map((toggle) => toggleButton(toggle, store, keyboard)),
  );
}
