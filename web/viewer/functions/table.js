/* The table of functions. Focus stays on the grid, since its rows come and go with scrolling. */
import { element } from "../dom.js";
import { LongList, consumeKey } from "../long_list.js";
import { tableColumns } from "./columns.js";
import { orderedRows, readOrder, sortAfterClick } from "./order.js";

const TABLE_ROW_HEIGHT = 22;

export class FunctionTable {
  /**
   * @param {import('../types.js').Model} model
   * @param {import('../types.js').Store} store
   */
  constructor(model, store) {
    this.store = store;
    this.view = { model, state: store.get() };
    this.columns = tableColumns(model.recording.diff !== null);
    this.order = readOrder(this.columns, this.view.state.sort);
    /** @type {import('../types.js').FunctionRow[]} */
    this.rows = [];
    /** @type {unknown[]} what `rows` was made from */
    this.inputs = [];
    this.selectedIndex = -1;

    this.headers = this.columns.map((column) => this.makeHeader(column));
    this.list = new LongList(TABLE_ROW_HEIGHT, (index) => this.makeRow(index));
    this.list.element.setAttribute("role", "rowgroup");
    this.note = element("p", { className: "pane-note" });
    const head = element("div", { className: "function-head" }, ...this.headers);
    head.setAttribute("role", "row");
    head.setAttribute("aria-rowindex", "1");

    this.element = element("div", { className: "function-table", tabIndex: 0 },
      head, this.note, this.list.element);
    this.element.setAttribute("role", "grid");
    this.element.setAttribute("aria-label", "Functions");
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {import('./columns.js').Column} column */
  makeHeader(column) {
    const button = element("button", { type: "button", title: column.hint }, column.title);
    button.onclick = () => this.store.set({ sort: sortAfterClick(this.order, column) });
    const header = element("div", { className: `column-${column.style}` }, button);
    header.setAttribute("role", "columnheader");
    header.dataset.column = column.key;
    return header;
  }

  /** @param {number} index */
  makeRow(index) {
    const row = this.rows[index];
    const cells = this.columns.map(({ style, content }) => {
      const cell = element("div", { className: `column-${style}` }, content(this.view, row));
      cell.setAttribute("role", "gridcell");
      return cell;
    });
    const line = element("div", { className: "function-row", id: `function-${index}` }, ...cells);
    line.setAttribute("role", "row");
    line.setAttribute("aria-rowindex", String(index + 2));
    line.setAttribute("aria-selected", String(index === this.selectedIndex));
    line.onclick = () => {
      this.element.focus();
      this.store.set({ selected: row.label });
    };
    return line;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const index = this.list.rowAfterKey(event.key, this.selectedIndex);
    if (index < 0 || event.altKey) return;
    consumeKey(event);
    this.store.set({ selected: this.rows[index].label });
  }

  /** Sorts only if it must, so that a selection costs little. Returns whether it did. */
  refreshRows() {
    const { model, state } = this.view;
    const inputs = [model.tree(state), state.search, state.sort, state.absolute];
    if (inputs.every((input, index) => input === this.inputs[index])) return false;

    this.inputs = inputs;
    this.order = readOrder(this.columns, state.sort);
    this.rows = orderedRows(this.view, this.order);
    this.list.setCount(this.rows.length);
    this.element.setAttribute("aria-rowcount", String(this.rows.length + 1));
    this.note.hidden = this.rows.length > 0;
    this.note.textContent = state.search ? "No function matches the search." : "No functions.";

    const direction = this.order.isAscending ? "ascending" : "descending";
    this.headers.forEach((header, index) => {
      if (this.columns[index] === this.order.column) header.setAttribute("aria-sort", direction);
      else header.removeAttribute("aria-sort");
    });
    return true;
  }

  /** @param {import('../types.js').State} state */
  show(state) {
    const previous = this.view.state;
    this.view = { model: this.view.model, state };
    const hasNewRows = this.refreshRows();
    const selected = this.view.model.recording.labels[state.selected]?.function;
    this.selectedIndex = this.rows.findIndex((row) => row.label === selected);

    if (hasNewRows) this.list.element.scrollTop = 0;
    // Whoever sorts wants to see the new first rows, not the selected one.
    const follows =
      hasNewRows ? state.sort === previous.sort : state.selected !== previous.selected;
    if (follows && this.selectedIndex >= 0) this.list.reveal(this.selectedIndex);
    this.list.draw();

    if (this.selectedIndex < 0) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `function-${this.selectedIndex}`);
  }
}
