/* The bar above the flame graph: the way to the zoomed frame, and the legend. */

import { element } from "../dom.js";
import { formatAmount, formatShare } from "../format.js";
import { ancestry, pathTo, widthsOf } from "./layout.js";
import { changeOf } from "./painter.js";
import { KIND_NAMES, kindColor } from "./palette.js";

/** @typedef {import('./painter.js').Scene} Scene */
/** @typedef {import('../types.js').Store} Store */

const MAX_CRUMBS = 3;
const CHANGE_COLORS = [["--more", "more"], ["--less", "less"], ["--unchanged", "~ within noise"]];
const ROOT_CRUMB = { text: "Zoom out (0)", brief: "all" };

/**
 * @param {string} variable
 * @param {string} text
 */
function legendEntry(variable, text) {
  const swatch = element("i", { className: "swatch" });
  swatch.style.background = `var(${variable})`;
  return element("span", {}, swatch, text);
}

/** @param {import('../types.js').Recording} recording */
export function createLegend({ labels, languages, diff }) {
  const present = new Set(labels.map(kindColor));
  const kinds = [
    ...languages.map((language) => [kindColor({ kind: "runtime", language }), language.name]),
    ...[...KIND_NAMES].map(([kind, name]) => [`--kind-${kind}`, name]),
  ].filter(([variable]) => present.has(variable));
  const entries = (diff ? CHANGE_COLORS : kinds).map(([variable, name]) =>
    legendEntry(variable, name));
  return element("div", { id: "legend" }, ...entries);
}

/**
 * @param {Scene} scene
 * @param {number} zoomed
 * @param {Store} store
 */
export function breadcrumbs({ model, state, tree }, zoomed, store) {
  const { labels, measures } = model.recording;
  const nodes = ancestry(tree, zoomed);
  const crumb = (/** @type {number} */ node) => {
    const { text, brief } = node ? labels[tree.label[node]] : ROOT_CRUMB;
    const button = element("button", { title: text }, brief);
    button.addEventListener("click", () => store.set({ zoom: pathTo(tree, node) }));
    return button;
  };
  const gap = nodes.length - 1 > MAX_CRUMBS ? [element("span", { className: "gap" }, "…")] : [];
  const sides = (tree.totalBefore ? [tree.totalBefore, tree.total] : [tree.total]).map((totals) => {
    const amount = formatAmount(totals[zoomed], measures[state.measure].unit);
    return zoomed ? `${amount} · ${formatShare(totals[zoomed], totals[0])}` : amount;
  });
  return [
    crumb(0),
    ...gap,
    ...nodes.slice(1).slice(-MAX_CRUMBS).map(crumb),
    element("output", { id: "zoomed", className: "muted" }, sides.join(" → ")),
  ];
}

/**
 * Frames that one side of a diff lacks have no width there. This says how much the picture omits.
 * Rare stacks are missing from any two runs by chance, and do not count.
 * @param {import('../types.js').Model} model
 * @param {import('../types.js').State} state
 */
function omittedStacks(model, state) {
  const tree = model.tree(state);
  if (!tree.totalBefore) return "";
  const drawn = widthsOf(tree, state);
  const other = state.widthsBefore ? tree.total : tree.totalBefore;
  let omitted = 0;
  for (let node = 0; node < tree.count; node += drawn[node] ? 1 : tree.size[node]) {
    if (!drawn[node] && !changeOf({ model, state, tree }, node).isNoise) omitted += other[node];
  }
  const fate = state.widthsBefore ? "is new" : "vanished";
  return omitted ? `Show the ${formatShare(omitted, other[0])} that ${fate}` : "";
}

/**
 * @param {import('../types.js').Model} model
 * @param {Store} store
 */
export function omittedButton(model, store) {
  const button = element("button", { id: "omitted", className: "link" });
  button.addEventListener("click", () => store.set({ widthsBefore: !store.get().widthsBefore }));
  /** @type {Float64Array | null} */
  let countedFor = null;
  store.subscribe((state) => {
    const tree = model.tree(state);
    if (countedFor === widthsOf(tree, state)) return;
    countedFor = widthsOf(tree, state);
    button.textContent = omittedStacks(model, state);
    button.hidden = !button.textContent;
  });
  return button;
}
