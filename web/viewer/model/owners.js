/* Moves self time to the frames that own it. src/analysis/owners.h has decided which those are. */

/**
 * For each entry, the recorded node that owns its weight; null if each is the entry's own.
 * @param {import('./payload.js').Payload['nodes']} nodes
 * @param {Uint32Array} entryNodes
 * @param {number} rule a measure's `ownerRule`
 */
export function ownerNodes({ parent, passes }, entryNodes, rule) {
  if (!rule) return null;
  const owner = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    owner[node] = passes[node] & (1 << rule) ? owner[parent[node]] : node;
  }
  return entryNodes.map((node) => owner[node]);
}

/**
 * Replaces `self` in place, and leaves `total` as it is.
 * @param {import('./scale.js').NodeWeights} nodeWeights
 * @param {Uint32Array} owners the node of each entry
 * @param {Float64Array} weights of each entry
 */
export function creditOwners({ self }, owners, weights) {
  self.fill(0);
  for (let entry = 0; entry < owners.length; entry++) self[owners[entry]] += weights[entry];
}
