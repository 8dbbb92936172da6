/* A frame's name and figures, beside the pointer or the keyboard's cursor. */

import { element } from "../dom.js";
import { formatAmount, formatShare } from "../format.js";
import { changeOf, spellChange } from "./painter.js";
import { kindName } from "./palette.js";

/** @typedef {import('./painter.js').Scene} Scene */

const TOOLTIP_OFFSET = 14;
const MAX_TOOLTIP_NAME = 600;

/**
 * @param {string} heading
 * @param {...string} cells
 */
function figureRow(heading, ...cells) {
  const data = cells.map((cell) => element("td", {}, cell));
  return element("tr", {}, element("th", {}, heading), ...data);
}

/**
 * @param {Scene} scene
 * @param {number} node
 */
function figureRows(scene, node) {
  const { model, state, tree, rows, zoomedRow } = scene;
  const { unit } = model.recording.measures[state.measure];
  /** @type {(values: Float64Array, totals: Float64Array) => string[]} */
  const cells = (values, totals) => [
    formatAmount(values[node], unit),
    formatShare(values[node], totals[0]),
  ];
  if (tree.totalBefore && tree.selfBefore) {
    const { totalBefore, selfBefore } = tree;
    const sides = ["before", "after"].map((side) => element("th", { colSpan: 2 }, side));
    return [
      element("tr", { className: "sides" }, element("th"), ...sides),
      figureRow("total", ...cells(totalBefore, totalBefore), ...cells(tree.total, tree.total)),
      figureRow("self", ...cells(selfBefore, totalBefore), ...cells(tree.self, tree.total)),
    ];
  }

  const figures = [
    figureRow("total", ...cells(tree.total, tree.total)),
    figureRow("self", ...cells(tree.self, tree.total)),
  ];
  const zoomed = rows[zoomedRow][0].node;
  if (zoomed && node > zoomed)
    figures.push(figureRow("of the zoom", "", formatShare(tree.total[node], tree.total[zoomed])));
  return figures;
}

/**
 * @param {Scene} scene of a diff
 * @param {number} node
 */
function verdictOf(scene, node) {
  const { amount, isNoise } = changeOf(scene, node);
  if (!amount) return "no change";
  const words = [spellChange(scene, amount)];
  if (!scene.tree.totalBefore?.[node]) words.push("new");
  if (!scene.tree.total[node]) words.push("vanished");
  if (isNoise) words.push("within sampling noise");
  return words.join(", ");
}

/**
 * @param {Scene} scene
 * @param {import('./layout.js').Box} box
 */
function tooltipContent(scene, { node, isRest }) {
  if (isRest) return ["Frames too narrow to draw. Zoom in, or search."];

  const label = node ? scene.model.recording.labels[scene.tree.label[node]] : null;
  const name = label?.text ?? "all";
  const shown = name.length > MAX_TOOLTIP_NAME ? `${name.slice(0, MAX_TOOLTIP_NAME)}…` : name;
  const origin = label ? [kindName(label), label.module].filter(Boolean) : [];
  return [
    element("div", { className: "name" }, shown),
    element("div", { className: "origin muted" }, origin.join(" · ")),
    element("table", {}, ...figureRows(scene, node)),
    element("div", { className: "verdict" }, scene.tree.totalBefore ? verdictOf(scene, node) : ""),
  ];
}

export class Tooltip {
  constructor() {
    this.element = element("div", { id: "tooltip", role: "status", hidden: true });
  }

  /**
   * @param {Scene} scene
   * @param {import('./layout.js').Box} box
   * @param {number} x in the window
   * @param {number} y
   */
  show(scene, box, x, y) {
    this.element.replaceChildren(...tooltipContent(scene, box));
    this.element.hidden = false;
    const { offsetWidth, offsetHeight } = this.element;
    const left = Math.min(x + TOOLTIP_OFFSET, innerWidth - offsetWidth - TOOLTIP_OFFSET);
    const fitsBelow = y + TOOLTIP_OFFSET + offsetHeight < innerHeight;
    const top = fitsBelow ? y + TOOLTIP_OFFSET : y - TOOLTIP_OFFSET - offsetHeight;
    this.element.style.translate = [left, top].map((at) => `${Math.max(0, at | 0)}px`).join(" ");
  }

  hide() {
    this.element.hidden = true;
  }
}
