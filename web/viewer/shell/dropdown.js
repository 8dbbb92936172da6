/* A button that opens a panel, which Escape or a click elsewhere closes. */

import { element } from "../dom.js";

const WINDOW_MARGIN = 8;

/**
 * @param {HTMLButtonElement} button
 * @param {HTMLElement} content
 * @param {() => void} [onOpen]
 */
export function dropdown(button, content, onOpen) {
  const panel = element("div", { className: "dropdown-panel", tabIndex: -1 }, content);
  const whole = element("div", { className: "dropdown" }, button, panel);
  const close = () => {
    panel.hidden = true;
    button.ariaExpanded = "false";
  };
  close();

  button.addEventListener("click", () => {
    if (!panel.hidden) return close();
    panel.hidden = false;
    button.ariaExpanded = "true";
    onOpen?.();
    const room = innerWidth - WINDOW_MARGIN - whole.getBoundingClientRect().left;
    panel.style.left = `${Math.min(0, room - panel.offsetWidth)}px`;
  });
  whole.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || panel.hidden) return;
    event.preventDefault();
    close();
    button.focus();
  });
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, (event) => {
      if (!event.composedPath().includes(whole)) close();
    });
  }
  return whole;
}
