/* Draws the rows of frames that are in view. */

import { cssColor, fitCanvas } from "../dom.js";
import { formatChange } from "../format.js";
import { Palette, kindColor } from "./palette.js";

/** @typedef {import('./layout.js').Box} Box */
/** @typedef {import('./palette.js').Paint} Paint */
/** @typedef {{box: Box, x: number, y: number, width: number, height: number}} Rectangle */
/**
 * @typedef {object} Scene
 * @property {import('../types.js').Model} model
 * @property {import('../types.js').State} state
 * @property {import('../types.js').Tree} tree
 * @property {import('./matches.js').TreeMatches | null} matches
 * @property {Box[][]} rows
 * @property {number} zoomedRow
 */

export const ROW_HEIGHT = 19;
const TEXT_BASELINE = 13;
const TEXT_PADDING = 4;
const MIN_TEXT_WIDTH = 26;
const MIN_NOTE_WIDTH = 130;
/** A narrower frame would vanish behind the gap to its neighbour. */
const MIN_GAPPED_WIDTH = 3;
const MARK_HEIGHT = 3;
const CHANGE_SHADES = 8;
const WEAKEST_SHADE = 0.28;
const STRONGEST_SHADE = 0.8;

/**
 * @param {Pick<Scene, 'model' | 'state' | 'tree'>} scene of a diff
 * @param {number} node
 */
export function changeOf({ model, state, tree }, node) {
  return model.change(state, tree.totalBefore?.[node] ?? 0, tree.total[node]);
}

/**
 * @param {Pick<Scene, 'model' | 'state'>} scene
 * @param {number} amount
 */
export function spellChange({ model, state }, amount) {
  return formatChange(amount, state.absolute ? model.recording.measures[state.measure].unit : null);
}

/**
 * The size of `changeOf`'s amount, without its costly test for noise.
 * @param {Scene} scene of a diff
 * @param {number} node
 */
function changeSize({ state, tree: { total, totalBefore } }, node) {
  if (!totalBefore) return 0;
  const [wholeBefore, whole] = state.absolute ? [1, 1] : [totalBefore[0] || 1, total[0] || 1];
  return Math.abs(total[node] / whole - totalBefore[node] / wholeBefore);
}

/**
 * A box's place on the canvas, in whole pixels of the screen, less the gaps to its neighbours.
 * @param {Box} box
 * @param {number} top
 * @param {number} ratio
 * @returns {Rectangle}
 */
function rectangleOf(box, top, ratio) {
  const snap = (/** @type {number} */ at) => Math.round(at * ratio) / ratio;
  const x = snap(box.left);
  const y = snap(top);
  const right = box.left + box.width - (box.width >= MIN_GAPPED_WIDTH ? 1 : 0);
  return { box, x, y, width: snap(right) - x, height: snap(top + ROW_HEIGHT - 1) - y };
}

export class Painter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = fitCanvas(canvas);
    this.palette = new Palette();
    /** @type {Map<string, number>} Measuring whole names would take most of a redraw. */
    this.letterWidths = new Map();
    this.largestChange = 0;
  }

  /**
   * @param {Scene} scene
   * @param {number} scrollTop
   */
  draw(scene, scrollTop) {
    this.context = fitCanvas(this.canvas);
    this.context.font = `12px ${cssColor("--sans")}`;
    const ratio = devicePixelRatio;
    this.palette = new Palette();
    this.largestChange = 0;
    if (scene.tree.totalBefore) {
      for (const { node } of scene.rows.slice(scene.zoomedRow).flat())
        this.largestChange = Math.max(this.largestChange, changeSize(scene, node));
    }

    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT));
    const end = Math.min(scene.rows.length, (scrollTop + this.canvas.clientHeight) / ROW_HEIGHT);
    /** @type {Map<Paint, Rectangle[]>} Setting a colour costs more than filling with it. */
    const batches = new Map();
    for (let row = first; row < end; row++) {
      for (const box of scene.rows[row]) {
        const paint = this.paintOf(scene, box, row);
        if (!batches.has(paint)) batches.set(paint, []);
        batches.get(paint)?.push(rectangleOf(box, row * ROW_HEIGHT - scrollTop, ratio));
      }
    }
    for (const [paint, rectangles] of batches) this.drawBatch(scene, paint, rectangles);
  }

  /**
   * @param {Scene} scene
   * @param {Box} box
   * @param {boolean} isFaded
   */
  changePaint(scene, { node, isRest }, isFaded) {
    const { amount, isNoise } = changeOf(scene, node);
    if (isRest || isNoise || !amount) return this.palette.paint("--unchanged", isFaded ? 0.5 : 1);

    const variable = amount > 0 ? "--more" : "--less";
    if (isFaded) return this.palette.paint(variable, WEAKEST_SHADE / 2);
    const size = changeSize(scene, node) / this.largestChange || 0;
    const shade = Math.ceil(CHANGE_SHADES * size) / CHANGE_SHADES;
    return this.palette.paint(variable, WEAKEST_SHADE + (STRONGEST_SHADE - WEAKEST_SHADE) * shade);
  }

  /**
   * @param {Scene} scene
   * @param {Box} box
   * @param {number} row
   */
  paintOf(scene, box, row) {
    const { tree, matches, model } = scene;
    const isMatch = !box.isRest && matches?.anyBetween(box.node, box.node + 1);
    const isFaded = box.isRest || row < scene.zoomedRow || (matches !== null && !isMatch);
    if (isMatch) return this.palette.paint("--highlight", row < scene.zoomedRow ? 0.5 : 1);
    if (tree.totalBefore) return this.changePaint(scene, box, isFaded);

    const label = tree.label[box.node];
    const color = kindColor(model.recording.labels[label]);
    if (isFaded) return this.palette.faded(color);
    // A tint of the threads' colour is a middle grey, on which no ink reads well.
    if (model.recording.labels[label].kind === "thread") return this.palette.paint(color);
    return this.palette.tinted(color, label);
  }

  /**
   * @param {Scene} scene
   * @param {Paint} paint
   * @param {Rectangle[]} rectangles
   */
  drawBatch(scene, paint, rectangles) {
    const { context } = this;
    const { tree, state, matches } = scene;
    const { labels } = scene.model.recording;
    const selected = labels[state.selected]?.function;
    context.fillStyle = paint.fill;
    for (const { x, y, width, height } of rectangles) context.fillRect(x, y, width, height);

    context.fillStyle = paint.ink;
    context.strokeStyle = this.palette.paint("--fg").fill;
    for (const { box, x, y, width, height } of rectangles) {
      if (width >= (box.isRest ? MIN_NOTE_WIDTH : MIN_TEXT_WIDTH))
        this.drawText(scene, box, y + TEXT_BASELINE);
      if (!box.isRest && box.node && labels[tree.label[box.node]].function === selected)
        context.strokeRect(x + 0.5, y + 0.5, Math.max(0, width - 1), height - 1);
    }

    context.fillStyle = this.palette.paint("--highlight").fill;
    for (const { box, x, y, width, height } of rectangles) {
      if (box.isRest && matches?.anyBetween(box.firstNarrow, box.node + tree.size[box.node]))
        context.fillRect(x, y + height - MARK_HEIGHT, width, MARK_HEIGHT);
    }
  }

  /**
   * @param {Scene} scene
   * @param {Box} box
   * @param {number} baseline
   */
  drawText(scene, { node, left, width, isRest }, baseline) {
    let room = width - 2 * TEXT_PADDING;
    if (scene.tree.totalBefore && !isRest && width >= MIN_NOTE_WIDTH) {
      const { amount, isNoise } = changeOf(scene, node);
      const change = !amount ? "" : isNoise ? "~" : spellChange(scene, amount);
      room -= this.context.measureText(change).width;
      this.context.fillText(change, left + TEXT_PADDING + room, baseline);
      room -= TEXT_PADDING;
    }
    const name = node ? scene.model.recording.labels[scene.tree.label[node]].brief : "all";
    const text = this.fit(isRest ? "(narrower frames)" : name, room);
    this.context.fillText(text, Math.round(left) + TEXT_PADDING, baseline);
  }

  /** @param {string} letter */
  letterWidth(letter) {
    const width = this.letterWidths.get(letter) ?? this.context.measureText(letter).width;
    this.letterWidths.set(letter, width);
    return width;
  }

  /**
   * @param {string} text
   * @param {number} room
   */
  fit(text, room) {
    const roomBeforeEllipsis = room - this.letterWidth("…");
    let used = 0;
    let kept = 0;
    for (const letter of text) {
      used += this.letterWidth(letter);
      if (used > room) return `${text.slice(0, kept)}…`;
      if (used <= roomBeforeEllipsis) kept += letter.length;
    }
    return text;
  }
}
