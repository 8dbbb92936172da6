/* Which rows the table shows, and in what order. */

/**
 * @typedef {import('./columns.js').Column} Column
 * @typedef {import('./columns.js').View} View
 * @typedef {import('../types.js').FunctionRow} FunctionRow
 * @typedef {{column: Column, isAscending: boolean}} Order
 */

/**
 * Reads `State.sort`. A column that this table lacks gives the usual order.
 * @type {(columns: Column[], sort: string) => Order}
 */
export const readOrder = (columns, sort) => {
  const column = columns.find(({ key }) => key === sort.replace(/^-/, ""));
  if (column) return { column, isAscending: sort.startsWith("-") };
  const usual = columns.find(({ style }) => style === "change") ?? columns[0];
  return { column: usual, isAscending: false };
};

/**
 * `State.sort` after a click on a column: figures start at the largest, and names at A.
 * @type {(order: Order, column: Column) => string}
 */
export const sortAfterClick = (order, column) => {
  const isText = column.style === "name" || column.style === "module";
  const isAscending = order.column === column ? !order.isAscending : isText;
  return (isAscending ? "-" : "") + column.key;
};

/** @type {(view: View, order: Order) => FunctionRow[]} */
export const orderedRows = (view, { column, isAscending }) => {
  const { model, state } = view;
  const matching = state.search ? model.matches(state).labels : null;
  const sign = isAscending ? 1 : -1;
  return model
    .functions(state)
    .filter((row) => !matching || matching[row.label])
    .map((row) => ({ row, key: column.order(view, row) }))
    .sort((a, b) => {
      if (a.key !== b.key) return a.key < b.key ? -sign : sign;
      return b.row.total - a.row.total || a.row.label - b.row.label;
    })
    .map(({ row }) => row);
};
