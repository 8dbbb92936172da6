/* The scrolling tree of processes and their threads. A track's name filters to it. */
import { element } from "../dom.js";
import { formatShare } from "../format.js";
import { LongList, consumeKey } from "../long_list.js";
import { barPlot } from "./plots.js";
import { barReader, rowName, timelineRow } from "./row.js";

/** @typedef {import('./tracks.js').Track} Track */

const TRACK_HEIGHT = 18;

export class TrackList {
  /** @param {import('../types.js').Store} store */
  constructor(store) {
    this.store = store;
    /** @type {import('./row.js').Sheet | null} */
    this.sheet = null;
    /** @type {Track[]} */
    this.processes = [];
    /** @type {Track[]} with the threads of open processes */
    this.tracks = [];
    /** @type {Set<number>} */
    this.open = new Set();
    this.total = 0;
    this.cursor = 0;

    this.list = new LongList(TRACK_HEIGHT, (index) => this.makeRow(index));
    this.element = this.list.element;
    this.element.tabIndex = 0;
    this.element.setAttribute("role", "tree");
    this.element.setAttribute("aria-label", "Processes and threads");
    this.element.setAttribute("aria-multiselectable", "true");
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Track[]} processes */
  setProcesses(processes) {
    this.processes = processes;
    this.total = processes.reduce((sum, track) => sum + track.total, 0);
    if (processes.length === 1) this.open.add(processes[0].index);
    this.cursor = 0;
    this.arrange();
  }

  arrange() {
    this.tracks = this.processes.flatMap(
      (track) => (this.open.has(track.index) ? [track, ...track.children] : track));
    this.list.setCount(this.tracks.length);
    this.element.hidden = this.tracks.length === 0;
  }

  /** @param {Track} track */
  processOf(track) {
    if (track.filter === "processes") return undefined;
    return this.processes.find(({ children }) => children.includes(track));
  }

  draw() {
    this.list.draw();
    this.element.setAttribute("aria-activedescendant", `track-${this.cursor}`);
  }

  /**
   * @param {Track} track
   * @param {boolean} isOpen
   */
  fold(track, isOpen) {
    if (track.children.length === 0) return;
    if (isOpen) this.open.add(track.index);
    else this.open.delete(track.index);
    this.arrange();
    this.cursor = this.tracks.indexOf(track);
    this.draw();
  }

  /**
   * Filters to the track alone, or with Ctrl, Shift or Meta to it too. A second time undoes it.
   * @param {Track} track
   * @param {MouseEvent | KeyboardEvent} event
   */
  pick(track, event) {
    const picked = this.store.get()[track.filter];
    const adds = event.ctrlKey || event.shiftKey || event.metaKey;
    const others = picked.filter((index) => index !== track.index);
    const undoes = others.length < picked.length && (adds || others.length === 0);
    const indexes = [...(adds ? others : []), ...(undoes ? [] : [track.index])];
    this.cursor = this.tracks.indexOf(track);
    this.store.set({ processes: [], threads: [], [track.filter]: indexes });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.altKey) return;
    const track = this.tracks[this.cursor];
    const next = this.list.rowAfterKey(event.key, this.cursor);
    if (next >= 0) {
      this.cursor = next;
      this.list.reveal(next);
      this.draw();
    } else if (event.key === "ArrowRight") {
      this.fold(track, true);
    } else if (event.key === "ArrowLeft") {
      this.fold(this.processOf(track) ?? track, false);
    } else if (event.key === "Enter" || event.key === " ") {
      this.pick(track, event);
    } else {
      return;
    }
    consumeKey(event);
  }

  /** @param {Track} track */
  makeName(track) {
    const name = rowName(track.name, String(track.id), formatShare(track.total, this.total));
    name.onclick = (event) => this.pick(track, event);
    const arrow = element("span", { className: "track-arrow" });
    if (track.children.length > 0) {
      arrow.title = `${track.children.length} threads`;
      arrow.onclick = (event) => {
        event.stopPropagation();
        this.fold(track, !this.open.has(track.index));
      };
    }
    name.prepend(arrow);
    return name;
  }

  /** @param {number} index */
  makeRow(index) {
    const { sheet } = this;
    if (!sheet?.activity) return element("div", {});

    const track = this.tracks[index];
    const values = sheet.activity.of(this.tracks, index);
    const plot = barPlot(values, sheet.activity.threadPeak, sheet.width, TRACK_HEIGHT);
    const row = timelineRow(this.makeName(track), plot, barReader(sheet, track.name, values));
    row.id = `track-${index}`;
    row.classList.toggle("at-cursor", index === this.cursor);
    row.setAttribute("role", "treeitem");
    row.setAttribute("aria-level", track.filter === "threads" ? "2" : "1");
    const siblings = this.processOf(track)?.children ?? this.processes;
    row.setAttribute("aria-setsize", String(siblings.length));
    row.setAttribute("aria-posinset", String(siblings.indexOf(track) + 1));
    row.setAttribute("aria-selected", String(this.store.get()[track.filter].includes(track.index)));
    if (track.children.length > 0) {
      row.setAttribute("aria-expanded", String(this.open.has(track.index)));
    }
    return row;
  }
}
