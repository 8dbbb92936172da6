/* Weighs an outline, drops what weighs nothing, and puts the heaviest sibling first. */

import { weighNodes } from "./trie.js";

/**
 * Links the nodes that have weight to their siblings, and counts their subtrees.
 * @param {Uint32Array} parent
 * @param {Float64Array} total
 * @param {Float64Array} totalBefore
 */
function linkChildren(parent, total, totalBefore) {
  const size = new Uint32Array(parent.length);
  const firstChild = new Uint32Array(parent.length);
  const sibling = new Uint32Array(parent.length);
  for (let node = parent.length - 1; node > 0; node--) {
    if (!total[node] && !totalBefore[node]) continue;
    const above = parent[node];
    size[above] += ++size[node];
    sibling[node] = firstChild[above];
    firstChild[above] = node;
  }
  size[0]++;
  return { size, firstChild, sibling };
}

/**
 * Says which of the outline's nodes goes to each place of the tree.
 * @param {Uint32Array} outlineParent
 * @param {Float64Array} total
 * @param {Float64Array} totalBefore
 */
function arrange(outlineParent, total, totalBefore) {
  const { size: sizeOf, firstChild, sibling } = linkChildren(outlineParent, total, totalBefore);
  const count = sizeOf[0];
  const source = new Uint32Array(count);
  const parent = new Uint32Array(count);
  const size = new Uint32Array(count);
  const depths = new Uint32Array(count);
  let depth = 0;
  /** @type {(a: number, b: number) => number} */
  const heavierFirst = (a, b) => total[b] - total[a] || totalBefore[b] - totalBefore[a];

  for (let at = 0; at < count; at++) {
    size[at] = sizeOf[source[at]];
    if (at) depths[at] = depths[parent[at]] + 1;
    if (depths[at] > depth) depth = depths[at];

    const first = firstChild[source[at]];
    if (first && !sibling[first]) {
      source[at + 1] = first;
      parent[at + 1] = at;
    } else if (first) {
      const children = [];
      for (let child = first; child; child = sibling[child]) children.push(child);
      let next = at + 1;
      for (const child of children.sort(heavierFirst)) {
        source[next] = child;
        parent[next] = at;
        next += sizeOf[child];
      }
    }
  }
  return { source, count, parent, size, depth };
}

/**
 * @param {Float64Array} values
 * @param {Uint32Array} source
 */
function gather(values, source) {
  const gathered = new Float64Array(source.length);
  for (let at = 0; at < source.length; at++) gathered[at] = values[source[at]];
  return gathered;
}

/**
 * @param {import('./outline.js').Outline} outline
 * @param {import('./samples.js').Weights} weights
 * @returns {import('../types.js').Tree}
 */
export function buildTree(outline, weights) {
  const after = weighNodes(outline.parent, outline.leaf, weights.after);
  const before = weights.before && weighNodes(outline.parent, outline.leaf, weights.before);
  const { source, ...shape } = arrange(outline.parent, after.total, (before ?? after).total);

  const label = new Uint32Array(shape.count);
  for (let at = 1; at < label.length; at++) label[at] = outline.label[source[at]];
  return {
    ...shape,
    label,
    self: gather(after.self, source),
    total: gather(after.total, source),
    selfBefore: before && gather(before.self, source),
    totalBefore: before && gather(before.total, source),
  };
}
