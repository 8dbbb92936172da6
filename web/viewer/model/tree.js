/* Weighs an outline, drops what weighs nothing, and puts the heaviest sibling first. */

import { Scale } from "./scale.js";

/** Up to this many siblings, sorting by insertion beats the built-in sort. */
const FEW_SIBLINGS = 16;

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
 * @param {Uint32Array} nodes
 * @param {number} count
 * @param {(a: number, b: number) => number} compare
 */
function sortFirst(nodes, count, compare) {
  if (count > FEW_SIBLINGS) {
    nodes.subarray(0, count).sort(compare);
    return;
  }
  for (let i = 1; i < count; i++) {
    const node = nodes[i];
    let to = i;
    for (; to && compare(nodes[to - 1], node) > 0; to--) nodes[to] = nodes[to - 1];
    nodes[to] = node;
  }
}

/** Builds any number of trees from one outline. */
export class TreeBuilder {
  /**
   * @param {import('./outline.js').Outline} outline
   * @param {boolean} isDiff
   */
  constructor(outline, isDiff) {
    const blank = () => new Uint32Array(outline.parent.length);
    this.outline = outline;
    this.scale = new Scale(outline, isDiff);
    // For each of the outline's nodes.
    this.size = blank();
    this.firstChild = blank();
    this.sibling = blank();
    // For each of the tree's.
    this.source = blank();
    this.depths = blank();
    this.children = blank();
  }

  /**
   * Links the nodes that have weight to their siblings, and counts their subtrees.
   * @param {Float64Array} total
   * @param {Float64Array} totalBefore
   */
  #link(total, totalBefore) {
    const { size, firstChild, sibling } = this;
    const { parent } = this.outline;
    size.fill(1);
    firstChild.fill(0);
    for (let node = parent.length - 1; node > 0; node--) {
      if (total[node] === 0 && totalBefore[node] === 0) continue;
      const above = parent[node];
      size[above] += size[node];
      sibling[node] = firstChild[above];
      firstChild[above] = node;
    }
  }

  /**
   * Fills `source`, and returns each place's parent.
   * @param {(a: number, b: number) => number} compare
   */
  #place(compare) {
    const { size, firstChild, sibling, source, children } = this;
    const parent = new Uint32Array(size[0]);
    for (let at = 0; at < parent.length; at++) {
      let count = 0;
      for (let child = firstChild[source[at]]; child; child = sibling[child]) {
        children[count++] = child;
      }
      if (count > 1) sortFirst(children, count, compare);

      for (let i = 0, next = at + 1; i < count; next += size[children[i++]]) {
        source[next] = children[i];
        parent[next] = at;
      }
    }
    return parent;
  }

  /** @param {Uint32Array} parent */
  #shape(parent) {
    const { source, depths, size: sizeOf } = this;
    const labelOf = this.outline.label;
    const count = parent.length;
    const label = new Uint32Array(count);
    const size = new Uint32Array(count);
    let depth = 0;
    size[0] = count;
    for (let at = 1; at < count; at++) {
      label[at] = labelOf[source[at]];
      size[at] = sizeOf[source[at]];
      depths[at] = depths[parent[at]] + 1;
      if (depths[at] > depth) depth = depths[at];
    }
    return { count, parent, label, size, depth };
  }

  /**
   * @param {import('./samples.js').Weights} weights
   * @returns {import('../types.js').Tree}
   */
  build(weights) {
    const { after, before } = this.scale.weigh(weights);
    const { total } = after;
    const totalBefore = (before ?? after).total;
    this.#link(total, totalBefore);
    const parent = this.#place((a, b) => total[b] - total[a] || totalBefore[b] - totalBefore[a]);

    const source = this.source.subarray(0, parent.length);
    return {
      ...this.#shape(parent),
      self: gather(after.self, source),
      total: gather(total, source),
      selfBefore: before && gather(before.self, source),
      totalBefore: before && gather(before.total, source),
    };
  }
}
