/* Sums by source line. */

import { functionRows } from "./functions.js";
import { FURTHER_CALLERS } from "./labels.js";
import { shapeStacks } from "./stacks.js";
import { weighNodes } from "./trie.js";

/** @typedef {import('./payload.js').Payload} Payload */

/** Here each site stands for a label of its own, after those that have a fixed meaning. */
const FIRST_SITE = FURTHER_CALLERS + 1;

/**
 * @param {Payload} payload
 * @param {Uint32Array} entryNodes
 * @param {Uint8Array} hidden a flag for each label
 */
export function shapeSites({ nodes, sites }, entryNodes, hidden) {
  const hiddenSites = new Uint8Array(FIRST_SITE + sites.label.length);
  hiddenSites.set(sites.label.map((label) => hidden[label]), FIRST_SITE);
  const ownLabels = sites.label.map((_, site) => FIRST_SITE + site);
  return shapeStacks(nodes, entryNodes, ownLabels, hiddenSites);
}

/**
 * @param {Payload} payload
 * @param {import('./stacks.js').Stacks} stacks from shapeSites()
 * @param {Float64Array} weights of each entry
 * @param {number} selected
 */
export function lineRows({ sites, description }, stacks, weights, selected) {
  const after = weighNodes(stacks.parent, stacks.leaf, weights);
  return functionRows({ stacks, after, before: null }, FIRST_SITE + sites.label.length)
    .flatMap(({ label, self, total }) => {
      const site = label - FIRST_SITE;
      if (sites.label[site] !== selected || !sites.line[site]) return [];
      return [{ file: description.files[sites.file[site]], line: sites.line[site], self, total }];
    });
}

/**
 * @param {Payload} payload
 * @param {number} selected
 */
export function hasLines({ sites }, selected) {
  return sites.label.some((label, site) => label === selected && sites.line[site] > 0);
}
