/* The table's columns: how each sorts, and what its cells show. */
import { element } from "../dom.js";
import { kindColor, kindName } from "../flame/palette.js";
import { formatAmount, formatChange, formatShare } from "../format.js";

/**
 * @typedef {import('../types.js').FunctionRow} FunctionRow
 * @typedef {import('../types.js').Label} Label
 *
 * @typedef {object} View What turns a weight into a figure.
 * @property {import('../types.js').Model} model
 * @property {import('../types.js').State} state
 *
 * @typedef {object} Column
 * @property {string} key its name in `State.sort`
 * @property {string} title
 * @property {string} hint
 * @property {'weight' | 'side' | 'change' | 'name' | 'module'} style
 * @property {(view: View, row: FunctionRow) => number | string} order
 * @property {(view: View, row: FunctionRow) => HTMLElement} content
 */

const LONG_NAME = 24;
const KEPT_ENDING = 12;
const SELF_HINT = "In the function itself";
const TOTAL_HINT = "In the function and all that it calls";

/** @param {View} view */
const unitOf = ({ model, state }) => model.recording.measures[state.measure].unit;

/** @type {(view: View, value: number) => string} */
const amountText = (view, value) => formatAmount(value, unitOf(view));

/**
 * An amount, and its share of `whole` over a bar.
 * @type {(view: View, value: number, whole: number) => HTMLElement}
 */
export const weightFigure = (view, value, whole) => {
  const share = element("span", { className: "share" }, formatShare(value, whole));
  share.style.setProperty("--share", `${whole ? (100 * value) / whole : 0}%`);
  const amount = element("span", { className: "amount" }, amountText(view, value));
  return element("span", { className: value ? "weight" : "weight faint" }, amount, share);
};

/** @type {(view: View, before: number, after: number) => HTMLElement} */
export const changeFigure = (view, before, after) => {
  const { amount, isNoise } = view.model.change(view.state, before, after);
  if (amount === 0) return element("span", { className: "change faint" }, "0");

  const text = formatChange(amount, view.state.absolute ? unitOf(view) : null);
  if (isNoise) {
    const title = "Within sampling noise";
    return element("span", { className: "change faint", title }, `~ ${text}`);
  }
  return element("span", { className: amount > 0 ? "change more" : "change less" }, text);
};

/**
 * A long name is cut in its middle, since related functions differ at the end.
 * @type {(label: Label) => HTMLElement[]}
 */
const nameParts = ({ brief, module }) => {
  const file = ` (${module})`;
  const letters = [...(brief.endsWith(file) ? brief.slice(0, -file.length) : brief)];
  const ending = letters.length > LONG_NAME ? letters.splice(-KEPT_ENDING) : [];
  return [
    element("span", { className: "clipped" }, letters.join("")),
    element("span", {}, ending.join("")),
  ];
};

/** @type {(label: Label) => HTMLElement} */
export const functionName = (label) => {
  const kind = kindName(label) ?? label.kind;
  const swatch = element("span", { className: "kind-swatch", title: kind });
  swatch.style.background = `var(${kindColor(label)})`;
  const name = element("span", { className: "function-name", title: label.text }, swatch);
  name.append(...nameParts(label));
  // Colour alone must not carry the kind.
  if (["inlined", "kernel", "jit"].includes(label.kind)) name.dataset.kind = kind;
  return name;
};

/** @type {(view: View, row: FunctionRow) => Label} */
const labelOf = (view, row) => view.model.recording.labels[row.label];

/** @type {Column[]} */
const NAME_COLUMNS = [
  {
    key: "name", title: "Function", hint: "", style: "name",
    order: (view, row) => labelOf(view, row).brief.toLowerCase(),
    content: (view, row) => functionName(labelOf(view, row)),
  },
  {
    key: "module", title: "Module", hint: "", style: "module",
    order: (view, row) => labelOf(view, row).module.toLowerCase(),
    content: (view, row) => {
      const { module } = labelOf(view, row);
      return element("span", { className: "clipped faint", title: module }, module);
    },
  },
];

/** @type {(field: 'self' | 'total', title: string, hint: string) => Column} */
const weightColumn = (field, title, hint) => ({
  key: field, title, hint, style: "weight",
  order: (_, row) => row[field],
  content: (view, row) => weightFigure(view, row[field], view.model.totals(view.state).kept),
});

/** @type {(view: View, value: number, side: 'kept' | 'keptBefore') => HTMLElement} */
const sideFigure = (view, value, side) => {
  const amount = amountText(view, value);
  const share = formatShare(value, view.model.totals(view.state)[side]);
  const properties = { className: value ? "" : "faint", title: `${amount}, ${share}` };
  return element("span", properties, view.state.absolute ? amount : share);
};

/** @type {(field: 'self' | 'total', title: string, hint: string) => Column[]} */
const diffColumns = (field, title, hint) => {
  const before = field === "self" ? "selfBefore" : "totalBefore";
  return [
    {
      key: `${field}Before`, title: `${title} before`, hint, style: "side",
      order: (_, row) => row[before],
      content: (view, row) => sideFigure(view, row[before], "keptBefore"),
    },
    {
      key: `${field}After`, title: `${title} after`, hint, style: "side",
      order: (_, row) => row[field],
      content: (view, row) => sideFigure(view, row[field], "kept"),
    },
    {
      key: `${field}Change`, title: `${title} change`, style: "change",
      hint: `${hint}. Sorts by size; ~ marks a change within sampling noise`,
      order: ({ model, state }, row) =>
        Math.abs(model.change(state, row[before], row[field]).amount),
      content: (view, row) => changeFigure(view, row[before], row[field]),
    },
  ];
};

/** @type {(isDiff: boolean) => Column[]} */
export const tableColumns = (isDiff) => [
  ...(isDiff
    ? [...diffColumns("self", "Self", SELF_HINT), ...diffColumns("total", "Total", TOTAL_HINT)]
    : [weightColumn("self", "Self", SELF_HINT), weightColumn("total", "Total", TOTAL_HINT)]),
  ...NAME_COLUMNS,
];
