/* The flame graph pane: what clicks and keys do to it. */

import { element } from "../dom.js";
import { breadcrumbs, createLegend, omittedButton } from "./caption.js";
import { moveCursor, putCursor } from "./cursor.js";
import { pathTo } from "./layout.js";
import { FlameView } from "./view.js";

/** @typedef {import('../types.js').Model} Model */
/** @typedef {import('../types.js').Store} Store */
/** @typedef {import('../shell/keyboard.js').Keyboard} Keyboard */

const COPIED_MS = 1500;

/**
 * @param {FlameView} view
 * @param {Store} store
 * @param {number} node
 * @param {boolean} zooms
 */
function chooseFrame({ scene: { tree, model } }, store, node, zooms) {
  const isFunction = node && model.recording.labels[tree.label[node]].kind !== "thread";
  const selected = isFunction ? tree.label[node] : -1;
  store.set(zooms ? { selected, zoom: pathTo(tree, node) } : { selected });
}

/**
 * @param {FlameView} view
 * @param {Store} store
 */
function bindPointer(view, store) {
  const { canvas } = view;
  canvas.addEventListener("mousemove", (event) => view.mark(view.placeUnder(event), event));
  canvas.addEventListener("mouseleave", () => view.mark(null));
  canvas.addEventListener("click", (event) => {
    const place = view.placeUnder(event);
    if (place) chooseFrame(view, store, place.box.node, !event.altKey);
  });
}

/**
 * @param {FlameView} view
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
function bindFrameKeys(view, store, keyboard) {
  view.element.addEventListener("blur", () => view.mark(null));
  view.element.addEventListener("keydown", (event) => {
    const { marked } = view;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) {
      moveCursor(view, event.key);
    } else if (marked && (event.key === "Enter" || event.key === " ")) {
      chooseFrame(view, store, marked.box.node, event.key === "Enter");
      putCursor(view, { row: marked.row, node: marked.box.node });
    } else {
      return;
    }
    event.preventDefault();
  });

  keyboard.bind("g", "Go to the flame graph", () => view.element.focus());
  keyboard.describe("← ↑ ↓ →", "Move from frame to frame");
  keyboard.describe("Enter", "Zoom to the frame; Space only selects it");
  keyboard.bind("Backspace", "Zoom out by one frame", () =>
    store.set({ zoom: pathTo(view.scene.tree, view.zoomed).slice(0, -1) }));
  keyboard.bind("0", "Zoom out fully", () => store.set({ zoom: [] }));
  keyboard.bind("Escape", "Clear the zoom, the selection and the search", () =>
    store.set({ zoom: [], selected: -1, search: "" }));
}

/**
 * Copies the name of the marked frame, or else of the selected function.
 * @param {FlameView} view
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
function copyButton(view, store, keyboard) {
  const caption = "Copy name";
  const button = element("button", { id: "copy", className: "link", title: "Key: c" }, caption);
  const copy = async () => {
    const node = view.marked?.box.node;
    const { model, tree, state } = view.scene;
    const label = model.recording.labels[node ? tree.label[node] : state.selected];
    if (!label) return;
    try {
      await navigator.clipboard.writeText(label.text);
    } catch {
      // A page served over plain HTTP has no clipboard.
      prompt("Copy the name from here:", label.text);
      return;
    }
    button.textContent = "Copied";
    button.hidden = false;
    setTimeout(() => {
      button.textContent = caption;
      button.hidden = store.get().selected < 0;
    }, COPIED_MS);
  };
  button.addEventListener("click", copy);
  keyboard.bind("c", "Copy the frame's name", copy);
  store.subscribe((state) => (button.hidden = state.selected < 0));
  return button;
}

/**
 * @param {HTMLElement} pane
 * @param {Model} model
 * @param {Store} store
 * @param {Keyboard} keyboard
 */
export function mountFlameGraph(pane, model, store, keyboard) {
  const view = new FlameView(model, store.get());
  const crumbs = element("nav", { id: "crumbs", "aria-label": "Zoom" });
  const blank = element("p", { id: "no-frames", className: "muted" },
    "No stacks are left. Press x to clear the range of time and the filters.");
  const omitted = omittedButton(model, store);
  bindPointer(view, store);
  bindFrameKeys(view, store, keyboard);

  const copy = copyButton(view, store, keyboard);
  const legend = createLegend(model.recording);
  const bar = element("div", { className: "flame-bar" }, crumbs, copy, omitted, legend);
  pane.append(bar, view.element, blank, view.tooltip.element);
  store.subscribe((state) => {
    const hadFocus = crumbs.contains(document.activeElement);
    view.show(state);
    crumbs.replaceChildren(...breadcrumbs(view.scene, view.zoomed, store));
    blank.hidden = view.scene.rows.length > 0 || !omitted.hidden;
    if (hadFocus) view.element.focus();
  });
  // The arrow keys work from the start, but the mark of focus waits until a key is used.
  view.element.focus();
  document.addEventListener("keydown", () => pane.classList.add("keyed"), { once: true });
}
