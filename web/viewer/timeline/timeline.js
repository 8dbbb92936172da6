/* The timeline pane: an axis, curves, the whole recording's track, and a track for each thread. */
import { cssColor, element } from "../dom.js";
import { formatAmount } from "../format.js";
import { timelineOverlay } from "./overlay.js";
import { axisPlot, barPlot } from "./plots.js";
import { RangePicker } from "./range.js";
import { barReader, curveRow, rowName, timelineRow } from "./row.js";
import { TrackList } from "./track_list.js";
import { Activity, processTracks } from "./tracks.js";

/** @typedef {import('./row.js').Sheet} Sheet */

const AXIS_HEIGHT = 18;
const WHOLE_HEIGHT = 28;
const CURVES_HEIGHT = 56;
const LEAST_CURVE_HEIGHT = 22;
const LEAST_BAR_WIDTH = 3;
/** With fewer samples in a bar, the track would show the sampling's beat and not the program's. */
const SAMPLES_PER_BAR = 8;
const LEAST_BARS = 50;

/** @type {(width: number, samples: number) => number} */
const barCount = (width, samples) =>
  Math.ceil(Math.min(width / LEAST_BAR_WIDTH, Math.max(samples / SAMPLES_PER_BAR, LEAST_BARS)));

/** @type {(sheet: Sheet, store: import('../types.js').Store) => HTMLElement} */
const wholeRow = (sheet, store) => {
  if (!sheet.activity) {
    const text = "The chosen measure has no times, so a range cannot filter it.";
    return element("p", { className: "timeline-note" }, text);
  }
  const { whole } = sheet.activity;
  const total = whole.reduce((sum, value) => sum + value, 0);
  const name = rowName("All threads", "", formatAmount(total, sheet.measure.unit));
  name.classList.add("of-all");
  name.onclick = () => store.set({ processes: [], threads: [] });
  const plot = barPlot(whole, 0, sheet.width, WHOLE_HEIGHT);
  return timelineRow(name, plot, barReader(sheet, "All threads", whole));
};

/** @type {import('../types.js').Pane} */
export const mountTimeline = (host, model, store) => {
  const { curves, durationNs, measures } = model.recording;
  const surface = element("div", { className: "timeline-pane", tabIndex: -1 });
  const summary = element("div", { className: "timeline-summary" });
  const tracks = new TrackList(store);
  const range = new RangePicker(surface, store, durationNs);
  const overlay = timelineOverlay(surface, model.recording);
  surface.append(summary, tracks.element, range.element, overlay);
  host.append(surface);

  let shownMeasure = -1;
  let shownLook = "";
  const draw = () => {
    const state = store.get();
    const measure = measures[state.measure];
    const hasTime = Boolean(measure?.hasTime && measure.samples);
    host.hidden = !measure || durationNs <= 0 || (!hasTime && curves.length === 0);
    const width = overlay.clientWidth;
    if (host.hidden || width <= 0) return;

    if (state.measure !== shownMeasure) {
      tracks.setProcesses(hasTime ? processTracks(model, state) : []);
    }
    shownMeasure = state.measure;

    const look = [state.measure, width, devicePixelRatio, cssColor("--bg")].join();
    if (look !== shownLook) {
      const bars = barCount(width, measure.samples);
      const activity = hasTime ? new Activity(model, state, bars) : null;
      const sheet = (tracks.sheet = { width, durationNs, curves, measure, activity });
      const axis = axisPlot(durationNs, width, AXIS_HEIGHT);
      const curveHeight = Math.floor(Math.max(CURVES_HEIGHT / curves.length, LEAST_CURVE_HEIGHT));
      summary.replaceChildren(
        element("div", { className: "timeline-row timeline-axis" }, range.caption, axis),
        ...curves.map((curve) => curveRow(sheet, curve, curveHeight)), wholeRow(sheet, store));
    }
    shownLook = look;

    tracks.draw();
    range.isEnabled = hasTime;
    range.show(state.rangeNs);
  };
  store.subscribe(draw);
  new ResizeObserver(draw).observe(overlay);
};
