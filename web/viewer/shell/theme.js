/* Light or dark: the system's choice, until the reader makes one. */

/** @typedef {import('../types.js').Store} Store */

/**
 * Must subscribe before anything that draws.
 * @param {Store} store
 */
export function followTheme(store) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => store.set({}));
  store.subscribe(({ theme }) => {
    const shown = theme !== "auto" ? theme : system.matches ? "dark" : "light";
    const { dataset } = document.documentElement;
    if (dataset.theme !== shown) dataset.theme = shown;
  });
}

/** @param {Store} store */
export function switchTheme(store) {
  store.set({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
}
