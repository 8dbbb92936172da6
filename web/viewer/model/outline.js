/* The flame graph's nodes before any filter weighs them, so that a drag need not find them anew. */

import { FURTHER_CALLERS } from "./labels.js";
import { Nodes, Trie } from "./trie.js";

/**
 * @typedef {import('./stacks.js').Stacks} Stacks
 * @typedef {{parent: Uint32Array, label: Uint32Array, leaf: Uint32Array}} Outline
 */

/** Inverted stacks share few nodes, so very many deep ones would exhaust the memory. */
const MAX_INVERTED_FRAMES = 2 ** 24;

/**
 * The entries, with those of one key together.
 * @param {Uint32Array} keys
 */
function groupedBy(keys) {
  const next = new Uint32Array(keys.reduce((most, key) => Math.max(most, key), 0) + 2);
  for (let entry = 0; entry < keys.length; entry++) next[keys[entry] + 1]++;
  for (let key = 1; key < next.length; key++) next[key] += next[key - 1];
  const order = new Uint32Array(keys.length);
  for (let entry = 0; entry < keys.length; entry++) order[next[keys[entry]]++] = entry;
  return order;
}

/**
 * Hangs each entry's stack from its thread's name.
 * @param {Stacks} stacks
 * @param {Uint32Array} threadLabels of each entry
 * @returns {Outline}
 */
export function outlineByThread({ parent, label, leaf: stackOf }, threadLabels) {
  const nodes = new Nodes(parent.length + 1);
  const leaf = new Uint32Array(stackOf.length);
  const path = new Uint32Array(parent.length);
  // A node that was placed before `base` belongs to an earlier thread.
  const placed = new Uint32Array(parent.length);
  let base = 0;

  const order = groupedBy(threadLabels);
  for (let i = 0; i < order.length; i++) {
    const entry = order[i];
    if (!base || nodes.label[base] !== threadLabels[entry]) {
      base = placed[0] = nodes.add(0, threadLabels[entry]);
    }
    let depth = 0;
    let stack = stackOf[entry];
    for (; placed[stack] < base; stack = parent[stack]) path[depth++] = stack;
    let node = placed[stack];
    while (depth) {
      stack = path[--depth];
      node = placed[stack] = nodes.add(node, label[stack]);
    }
    leaf[entry] = node;
  }
  return { ...nodes.finish(), leaf };
}

/** @param {Stacks} stacks */
function invertedDepthLimit({ parent, leaf }) {
  const depth = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) depth[node] = depth[parent[node]] + 1;
  const depths = Array.from(new Set(leaf), (node) => depth[node]);

  /** @param {number} limit */
  const frames = (limit) => depths.reduce((sum, each) => sum + Math.min(each, limit), 0);
  let limit = depths.reduce((most, each) => Math.max(most, each), 0);
  while (limit > 1 && frames(limit) > MAX_INVERTED_FRAMES) limit >>= 1;
  return limit;
}

/**
 * Turns each stack over. Its thread's name comes last.
 * @param {Stacks} stacks
 * @param {Uint32Array | null} threadLabels of each entry
 * @returns {Outline}
 */
export function outlineInverted(stacks, threadLabels) {
  const { parent, label } = stacks;
  const limit = invertedDepthLimit(stacks);
  const trie = new Trie(parent.length);
  const placed = new Uint32Array(parent.length);

  /** @param {number} stack */
  const place = (stack) => {
    let node = 0;
    for (let depth = 0; stack && depth < limit; depth++, stack = parent[stack]) {
      node = trie.child(node, label[stack]);
    }
    return stack ? trie.child(node, FURTHER_CALLERS) : node;
  };
  const leaf = stacks.leaf.map((stack, entry) => {
    placed[stack] ||= place(stack);
    return threadLabels ? trie.child(placed[stack], threadLabels[entry]) : placed[stack];
  });
  return { ...trie.finish(), leaf };
}
