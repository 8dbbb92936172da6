/* Where in the tree the search's matches are. */

/** @typedef {import('../types.js').Tree} Tree */

export class TreeMatches {
  /**
   * @param {Tree} tree
   * @param {Uint8Array} flags for each label
   */
  constructor(tree, flags) {
    this.tree = tree;
    this.flags = flags;
    /** How many of the nodes before each one match. */
    this.before = new Uint32Array(tree.count + 1);
    for (let node = 1; node < tree.count; node++)
      this.before[node + 1] = this.before[node] + (flags[tree.label[node]] ? 1 : 0);
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  anyBetween(first, end) {
    return this.before[end] > this.before[first];
  }

  /**
   * The matches that lie in no other, widest first.
   * @param {Float64Array} widths
   */
  outermost(widths) {
    const { count, size, label } = this.tree;
    const nodes = [];
    for (let node = 1; node < count; ) {
      const isMatch = this.flags[label[node]];
      if (isMatch && widths[node]) nodes.push(node);
      node += isMatch ? size[node] : 1;
    }
    return nodes.sort((a, b) => widths[b] - widths[a]);
  }
}
