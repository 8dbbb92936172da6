/* Moves from frame to frame with the arrow keys. */

/** @typedef {import('./view.js').FlameView} FlameView */

/**
 * The row and the node that a key leads to, or null at the graph's edge.
 * @param {FlameView} view
 * @param {import('./view.js').Place} from
 * @param {string} key
 */
function neighbourOf({ scene: { rows, tree } }, { row, box }, key) {
  const framesOf = (/** @type {number} */ at) => (rows[at] ?? []).filter((each) => !each.isRest);
  if (key === "ArrowUp") {
    const caller = box.isRest ? box.node : tree.parent[box.node];
    return row ? { row: row - 1, node: caller } : null;
  }
  if (key === "ArrowDown") {
    const callee = framesOf(row + 1).find((each) => tree.parent[each.node] === box.node);
    return callee ? { row: row + 1, node: callee.node } : null;
  }
  const beside = key === "ArrowRight"
    ? framesOf(row).find((each) => each.left > box.left)
    : framesOf(row).filter((each) => each.left < box.left).pop();
  return beside ? { row, node: beside.node } : null;
}

/**
 * @param {FlameView} view
 * @param {{row: number, node: number}} target
 */
export function putCursor(view, { row, node }) {
  view.reveal(row);
  const box = view.scene.rows[row]?.find((each) => each.node === node && !each.isRest);
  view.mark(box ? { row, box } : null);
}

/**
 * The cursor starts at the zoomed frame.
 * @param {FlameView} view
 * @param {string} key an arrow
 */
export function moveCursor(view, key) {
  const from = view.marked ?? view.placeAt(view.scene.zoomedRow, 0);
  if (from) putCursor(view, neighbourOf(view, from, key) ?? { row: from.row, node: from.box.node });
}
