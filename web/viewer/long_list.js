/* A scrolling list of which only the rows in sight exist, so that its length costs nothing. */
import { element } from "./dom.js";

const SPARE_ROWS = 3;

export class LongList {
  /**
   * @param {number} rowHeight in CSS pixels
   * @param {(index: number) => HTMLElement} makeRow
   */
  constructor(rowHeight, makeRow) {
    this.rowHeight = rowHeight;
    this.makeRow = makeRow;
    this.count = 0;
    this.content = element("div", { className: "long-list-content" });
    this.element = element("div", { className: "long-list", tabIndex: -1 }, this.content);
    this.element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {number} count */
  setCount(count) {
    this.count = count;
    this.content.style.height = `${count * this.rowHeight}px`;
  }

  draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.rowHeight) - SPARE_ROWS);
    const end = Math.ceil((scrollTop + clientHeight) / this.rowHeight) + SPARE_ROWS;
    const rows = [];
    for (let index = first; index < Math.min(end, this.count); index++) {
      const row = this.makeRow(index);
      row.style.top = `${index * this.rowHeight}px`;
      row.style.height = `${this.rowHeight}px`;
      rows.push(row);
    }
    this.content.replaceChildren(...rows);
  }

  /**
   * Scrolls a row into sight: a near one to the edge, a far one to the middle.
   * @param {number} index
   */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const top = index * this.rowHeight;
    const nearest = Math.min(top, Math.max(scrollTop, top + this.rowHeight - clientHeight));
    const isFar = Math.abs(nearest - scrollTop) > 2 * this.rowHeight;
    this.element.scrollTop = isFar ? top - (clientHeight - this.rowHeight) / 2 : nearest;
  }

  /**
   * The row to which a key leads from `index`, or -1 if it leads nowhere.
   * @param {string} key
   * @param {number} index
   */
  rowAfterKey(key, index) {
    const page = Math.max(1, Math.floor(this.element.clientHeight / this.rowHeight) - 1);
    const target = new Map([
      ["ArrowUp", index - 1],
      ["ArrowDown", index + 1],
      ["PageUp", index - page],
      ["PageDown", index + page],
      ["Home", 0],
      ["End", this.count - 1],
    ]).get(key);
    return target === undefined ? -1 : Math.min(Math.max(target, 0), this.count - 1);
  }
}

/**
 * Keeps a key that a pane has handled from the browser and from the page's shortcuts.
 * @param {KeyboardEvent} event
 */
export function consumeKey(event) {
  event.preventDefault();
  event.stopPropagation();
}
