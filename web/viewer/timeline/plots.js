/* Draws the axis, a track's bars and a curve, each on a canvas of its own. */
import { cssColor, element } from "../dom.js";
import { highest } from "./tracks.js";

/** @typedef {import('../types.js').Curve} Curve */

const TICK_SPACING = 90;
const PLOT_MARGIN = 2;
const CURVE_FILL_ALPHA = 0.18;
/** @type {[number, string][]} */
const AXIS_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/**
 * A canvas that can be drawn on before it is in the page.
 * @type {(width: number, height: number) => CanvasRenderingContext2D}
 */
const newPlot = (width, height) => {
  const canvas = element("canvas", {
    width: Math.round(width * devicePixelRatio),
    height: Math.round(height * devicePixelRatio),
  });
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
};

/**
 * A moment, with the digits that tell it from one that is `stepNs` away.
 * @type {(timeNs: number, stepNs: number, durationNs: number) => string}
 */
export const momentText = (timeNs, stepNs, durationNs) => {
  const [scale, unit] = AXIS_UNITS.find(([size]) => durationNs >= size) ?? [1, "ns"];
  const digits = Math.max(0, Math.ceil(Math.log10(scale / Math.max(stepNs, 1))));
  return `${(timeNs / scale).toFixed(digits)} ${unit}`;
};

/** @type {(durationNs: number, width: number, height: number) => HTMLCanvasElement} */
export const axisPlot = (durationNs, width, height) => {
  const context = newPlot(width, height);
  const leastNs = Math.max(1, (durationNs * TICK_SPACING) / width);
  const power = 10 ** Math.floor(Math.log10(leastNs));
  const stepNs = power * ([1, 2, 5].find((factor) => factor * power >= leastNs) ?? 10);

  context.font = `10px ${cssColor("--sans")}`;
  context.textBaseline = "middle";
  for (let timeNs = 0; timeNs < durationNs; timeNs += stepNs) {
    const x = Math.round((timeNs / durationNs) * width);
    const text = momentText(timeNs, stepNs, durationNs);
    context.fillStyle = cssColor("--line");
    context.fillRect(x, 0, 1, height);
    context.fillStyle = cssColor("--muted");
    if (x + context.measureText(text).width + 4 < width) context.fillText(text, x + 4, height / 2);
  }
  return context.canvas;
};

/**
 * @param {Float64Array} values
 * @param {number} leastPeak the full height stands for at least this
 * @param {number} width
 * @param {number} height
 */
export function barPlot(values, leastPeak, width, height) {
  const context = newPlot(width, height);
  const scale = (height - PLOT_MARGIN) / Math.max(highest(values), leastPeak);
  context.fillStyle = cssColor("--accent");
  values.forEach((value, index) => {
    if (value <= 0) return;
    const left = Math.round((index * width) / values.length);
    const right = Math.round(((index + 1) * width) / values.length);
    const bar = Math.max(1, value * scale);
    context.fillRect(left, height - bar, right - left, bar);
  });
  return context.canvas;
}

/**
 * @param {Curve} curve
 * @param {import('./row.js').Sheet} sheet
 * @param {number} height
 */
export function curvePlot({ timesNs, values, unit }, { curves, durationNs, width }, height) {
  const context = newPlot(width, height);
  // Curves of one unit share a scale, so that slight pressure looks slight.
  const peaks = curves.map((curve) => (curve.unit === unit ? highest(curve.values) : 0));
  const scale = (height - 2 * PLOT_MARGIN) / (Math.max(...peaks) || 1);
  const floor = height - 1;

  // Each value holds until the next.
  let y = floor;
  values.forEach((value, index) => {
    const x = (timesNs[index] / durationNs) * width;
    context.lineTo(x, y);
    y = floor - Math.max(value, 0) * scale;
    context.lineTo(x, y);
  });
  context.lineTo(width, y);
  context.strokeStyle = context.fillStyle = cssColor("--more");
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  context.stroke();

  context.lineTo(width, floor);
  context.globalAlpha = CURVE_FILL_ALPHA;
  context.fill();
  return context.canvas;
}
