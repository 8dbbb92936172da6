/* The stacks as the reader has chosen to see them: by function, and without hidden frames. */

import { HIDDEN_FRAMES, NO_FRAMES } from "./labels.js";
import { Trie, inPreOrder } from "./trie.js";

/**
 * @typedef {object} Stacks A tree in pre-order, without threads or weights.
 * @property {Uint32Array} parent
 * @property {Uint32Array} label
 * @property {Uint32Array} end the node after the subtree
 * @property {Uint32Array} leaf the node of each entry, which is never the root
 * @property {Uint32Array} place for each recorded node: its own, its nearest shown caller's, or 0
 */

/**
 * @param {import('./payload.js').Payload['nodes']} nodes
 * @param {Uint32Array} entryNodes
 * @param {Uint32Array} siteLabels
 * @param {Uint8Array} hidden a flag for each label
 * @returns {Stacks}
 */
export function shapeStacks(nodes, entryNodes, siteLabels, hidden) {
  const { parent, site } = nodes;
  const isUsed = new Uint8Array(parent.length);
  for (let entry = 0; entry < entryNodes.length; entry++) isUsed[entryNodes[entry]] = 1;
  for (let node = parent.length - 1; node > 0; node--) isUsed[parent[node]] |= isUsed[node];

  const trie = new Trie(parent.length);
  const merged = new Uint32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    if (!isUsed[node]) continue;
    const label = siteLabels[site[node]];
    const above = merged[parent[node]];
    merged[node] = hidden[label] ? above : trie.child(above, label);
  }
  const leaf = entryNodes.map((node) =>
    merged[node] || trie.child(0, node ? HIDDEN_FRAMES : NO_FRAMES));

  const grown = trie.finish();
  const { position, ...tree } = inPreOrder(grown.parent, grown.label);
  const place = merged.map((node) => position[node]);
  return { ...tree, leaf: leaf.map((node) => position[node]), place };
}
