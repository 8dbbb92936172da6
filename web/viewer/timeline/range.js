/* The chosen stretch of time. It is shown while it is dragged, and filters once it is let go. */
import { element } from "../dom.js";
import { formatDuration } from "../format.js";
import { consumeKey } from "../long_list.js";
import { momentText } from "./plots.js";

/**
 * @typedef {[number, number]} Range
 * @typedef {(timeNs: number) => Range} Drag the range for the pointer's place
 */

/** A press that moves fewer pixels is a click. */
const LEAST_DRAG = 3;
const SHOWN_STEPS = 1000;
/** How far a key moves an edge, as a part of the recording. */
const KEY_STEPS = new Map([
  ["ArrowLeft", -0.01], ["ArrowRight", 0.01], ["PageDown", -0.1], ["PageUp", 0.1],
  ["Home", -1], ["End", 1],
]);

/** @type {(value: number, least: number, most: number) => number} */
const within = (value, least, most) => Math.min(Math.max(value, least), most);

export class RangePicker {
  /**
   * @param {HTMLElement} surface on whose canvases a drag may start
   * @param {import('../types.js').Store} store
   * @param {number} durationNs
   */
  constructor(surface, store, durationNs) {
    this.surface = surface;
    this.store = store;
    this.durationNs = durationNs;
    this.isEnabled = false;

    this.handles = ["Start of the range", "End of the range"].map(
      (name, edge) => this.makeHandle(name, edge));
    this.bar = element("div", { className: "range-bar", title: "Drag to move the range" });
    this.box = element("div", { className: "range-box" }, this.bar, ...this.handles);
    this.element = element("div", { className: "timeline-layer range-layer" }, this.box);
    this.caption = element("div", { className: "range-caption" });

    surface.addEventListener("pointerdown", (event) => this.onPress(event));
    surface.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !this.isEnabled || !store.get().rangeNs) return;
      consumeKey(event);
      this.choose(null);
    });
  }

  /**
   * @param {string} name
   * @param {number} edge
   */
  makeHandle(name, edge) {
    const handle = element("div", { className: "range-handle", tabIndex: 0 });
    handle.setAttribute("role", "slider");
    handle.setAttribute("aria-label", name);
    handle.setAttribute("aria-valuemin", "0");
    handle.setAttribute("aria-valuemax", String(this.durationNs));
    handle.onkeydown = (event) => {
      const step = KEY_STEPS.get(event.key);
      if (step === undefined || event.altKey) return;
      consumeKey(event);
      const range = this.current();
      const byNs = step * this.durationNs;
      this.choose(event.shiftKey ? this.moved(range, byNs) : this.stretched(range, edge, byNs));
    };
    return handle;
  }

  /** @returns {Range} */
  current() {
    return this.store.get().rangeNs ?? [0, this.durationNs];
  }

  /**
   * @param {Range} range
   * @param {number} byNs
   * @returns {Range}
   */
  moved([start, end], byNs) {
    const shiftNs = within(byNs, -start, this.durationNs - end);
    return [start + shiftNs, end + shiftNs];
  }

  /**
   * @param {Range} range
   * @param {number} edge
   * @param {number} byNs
   * @returns {Range}
   */
  stretched([start, end], edge, byNs) {
    const leastNs = this.durationNs / SHOWN_STEPS;
    return edge === 0
      ? [Math.max(0, Math.min(start + byNs, end - leastNs)), end]
      : [start, Math.min(this.durationNs, Math.max(end + byNs, start + leastNs))];
  }

  /** @param {Range | null} range */
  choose(range) {
    const [start, end] = range?.map(Math.round) ?? [0, 0];
    const filters = start < end && end - start < this.durationNs;
    this.store.set({ rangeNs: filters ? [start, end] : null });
    this.show(this.store.get().rangeNs);
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const { left, width } = this.element.getBoundingClientRect();
    return within((event.clientX - left) / width, 0, 1) * this.durationNs;
  }

  /**
   * @param {PointerEvent} press
   * @returns {Drag | null}
   */
  dragFor(press) {
    const range = this.current();
    const fromNs = this.timeAt(press);
    const edge = this.handles.findIndex((handle) => handle === press.target);
    if (edge >= 0) return (timeNs) => this.stretched(range, edge, timeNs - range[edge]);
    if (press.target === this.bar) return (timeNs) => this.moved(range, timeNs - fromNs);
    if (!(press.target instanceof HTMLCanvasElement)) return null;
    return (timeNs) => [Math.min(fromNs, timeNs), Math.max(fromNs, timeNs)];
  }

  /** @param {PointerEvent} press */
  onPress(press) {
    const drag = this.isEnabled && press.button === 0 && this.dragFor(press);
    if (!drag) return;

    const { surface } = this;
    const listening = new AbortController();
    const options = { signal: listening.signal };
    /** @type {Range | null} */
    let range = null;
    const abandon = () => {
      listening.abort();
      this.show(this.store.get().rangeNs);
    };

    surface.setPointerCapture(press.pointerId);
    surface.addEventListener("pointermove", (event) => {
      if (!range && Math.abs(event.clientX - press.clientX) < LEAST_DRAG) return;
      range = drag(this.timeAt(event));
      this.show(range);
    }, options);
    surface.addEventListener("pointerup", () => {
      listening.abort();
      if (range || press.target instanceof HTMLCanvasElement) this.choose(range);
    }, options);
    surface.addEventListener("pointercancel", abandon, options);
    window.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      consumeKey(event);
      abandon();
    }, { ...options, capture: true });
  }

  /** @param {Range | null} range */
  show(range) {
    const { durationNs } = this;
    this.element.hidden = !this.isEnabled;
    this.element.classList.toggle("has-range", range !== null);

    const edges = (range ?? [0, durationNs]).map((timeNs) => within(timeNs, 0, durationNs));
    const texts = edges.map((timeNs) => momentText(timeNs, durationNs / SHOWN_STEPS, durationNs));
    this.handles.forEach((handle, edge) => {
      handle.setAttribute("aria-valuenow", String(Math.round(edges[edge])));
      handle.setAttribute("aria-valuetext", texts[edge]);
    });
    const [start, end] = edges;
    this.box.style.left = `${(100 * start) / durationNs}%`;
    this.box.style.width = `${(100 * (end - start)) / durationNs}%`;

    if (!this.isEnabled) this.caption.replaceChildren();
    else if (!range) this.caption.replaceChildren("Drag across a track to filter by time");
    else {
      const length = element("strong", {}, formatDuration(Math.round(end - start)));
      this.caption.replaceChildren(length, ` ${texts[0]} to ${texts[1]}`);
    }
  }
}
