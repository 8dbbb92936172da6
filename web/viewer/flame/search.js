/* The search field, its matched share, and the walk from match to match. */

import { invalidPatternMessage } from "../../search/matcher.js";
import { element } from "../dom.js";
import { formatCount, formatShare } from "../format.js";
import { pathTo, widthsOf, zoomedNode } from "./layout.js";
import { TreeMatches } from "./matches.js";

/** @typedef {import('../types.js').Model} Model */
/** @typedef {import('../types.js').Store} Store */

/**
 * @param {Model} model
 * @param {import('../types.js').State} state
 */
function matchedShare(model, state) {
  if (!state.search) return "";
  const { total, totalBefore } = model.matches(state);
  const { kept, keptBefore } = model.totals(state);
  if (!total && !totalBefore) return invalidPatternMessage(state.search) || "no match";
  const before = model.recording.diff ? `${formatShare(totalBefore, keptBefore)} → ` : "";
  return `${before}${formatShare(total, kept)} matched`;
}

/**
 * Zooms to the next or the previous match.
 * @param {Model} model
 * @param {Store} store
 * @param {1 | -1} step
 * @returns {string} its place among the matches
 */
function stepToMatch(model, store, step) {
  const state = store.get();
  if (!state.search) return "";
  const tree = model.tree(state);
  const nodes = new TreeMatches(tree, model.matches(state).labels).outermost(widthsOf(tree, state));
  if (!nodes.length) return "";

  const present = nodes.indexOf(zoomedNode(tree, state, model.recording.labels));
  const from = step < 0 ? Math.max(present, 0) : present;
  const next = (from + step + nodes.length) % nodes.length;
  store.set({ zoom: pathTo(tree, nodes[next]), selected: tree.label[nodes[next]] });
  return `${formatCount(next + 1)} of ${formatCount(nodes.length)}`;
}

/**
 * @param {Model} model
 * @param {Store} store
 * @param {import('../shell/keyboard.js').Keyboard} keyboard
 */
export function createSearch(model, store, keyboard) {
  const field = element("input", {
    id: "search", type: "search", className: "control", spellcheck: false, autocomplete: "off",
    placeholder: "Search: text or regex  ( / )", "aria-label": "Search",
  });
  const share = element("output", { id: "matched" });
  const place = element("output", { id: "match-place", className: "muted" });
  const previous = element("button", { className: "control", title: "Previous match (N)" }, "‹");
  const next = element("button", { className: "control", title: "Next match (n)" }, "›");
  const go = (/** @type {1 | -1} */ step) => (place.value = stepToMatch(model, store, step));

  previous.addEventListener("click", () => go(-1));
  next.addEventListener("click", () => go(1));
  field.addEventListener("input", () => store.set({ search: field.value }));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") go(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    store.set({ search: "" });
    document.getElementById("frames")?.focus();
  });
  keyboard.bind("/", "Search; Enter goes to the next match, Escape clears", () => {
    field.focus();
    field.select();
  });
  keyboard.bind("n", "Zoom to the next match; N, to the previous", () => go(1));
  keyboard.bind("N", "", () => go(-1));

  store.subscribe((state) => {
    if (field.value !== state.search) field.value = state.search;
    share.value = matchedShare(model, state);
    place.value = "";
    previous.hidden = next.hidden = !state.search;
  });
  const parts = [share, place, previous, next, field];
  return element("div", { className: "search", role: "search" }, ...parts);
}
