/* The handle that sets the height of the pane below it. */

import { element } from "../dom.js";

const DIVIDER_STEP = 40;

/** @param {HTMLElement} pane */
export function createDivider(pane) {
  const divider = element("div", {
    id: "divider", role: "separator", tabIndex: 0, "aria-label": "Height of the functions pane",
  });
  const resize = (/** @type {number} */ height) => {
    pane.style.flexBasis = `${Math.max(0, height)}px`;
  };

  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", (event) => {
    if (!divider.hasPointerCapture(event.pointerId)) return;
    resize(pane.getBoundingClientRect().bottom - event.clientY - divider.offsetHeight / 2);
  });
  divider.addEventListener("dblclick", () => (pane.style.flexBasis = pane.offsetHeight ? "0" : ""));
  divider.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    resize(pane.offsetHeight + (event.key === "ArrowUp" ? DIVIDER_STEP : -DIVIDER_STEP));
  });
  return divider;
}
