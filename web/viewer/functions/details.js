/* The selected function: its full name, callers, callees and hot lines. */
import { element } from "../dom.js";
import { kindName } from "../flame/palette.js";
import { formatCount } from "../format.js";
import { changeFigure, functionName, weightFigure } from "./columns.js";

/**
 * @typedef {import('./columns.js').View} View
 * @typedef {import('../types.js').FunctionRow} FunctionRow
 * @typedef {(label: number) => void} Select
 */

const FIRST_ENTRIES = 5;
const FURTHER_ENTRIES = 100;
const NO_LINES_HINT = "None known. Native code has them if it is built with -g.";

/** @type {(text: string) => HTMLElement} */
const paneNote = (text) => element("p", { className: "pane-note" }, text);

/**
 * A titled list that starts short, and grows on request.
 * @template Entry
 * @param {string} title
 * @param {Entry[]} entries
 * @param {(entry: Entry) => HTMLElement} makeEntry
 * @param {string} emptyText
 */
function detailSection(title, entries, makeEntry, emptyText) {
  const list = element("div", {});
  const more = element("button", { type: "button", className: "detail-more" });
  /** @param {number} count */
  const grow = (count) => {
    const shown = list.childElementCount;
    list.append(...entries.slice(shown, shown + count).map(makeEntry));
    const left = entries.length - list.childElementCount;
    more.textContent = `${formatCount(left)} more`;
    more.hidden = left === 0;
  };
  more.onclick = () => grow(FURTHER_ENTRIES);
  grow(FIRST_ENTRIES);

  const section = element("section", {}, element("h3", {}, title), list, more);
  section.setAttribute("aria-label", title);
  if (entries.length === 0) section.append(paneNote(emptyText));
  return section;
}

/** @type {(view: View, own: FunctionRow, select: Select) => HTMLElement[]} */
const neighbourSections = (view, own, select) => {
  const { model, state } = view;
  const { labels, diff } = model.recording;
  /** @param {FunctionRow} row */
  const makeEntry = (row) => {
    const figure = diff
      ? changeFigure(view, row.totalBefore, row.total)
      : weightFigure(view, row.total, own.total);
    const properties = { className: "detail-entry", onclick: () => select(row.label) };
    return element("button", properties, figure, functionName(labels[row.label]));
  };
  /** @param {FunctionRow} row */
  const changeSize = (row) => Math.abs(model.change(state, row.totalBefore, row.total).amount);
  /** @param {FunctionRow[]} rows */
  const largestFirst = (rows) => {
    if (!diff) return rows;
    const sized = rows.map((row) => ({ row, size: changeSize(row) }));
    return sized.sort((a, b) => b.size - a.size).map(({ row }) => row);
  };

  const { callers, callees } = model.neighbours(state);
  return [
    detailSection("Callers", largestFirst(callers), makeEntry, "None: stacks start here."),
    detailSection("Callees", largestFirst(callees), makeEntry, "None: stacks end here."),
  ];
};

/** @type {(view: View, own: FunctionRow) => HTMLElement} */
const linesSection = (view, own) =>
  detailSection("Hot lines", view.model.lines(view.state), ({ file, line, total }) => {
    const place = `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
    return element("div", { className: "detail-entry", title: `${file}:${line}` },
      weightFigure(view, total, own.total), element("span", { className: "clipped" }, place));
  }, NO_LINES_HINT);

/** @type {(view: View, select: Select) => HTMLElement[]} */
export const functionDetails = (view, select) => {
  const { model, state } = view;
  const label = model.recording.labels[state.selected];
  if (!label) return [paneNote("Select a function to see its callers, callees and hot lines.")];

  const origin = [kindName(label), label.module].filter(Boolean).join(" · ");
  const heading = [element("h2", {}, label.text), paneNote(origin)];
  if (label.kind === "thread") return heading;

  const own = model.functions(state).find((row) => row.label === label.function);
  if (!own) return [...heading, paneNote("It is in no stack that the filters keep.")];

  const sections = neighbourSections(view, own, select);
  if (!model.recording.diff) sections.push(linesSection(view, own));
  return [...heading, element("div", { className: "detail-sections" }, ...sections)];
};
