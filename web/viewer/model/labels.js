/* What is known about labels without looking at a stack. */

import { matcher } from "../../search/matcher.js";

/** @typedef {import('../types.js').Label} Label */

// Every page starts with these, after the root's.
export const NO_FRAMES = 1;
export const HIDDEN_FRAMES = 2;
export const FURTHER_CALLERS = 3;

/**
 * A flag for each label.
 * @param {Label[]} labels
 * @param {import('../types.js').State} state
 */
export function hiddenLabels(labels, { hideNative, hideKernel }) {
  return Uint8Array.from(labels, ({ kind, module }) => {
    if (kind === "kernel" || module === "[kernel]") return Number(hideKernel);
    return Number(hideNative && (kind === "native" || kind === "inlined"));
  });
}

/**
 * A flag for each label that holds the query, as plain text or as a regular expression.
 * @param {Label[]} labels
 * @param {string} query
 */
export function matchingLabels(labels, query) {
  if (!query) return new Uint8Array(labels.length);
  const matches = matcher(query);
  return Uint8Array.from(labels, ({ text, brief }, id) =>
    Number(id > 0 && (matches(text) || (brief !== text && matches(brief)))));
}
