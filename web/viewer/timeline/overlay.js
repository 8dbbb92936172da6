/* What lies over all rows: the recording's marks, and the read-out that follows the pointer. */
import { element } from "../dom.js";
import { momentText } from "./plots.js";
import { readPlot } from "./row.js";

/** Past this part of the width, a text stands to the left of its line. */
const FLIP_FRACTION = 0.75;

/** @type {(line: HTMLElement, fraction: number) => void} */
const placeLine = (line, fraction) => {
  line.style.left = `${100 * fraction}%`;
  line.classList.toggle("flipped", fraction > FLIP_FRACTION);
};

/**
 * @param {HTMLElement} surface
 * @param {import('../types.js').Recording} recording
 */
export function timelineOverlay(surface, { marks, durationNs }) {
  const markLines = marks.map(({ timeNs, text }) => {
    const line = element("div", { className: "timeline-mark" }, element("span", {}, text));
    placeLine(line, Math.min(Math.max(timeNs / durationNs, 0), 1));
    return line;
  });
  const readout = element("span", {});
  const cursor = element("div", { className: "timeline-cursor", hidden: true }, readout);
  const layer = element("div", { className: "timeline-layer" }, ...markLines, cursor);

  surface.addEventListener("pointermove", (event) => {
    cursor.hidden = !(event.target instanceof HTMLCanvasElement);
    if (cursor.hidden) return;

    const { left, top, width, height } = layer.getBoundingClientRect();
    const fraction = Math.max(0, (event.clientX - left) / width);
    const moment = momentText(fraction * durationNs, durationNs / width, durationNs);
    readout.textContent = [moment, readPlot(event.target, fraction)].filter(Boolean).join(" · ");
    placeLine(cursor, fraction);
    const size = readout.offsetHeight;
    readout.style.top = `${Math.max(0, Math.min(event.clientY - top - size, height - size))}px`;
  });
  surface.addEventListener("pointerleave", () => (cursor.hidden = true));
  return layer;
}
