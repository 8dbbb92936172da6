/* Tests a regular expression in one pass over the text, so that no pattern can freeze the page. */

import { compile } from "./pattern.js";

/**
 * @typedef {object} State
 * @property {number[]} pending the steps that the text so far leads to
 * @property {string} before a letter of the same sort as the last one, or '' at the start
 * @property {Map<string, State | null>} after by letter, '' being the end; null is a match
 */

const MAX_STATES = 10000;

export class Automaton {
  /** @param {string} source as for compile() */
  constructor(source) {
    const { steps, first } = compile(source);
    this.steps = steps;
    this.first = first;
    /** @type {Map<string, State>} made as they are needed */
    this.states = new Map();
  }

  /**
   * @param {number[]} pending
   * @param {string} before
   */
  state(pending, before) {
    const key = before + pending.join();
    const state = this.states.get(key) ?? { pending, before, after: new Map() };
    this.states.set(key, state);
    return state;
  }

  /**
   * @param {State} state
   * @param {string} letter
   */
  advance({ pending, before }, letter) {
    const reached = new Set([this.first, ...pending]);
    const passed = new Set();
    for (const id of reached) {
      const { kind, test, next } = this.steps[id];
      if (kind === "match") return null;
      if (test) test.lastIndex = before.length;
      if (test && !test.test(before + letter)) continue;
      for (const step of next) (kind === "letter" ? passed : reached).add(step);
    }
    return this.state([...passed].sort((a, b) => a - b), /\w/.test(letter) ? "a" : " ");
  }

  /** @param {string} text */
  test(text) {
    if (this.states.size > MAX_STATES) this.states.clear();
    let state = this.state([], "");
    for (let at = 0; at <= text.length; at++) {
      const letter = text.charAt(at);
      let next = state.after.get(letter);
      if (next === undefined) state.after.set(letter, (next = this.advance(state, letter)));
      if (!next) return true;
      state = next;
    }
    return false;
  }
}
