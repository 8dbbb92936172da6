/* Sums by function. A stack counts once in a total, however often it passes through. */

/**
 * @typedef {import('./stacks.js').Stacks} Stacks
 * @typedef {import('../types.js').FunctionRow} FunctionRow
 * @typedef {import('./scale.js').NodeWeights} NodeWeights
 * @typedef {{stacks: Stacks, after: NodeWeights, before: NodeWeights | null}} Weighed
 */

/** Adds up nodes under labels. Nodes must come in pre-order. */
class Sums {
  /**
   * @param {Weighed} weighed
   * @param {number} labelCount
   */
  constructor({ stacks, after, before }, labelCount) {
    this.end = stacks.end;
    this.after = after;
    this.before = before;
    this.countedUntil = new Uint32Array(labelCount);
    this.self = new Float64Array(labelCount);
    this.total = new Float64Array(labelCount);
    this.selfBefore = new Float64Array(labelCount);
    this.totalBefore = new Float64Array(labelCount);
  }

  /**
   * @param {number} label
   * @param {number} node
   */
  add(label, node) {
    this.self[label] += this.after.self[node];
    if (this.before) this.selfBefore[label] += this.before.self[node];
    if (node < this.countedUntil[label]) return;

    this.countedUntil[label] = this.end[node];
    this.total[label] += this.after.total[node];
    if (this.before) this.totalBefore[label] += this.before.total[node];
  }

  /** @returns {FunctionRow[]} the highest total first */
  rows() {
    const rows = [];
    for (let label = 0; label < this.total.length; label++) {
      if (!this.total[label] && !this.totalBefore[label]) continue;
      rows.push({
        label,
        self: this.self[label],
        total: this.total[label],
        selfBefore: this.selfBefore[label],
        totalBefore: this.totalBefore[label],
      });
    }
    return rows.sort((a, b) => b.total - a.total || b.totalBefore - a.totalBefore);
  }
}

/**
 * @param {Weighed} weighed
 * @param {Uint32Array} functionOf each label's
 */
export function functionRows(weighed, functionOf) {
  const { after, before } = weighed;
  const { label, end } = weighed.stacks;
  const sums = new Sums(weighed, functionOf.length);
  for (let node = 1; node < label.length; ) {
    const hasWeight = after.total[node] || before?.total[node];
    if (hasWeight) sums.add(functionOf[label[node]], node);
    node = hasWeight ? node + 1 : end[node];
  }
  return sums.rows();
}

/**
 * @param {Weighed} weighed
 * @param {Uint32Array} functionOf each label's
 * @param {number} selected
 */
export function neighbourRows(weighed, functionOf, selected) {
  const { label, parent } = weighed.stacks;
  const callers = new Sums(weighed, functionOf.length);
  const callees = new Sums(weighed, functionOf.length);
  for (let node = 1; node < label.length; node++) {
    if (!parent[node]) continue;
    const callee = functionOf[label[node]];
    const caller = functionOf[label[parent[node]]];
    if (callee === functionOf[selected]) callers.add(caller, node);
    if (caller === functionOf[selected]) callees.add(callee, node);
  }
  return { callers: callers.rows(), callees: callees.rows() };
}

/**
 * The weight of the entries whose stack, or whose thread's name, has a flagged label.
 * @param {Stacks} stacks
 * @param {Uint32Array | null} threadLabels of each entry
 * @param {Uint8Array} flags
 * @param {import('./samples.js').Weights} weights
 */
export function matchedWeight({ parent, label, leaf }, threadLabels, flags, { after, before }) {
  const holds = new Uint8Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    holds[node] = holds[parent[node]] | flags[label[node]];
  }

  let total = 0;
  let totalBefore = 0;
  for (let entry = 0; entry < leaf.length; entry++) {
    if (!holds[leaf[entry]] && !(threadLabels && flags[threadLabels[entry]])) continue;
    total += after[entry];
    totalBefore += before ? before[entry] : 0;
  }
  return { total, totalBefore };
}
