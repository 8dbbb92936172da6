/* The model: each answer is worked out in steps, and each step keeps its last result. */

import { functionRows, matchedWeight, neighbourRows } from "./functions.js";
import { hiddenLabels, matchingLabels } from "./labels.js";
import { hasLines, lineRows, passOverHidden } from "./lines.js";
import { changeBetween } from "./noise.js";
import { outlineByThread, outlineInverted } from "./outline.js";
import { creditOwners, ownerNodes } from "./owners.js";
import { readPayload } from "./payload.js";
import { activity, filteredWeights, threadTotals } from "./samples.js";
import { Scale } from "./scale.js";
import { shapeStacks } from "./stacks.js";
import { TreeBuilder } from "./tree.js";

/**
 * @typedef {import('../types.js').State} State
 * @typedef {import('./payload.js').Payload} Payload
 * @typedef {(keyof State)[]} Keys
 */

/** @type {Keys} */
const SAMPLE_KEYS = ["measure", "rangeNs", "processes", "threads", "containers"];
/** @type {Keys} */
const FRAME_KEYS = ["hideNative", "hideKernel", "allFrames"];
/** @type {Keys} */
const OUTLINE_KEYS = [...FRAME_KEYS, "mergeThreads", "inverted"];
const FILTER_KEYS = [...SAMPLE_KEYS, ...FRAME_KEYS];

/**
 * @template Result
 * @template {unknown[]} Rest
 * @param {Keys} keys all of the state that `compute` reads
 * @param {(state: State, ...rest: Rest) => Result} compute
 * @returns {(state: State, ...rest: Rest) => Result}
 */
function cached(keys, compute) {
  /** @type {{key: string, result: Result} | undefined} */
  let last;
  return (state, ...rest) => {
    const key = JSON.stringify([keys.map((name) => state[name]), rest]);
    if (last?.key !== key) last = { key, result: compute(state, ...rest) };
    return last.result;
  };
}

/** @param {Float64Array | null} values */
function sum(values) {
  let total = 0;
  for (let i = 0; values && i < values.length; i++) total += values[i];
  return total;
}

/**
 * @param {import('./payload.js').Description} description
 * @returns {import('../types.js').Recording}
 */
function recordingOf(description) {
  const languages = description.languages.map((language, id) => ({ id, ...language }));
  const labels = description.labels.map(([text, brief, module, kind, language, row]) => ({
    text, brief: brief || text, module, kind, function: row,
    language: language ? languages[language] : null,
  }));
  return {
    ...description,
    labels,
    languages,
    threads: description.threads.map(({ label, ...rest }) =>
      ({ name: labels[label].text, ...rest })),
    curves: description.curves.map(({ timesNs, values, ...rest }) =>
      ({ ...rest, timesNs: new Float64Array(timesNs), values: new Float64Array(values) })),
  };
}

/**
 * The results that several answers share.
 * @param {Payload} payload
 * @param {import('../types.js').Label[]} labels
 */
function stepsOf(payload, labels) {
  const { description, entries, nodes, sites } = payload;
  const isDiff = description.diff !== null;
  const entryThreadLabels = entries.thread.map((thread) => description.threads[thread].label);
  /** @param {State} state */
  const threadLabels = (state) => (state.mergeThreads ? null : entryThreadLabels);
  /** @param {State} state */
  const entryNodes = (state) => (state.allFrames ? entries.fullNode : entries.node);

  const weights = cached(SAMPLE_KEYS, (state) => filteredWeights(payload, state));
  const stacks = cached(FRAME_KEYS, (state) =>
    shapeStacks(nodes, entryNodes(state), sites.label, hiddenLabels(labels, state)));
  /** @param {State} state */
  const outline = (state) => {
    if (state.inverted) return outlineInverted(stacks(state), threadLabels(state));
    return state.mergeThreads ? stacks(state) : outlineByThread(stacks(state), entryThreadLabels);
  };
  const builder = cached(OUTLINE_KEYS, (state) => new TreeBuilder(outline(state), isDiff));

  const owners = cached(["measure", "allFrames"], (state) =>
    ownerNodes(nodes, entryNodes(state), description.measures[state.measure].ownerRule));
  const shownOwners = cached(["measure", ...FRAME_KEYS], (state) => {
    const { place, leaf } = stacks(state);
    return owners(state)?.map((node, entry) => place[node] || leaf[entry]);
  });
  const stackScale = cached(FRAME_KEYS, (state) => new Scale(stacks(state), isDiff));
  const weighed = cached(FILTER_KEYS, (state) => {
    const [ofEntries, owner] = [weights(state), shownOwners(state)];
    const { after, before } = stackScale(state).weigh(ofEntries);
    if (owner) creditOwners(after, owner, ofEntries.after);
    if (owner && before && ofEntries.before) creditOwners(before, owner, ofEntries.before);
    return { stacks: stacks(state), after, before };
  });

  const siteScale = cached(["allFrames"], (state) =>
    new Scale({ parent: nodes.parent, leaf: entryNodes(state) }, false));
  const siteWeights = cached(FILTER_KEYS, (state) => {
    const { after } = siteScale(state).weigh(weights(state));
    const owner = owners(state);
    if (owner) creditOwners(after, owner, weights(state).after);
    return passOverHidden(payload, after, hiddenLabels(labels, state));
  });
  return { threadLabels, weights, stacks, builder, weighed, siteWeights };
}

/** @returns {Promise<import('../types.js').Model>} */
export async function loadModel() {
  const payload = await readPayload();
  const { measures } = payload.description;
  const recording = recordingOf(payload.description);
  const { labels } = recording;
  const { threadLabels, weights, stacks, builder, weighed, siteWeights } = stepsOf(payload, labels);

  const functionOf = Uint32Array.from(labels, (label) => label.function);
  const totals = cached(SAMPLE_KEYS, (state) => ({
    all: measures[state.measure].total,
    kept: sum(weights(state).after),
    keptBefore: sum(weights(state).before),
  }));
  return {
    recording,
    totals,
    tree: cached([...SAMPLE_KEYS, ...OUTLINE_KEYS], (state) =>
      builder(state).build(weights(state))),
    functions: cached(FILTER_KEYS, (state) => functionRows(weighed(state), functionOf)),
    neighbours: cached([...FILTER_KEYS, "selected"], (state) =>
      neighbourRows(weighed(state), functionOf, state.selected)),
    lines: cached([...FILTER_KEYS, "selected"], (state) => {
      if (!hasLines(payload, state.selected)) return [];
      return lineRows(payload, siteWeights(state), state.selected);
    }),
    matches: cached([...FILTER_KEYS, "mergeThreads", "search"], (state) => {
      const flags = matchingLabels(labels, state.search);
      if (!state.search) return { labels: flags, total: 0, totalBefore: 0 };
      const found = matchedWeight(stacks(state), threadLabels(state), flags, weights(state));
      return { labels: flags, ...found };
    }),
    activity: cached(["measure"], (state, rows, buckets) =>
      activity(payload, measures[state.measure].parts, rows, buckets)),
    threadTotals: cached(["measure"], (state) =>
      threadTotals(payload, measures[state.measure].parts)),
    change: (state, before, after) =>
      changeBetween(measures[state.measure], totals(state), before, after, state.absolute),
  };
}
