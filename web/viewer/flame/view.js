/* The flame graph's picture: one canvas that stays put while rows scroll through it. */

import { element } from "../dom.js";
import { ancestry, layOutRows, widthsOf, zoomedNode } from "./layout.js";
import { TreeMatches } from "./matches.js";
import { Painter, ROW_HEIGHT } from "./painter.js";
import { Tooltip } from "./tooltip.js";

/** @typedef {{row: number, box: import('./layout.js').Box}} Place */

const ANCESTORS_IN_VIEW = 3;
/** Rows are laid out this far below the view, which sets how far the scroll bar reaches. */
const ROWS_AHEAD = 200;

export class FlameView {
  /**
   * @param {import('../types.js').Model} model
   * @param {import('../types.js').State} state
   */
  constructor(model, state) {
    this.canvas = element("canvas");
    this.outline = element("div", { className: "outline", hidden: true });
    this.sheet = element("div", { className: "sheet" }, this.canvas, this.outline);
    this.element = element("div", {
      id: "frames", tabIndex: 0, role: "application",
      "aria-label": "Frames; arrow keys move, Enter zooms",
    }, this.sheet);
    this.painter = new Painter(this.canvas);
    this.tooltip = new Tooltip();
    /** @type {import('./painter.js').Scene} */
    this.scene = { model, state, tree: model.tree(state), matches: null, rows: [], zoomedRow: 0 };
    this.zoomed = 0;
    this.scrolled = 0;
    /** @type {Place | null} the frame under the pointer or the keyboard's cursor */
    this.marked = null;

    this.element.addEventListener("scroll", () => {
      if (this.element.scrollTop !== this.scrolled) this.draw();
    });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {import('../types.js').State} state */
  show(state) {
    const old = this.scene;
    const { model } = old;
    const tree = model.tree(state);
    const zoomed = zoomedNode(tree, state, model.recording.labels);
    const zoomedRow = ancestry(tree, zoomed).length - 1;
    let matches = tree === old.tree && state.search === old.state.search ? old.matches : null;
    if (state.search) matches ??= new TreeMatches(tree, model.matches(state).labels);

    const hasMoved =
      zoomedRow !== old.zoomedRow || String(state.zoom) !== String(old.state.zoom) ||
      state.inverted !== old.state.inverted;
    this.scene = { model, state, tree, matches, rows: [], zoomedRow };
    this.zoomed = zoomed;
    this.draw(hasMoved ? Math.max(0, zoomedRow - ANCESTORS_IN_VIEW) * ROW_HEIGHT : undefined);
  }

  draw(scrollTop = this.element.scrollTop) {
    const { scene } = this;
    const { clientWidth, clientHeight } = this.element;
    const maxRows = (scrollTop + clientHeight) / ROW_HEIGHT + ROWS_AHEAD;
    const widths = widthsOf(scene.tree, scene.state);
    scene.rows = layOutRows(scene.tree, widths, this.zoomed, clientWidth, maxRows);

    this.canvas.style.height = `${clientHeight}px`;
    this.sheet.style.height = `${scene.rows.length * ROW_HEIGHT}px`;
    if (scrollTop !== this.element.scrollTop) this.element.scrollTop = scrollTop;
    this.scrolled = this.element.scrollTop;
    this.painter.draw(scene, this.scrolled);
    this.mark(null);
  }

  /**
   * @param {number} row
   * @param {number} x
   * @returns {Place | null}
   */
  placeAt(row, x) {
    const box = this.scene.rows[row]?.find(({ left, width }) => x >= left && x < left + width);
    return box ? { row, box } : null;
  }

  /** @param {MouseEvent} event */
  placeUnder({ clientX, clientY }) {
    const { left, top } = this.sheet.getBoundingClientRect();
    return this.placeAt(Math.floor((clientY - top) / ROW_HEIGHT), clientX - left);
  }

  /**
   * Scrolls a row into view, which lays the rows out anew.
   * @param {number} row
   */
  reveal(row) {
    const { scrollTop, clientHeight } = this.element;
    const lowest = (row + 1) * ROW_HEIGHT - clientHeight;
    const wanted = Math.max(lowest, Math.min(scrollTop, row * ROW_HEIGHT));
    if (wanted !== scrollTop) this.draw(wanted);
  }

  /**
   * Outlines a frame and shows its tooltip.
   * @param {Place | null} place
   * @param {MouseEvent} [pointer]
   */
  mark(place, pointer) {
    this.marked = place;
    this.outline.hidden = !place;
    this.element.classList.toggle("pointing", place !== null);
    if (!place) return this.tooltip.hide();

    const { row, box } = place;
    Object.assign(this.outline.style, {
      left: `${box.left}px`, top: `${row * ROW_HEIGHT}px`,
      width: `${box.width}px`, height: `${ROW_HEIGHT - 1}px`,
    });
    const { left, bottom } = this.outline.getBoundingClientRect();
    this.tooltip.show(this.scene, box, pointer?.clientX ?? left, pointer?.clientY ?? bottom);
  }
}
