/* The frames' colours in the present theme, each with the ink that reads best on it. */

import { cssColor } from "../dom.js";

/** @typedef {import('../types.js').Label} Label */
/** @typedef {{fill: string, ink: string}} Paint */

/** In the legend's order, after the languages. */
export const KIND_NAMES = new Map([
  ["jit", "JIT"],
  ["native", "native"],
  ["inlined", "inlined"],
  ["kernel", "kernel"],
  ["thread", "thread"],
]);

/**
 * What the legend calls a label's kind or language, if anything.
 * @param {Label} label
 */
export function kindName({ kind, language }) {
  return language?.name ?? KIND_NAMES.get(kind);
}

/**
 * The CSS variable with the colour of a label's kind or language.
 * @param {Pick<Label, 'kind' | 'language'>} label
 */
export function kindColor({ kind, language }) {
  return language ? `--language-${language.id}` : `--kind-${kind}`;
}

/** Black and white have the same contrast on a colour of this relative luminance. */
const INK_THRESHOLD = 0.179;
const FADED_STRENGTH = 0.3;
const TINTS = [1, 0.94, 0.88, 0.82];

/** @param {string} color as #rrggbb */
function channelsOf(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/** @param {number[]} channels */
function luminanceOf(channels) {
  const [red, green, blue] = channels.map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

export class Palette {
  constructor() {
    /** @type {Map<string, Map<number, Paint>>} by variable, then by strength */
    this.paints = new Map();
  }

  /**
   * @param {string} variable
   * @param {number} strength from 0, which is the background, to 1
   * @returns {Paint}
   */
  paint(variable, strength = 1) {
    let paint = this.paints.get(variable)?.get(strength);
    if (!paint) {
      const under = channelsOf(cssColor("--bg"));
      const mixed = channelsOf(cssColor(variable)).map((value, at) =>
        Math.round(value * strength + under[at] * (1 - strength)));
      const ink = luminanceOf(mixed) > INK_THRESHOLD ? "#000000" : "#ffffff";
      paint = { fill: `rgb(${mixed.join()})`, ink };
      this.paints.set(variable, (this.paints.get(variable) ?? new Map()).set(strength, paint));
    }
    return paint;
  }

  /**
   * Each function has one of a few tints of its kind's colour, so that neighbours stand apart.
   * @param {string} variable
   * @param {number} label
   */
  tinted(variable, label) {
    return this.paint(variable, TINTS[label % TINTS.length]);
  }

  /**
   * For what stands back: ancestors of the zoom, and frames that a search does not match.
   * @param {string} variable
   */
  faded(variable) {
    return this.paint(variable, FADED_STRENGTH);
  }
}
