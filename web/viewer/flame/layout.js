/* Where frames go. The cost follows the frames that are wide enough to see, not the tree's size. */

/** @typedef {import('../types.js').Tree} Tree */
/**
 * @typedef {object} Box
 * @property {number} node
 * @property {number} left in CSS pixels
 * @property {number} width
 * @property {boolean} isRest it stands for the callees of `node` that are too narrow to draw
 * @property {number} firstNarrow the first of those
 */

const MIN_BOX_WIDTH = 1;

/**
 * The labels from the root's child down to `node`.
 * @param {Tree} tree
 * @param {number} node
 */
export function pathTo(tree, node) {
  return ancestry(tree, node).slice(1).map((each) => tree.label[each]);
}

/**
 * The nodes from the root down to `node`.
 * @param {Tree} tree
 * @param {number} node
 */
export function ancestry(tree, node) {
  const nodes = [node];
  for (let each = node; each; each = tree.parent[each]) nodes.push(tree.parent[each]);
  return nodes.reverse();
}

/**
 * @param {Tree} tree
 * @param {import('../types.js').State} state
 */
export function widthsOf(tree, state) {
  return (state.widthsBefore && tree.totalBefore) || tree.total;
}

/**
 * The node that the state zooms to, or the nearest to it that the filters have left.
 * @param {Tree} tree
 * @param {import('../types.js').State} state
 * @param {import('../types.js').Label[]} labels
 */
export function zoomedNode(tree, state, labels) {
  const widths = widthsOf(tree, state);
  const { hideNative, hideKernel, mergeThreads } = state;
  const mayBeHidden = {
    native: hideNative || !state.allFrames, inlined: hideNative, unknown: hideNative,
    kernel: hideKernel, thread: mergeThreads, jit: false, runtime: false,
  };
  let node = 0;
  for (const label of state.zoom) {
    const end = node + tree.size[node];
    let child = node + 1;
    while (child < end && tree.label[child] !== label) child += tree.size[child];
    if (child < end && widths[child] > 0) node = child;
    else if (!mayBeHidden[labels[label].kind]) break;
  }
  return node;
}

/**
 * @param {Tree} tree
 * @param {Float64Array} widths
 * @param {Box} parent
 * @param {number} scale pixels for each unit of weight
 * @param {Box[]} row gains the callees' boxes
 */
function placeCallees(tree, widths, { node, left }, scale, row) {
  const isSorted = widths === tree.total;
  const self = (isSorted ? tree.self : tree.selfBefore ?? tree.self)[node];
  const right = left + (widths[node] - self) * scale;
  let edge = left;
  let firstNarrow = 0;
  for (let child = node + 1; child < node + tree.size[node]; child += tree.size[child]) {
    const width = widths[child] * scale;
    if (width >= MIN_BOX_WIDTH) {
      row.push({ node: child, left: edge, width, isRest: false, firstNarrow: 0 });
      edge += width;
    } else {
      firstNarrow ||= child;
      if (isSorted) break;
    }
  }
  if (firstNarrow && right - edge >= MIN_BOX_WIDTH)
    row.push({ node, left: edge, width: right - edge, isRest: true, firstNarrow });
}

/**
 * @param {Tree} tree
 * @param {Float64Array} widths
 * @param {number} zoomed this node and its ancestors fill the width
 * @param {number} width
 * @param {number} maxRows
 * @returns {Box[][]} a row for each depth, from left to right
 */
export function layOutRows(tree, widths, zoomed, width, maxRows) {
  if (!widths[zoomed]) return [];

  const rows = ancestry(tree, zoomed).map((node) => [
    { node, left: 0, width, isRest: false, firstNarrow: 0 },
  ]);
  while (rows.length < maxRows) {
    /** @type {Box[]} */
    const row = [];
    for (const box of rows[rows.length - 1])
      if (!box.isRest) placeCallees(tree, widths, box, width / widths[zoomed], row);
    if (!row.length) break;
    rows.push(row);
  }
  return rows;
}
