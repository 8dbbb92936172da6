/* Sums by source line. These need the recorded nodes, in which a function's lines are apart. */

/**
 * @typedef {import('./payload.js').Payload} Payload
 * @typedef {import('./scale.js').NodeWeights} NodeWeights
 */

/**
 * Hands the own weight of each hidden frame to its caller.
 * @param {Payload} payload
 * @param {NodeWeights} weights
 * @param {Uint8Array} hidden a flag for each label
 */
export function passOverHidden({ nodes, sites }, weights, hidden) {
  const { parent, site } = nodes;
  const { self } = weights;
  for (let node = parent.length - 1; node > 0; node--) {
    if (hidden[sites.label[site[node]]]) self[parent[node]] += self[node];
  }
  return weights;
}

/**
 * @param {Payload} payload
 * @param {number} selected
 */
export function hasLines({ sites }, selected) {
  return sites.label.some((label, site) => label === selected && sites.line[site] > 0);
}

/**
 * @param {Payload} payload
 * @param {NodeWeights} weights
 * @param {number} selected
 */
export function lineRows({ nodes, sites, description }, weights, selected) {
  const { parent, site: siteOf } = nodes;
  const { label, line, file } = sites;
  // The innermost of the selected function's frames at or above each node.
  const nearest = new Uint32Array(parent.length);
  /** @type {Map<number, {file: string, line: number, self: number, total: number}>} */
  const rows = new Map();

  for (let node = 1; node < parent.length; node++) {
    const site = siteOf[node];
    nearest[node] = nearest[parent[node]];
    if (label[site] !== selected || !line[site] || !weights.total[node]) continue;

    let same = nearest[node];
    while (same && siteOf[same] !== site) same = nearest[parent[same]];
    nearest[node] = node;

    const row = rows.get(site) ??
      { file: description.files[file[site]], line: line[site], self: 0, total: 0 };
    row.self += weights.self[node];
    row.total += same ? 0 : weights.total[node];
    rows.set(site, row);
  }
  return [...rows.values()].sort((a, b) => b.total - a.total);
}
