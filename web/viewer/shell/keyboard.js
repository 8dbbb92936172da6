/* Keys that work anywhere on the page, and the help that lists them. */

import { element } from "../dom.js";

const POINTER_HELP = [
  ["Click", "Zoom to a frame, and select its function"],
  ["Alt+click", "Select its function without zooming"],
  ["Drag", "In the timeline: keep a range of time"],
  ["Tab", "Go to the next control or pane"],
];

/** @param {EventTarget | null} target */
function takesText(target) {
  if (target instanceof HTMLInputElement) return target.type !== "checkbox";
  return target instanceof HTMLSelectElement;
}

/** @param {string[]} entry a key, and what it does */
function helpRow([key, text]) {
  return [element("dt", {}, element("kbd", {}, key)), element("dd", {}, text)];
}

export class Keyboard {
  constructor() {
    /** @type {Map<string, () => void>} */
    this.actions = new Map();
    this.list = element("dl");
    const close = element("button", { className: "control" }, "Close");
    this.dialog = element(
      "dialog",
      { id: "help", "aria-label": "Keys" },
      element("h2", {}, "Keys", close),
      element("p", { className: "muted" },
        "Each frame is a function, below its caller. Its width is its share of the total."),
      this.list,
    );
    close.addEventListener("click", () => this.dialog.close());
    this.list.append(...POINTER_HELP.flatMap(helpRow));
    document.body.append(this.dialog);
    document.addEventListener("keydown", (event) => this.handle(event));
    this.actions.set("?", () => this.showHelp());
  }

  showHelp() {
    this.dialog.showModal();
  }

  /**
   * Lists a key that a pane handles itself.
   * @param {string} key
   * @param {string} text
   */
  describe(key, text) {
    this.list.append(...helpRow([key, text]));
  }

  /**
   * @param {string} key as KeyboardEvent spells it
   * @param {string} text for the help, or '' to leave it out
   * @param {() => void} action
   */
  bind(key, text, action) {
    this.actions.set(key, action);
    if (text) this.describe(key, text);
  }

  /** @param {KeyboardEvent} event */
  handle(event) {
    if (event.defaultPrevented || this.dialog.open) return;
    // The browser's own search cannot see into a canvas.
    const isFind = (event.ctrlKey || event.metaKey) && event.key === "f";
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (!isFind && (isChord || takesText(event.target))) return;

    const action = this.actions.get(isFind ? "/" : event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}
