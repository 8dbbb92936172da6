/** @typedef {{self: Float64Array, total: Float64Array}} NodeWeights own, and of the subtree */

/** Weighs a tree's nodes again and again in the same memory, since fresh pages are slow. */
export class Scale {
  /**
   * @param {{parent: Uint32Array, leaf: Uint32Array}} tree `leaf` is the node of each entry
   * @param {boolean} isDiff
   */
  constructor({ parent, leaf }, isDiff) {
    const blank = () =>
      ({ self: new Float64Array(parent.length), total: new Float64Array(parent.length) });
    this.parent = parent;
    this.leaf = leaf;
    this.after = blank();
    this.before = isDiff ? blank() : null;
  }

  /**
   * @param {NodeWeights} into
   * @param {Float64Array} weights of each entry
   */
  #weighSide({ self, total }, weights) {
    const { parent, leaf } = this;
    self.fill(0);
    for (let entry = 0; entry < leaf.length; entry++) self[leaf[entry]] += weights[entry];
    total.set(self);
    for (let node = parent.length - 1; node > 0; node--) total[parent[node]] += total[node];
  }

  /**
   * The result holds until the next call.
   * @param {import('./samples.js').Weights} weights
   */
  weigh(weights) {
    const { after, before } = this;
    this.#weighSide(after, weights.after);
    if (before && weights.before) this.#weighSide(before, weights.before);
    return { after, before };
  }
}
