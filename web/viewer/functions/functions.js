/* The functions pane: the table, and beside it the selected function. */
import { element } from "../dom.js";
import { functionDetails } from "./details.js";
import { FunctionTable } from "./table.js";

/** @type {import('../types.js').Pane} */
export const mountFunctions = (host, model, store) => {
  const table = new FunctionTable(model, store);
  const details = element("aside", { className: "function-details", tabIndex: -1 });
  details.setAttribute("aria-label", "Selected function");
  const className = model.recording.diff ? "function-pane of-diff" : "function-pane";
  host.append(element("div", { className }, table.element, details));

  /** @param {number} label */
  const select = (label) => {
    // The button that has the focus is about to go.
    details.focus();
    store.set({ selected: label });
  };

  /** @type {unknown[]} */
  let shown = [];
  store.subscribe((state) => {
    table.show(state);

    const inputs = [model.tree(state), state.selected, state.absolute];
    if (inputs.every((input, index) => input === shown[index])) return;
    shown = inputs;
    details.replaceChildren(...functionDetails({ model, state }, select));
    details.scrollTop = 0;
  });
};
