/* Light or dark: the system's choice, until the reader makes one. */

import { kindColor } from "../flame/palette.js";

/** @typedef {import('../types.js').Store} Store */

/**
 * Must subscribe before anything that draws.
 * @param {Store} store
 * @param {import('../types.js').Language[]} languages
 */
export function followTheme(store, languages) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => store.set({}));
  store.subscribe(({ theme }) => {
    const shown = theme !== "auto" ? theme : system.matches ? "dark" : "light";
    const { dataset, style } = document.documentElement;
    if (dataset.theme === shown) return;
    dataset.theme = shown;
    for (const language of languages) {
      style.setProperty(kindColor({ kind: "runtime", language }), language[shown]);
    }
  });
}

/** @param {Store} store */
export function switchTheme(store) {
  store.set({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
}
