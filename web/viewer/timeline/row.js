/* One row of the timeline: a name, a plot, and what the pointer reads from it. */
import { element } from "../dom.js";
import { formatAmount, formatDuration, formatShare } from "../format.js";
import { curvePlot } from "./plots.js";
import { highest } from "./tracks.js";

/**
 * @typedef {object} Sheet What all rows are drawn from.
 * @property {number} width of a plot
 * @property {number} durationNs
 * @property {import('../types.js').Curve[]} curves
 * @property {import('../types.js').Measure} measure
 * @property {import('./tracks.js').Activity | null} activity if the measure has time
 *
 * @typedef {(fraction: number) => string} Reader says what a plot shows at a part of its width
 */

/** @type {WeakMap<EventTarget, Reader>} */
const READERS = new WeakMap();

/** @type {(target: EventTarget | null, fraction: number) => string} */
export const readPlot = (target, fraction) => (target && READERS.get(target)?.(fraction)) ?? "";

/** @type {(name: HTMLElement, plot: HTMLCanvasElement, reader: Reader) => HTMLElement} */
export const timelineRow = (name, plot, reader) => {
  READERS.set(plot, reader);
  return element("div", { className: "timeline-row" }, name, plot);
};

/** @type {(text: string, aside: string, figure: string) => HTMLElement} */
export const rowName = (text, aside, figure) =>
  element("div", { className: "track-name", title: `${text} ${aside}` },
    element("span", { className: "track-text" }, text),
    element("span", { className: "track-aside" }, aside),
    element("span", { className: "track-figure" }, figure));

/** @type {(sheet: Sheet, name: string, values: Float64Array) => Reader} */
export const barReader = ({ measure, durationNs }, name, values) => (fraction) => {
  const value = values[Math.min(Math.floor(fraction * values.length), values.length - 1)];
  const slice = formatDuration(Math.round(durationNs / values.length));
  return `${name}: ${formatAmount(value, measure.unit)} in ${slice}`;
};

/** @type {(sheet: Sheet, curve: import('../types.js').Curve, height: number) => HTMLElement} */
export const curveRow = (sheet, curve, height) => {
  /** @param {number} value */
  const spell = (value) =>
    curve.unit === "bytes" ? formatAmount(value, "bytes") : formatShare(value, 100);
  /** @type {Reader} */
  const reader = (fraction) => {
    const next = curve.timesNs.findIndex((timeNs) => timeNs > fraction * sheet.durationNs);
    const value = curve.values[(next < 0 ? curve.values.length : next) - 1];
    return `${curve.title}: ${value === undefined ? "no reading yet" : spell(value)}`;
  };
  const name = rowName(curve.title, "", `max ${spell(highest(curve.values))}`);
  return timelineRow(name, curvePlot(curve, sheet, height), reader);
};
