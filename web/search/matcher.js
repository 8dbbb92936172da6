/* What a search finds, in the page and in the SVG. */

import { Automaton } from "./automaton.js";
import { isTame } from "./pattern.js";

/** @param {string} query */
function patternOf(query) {
  try {
    const pattern = new RegExp(query, "i");
    return isTame(query) ? pattern : new Automaton(query);
  } catch {
    return null;
  }
}

/**
 * Names such as `operator[]` are typed as they are, so the text matches literally or as a pattern.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcher(query) {
  const literal = query.toLowerCase();
  const pattern = patternOf(query);
  return (name) => name.toLowerCase().includes(literal) || Boolean(pattern?.test(name));
}
