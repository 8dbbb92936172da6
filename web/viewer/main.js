/* The viewer's entry: loads the profile and lays out the page. */

import { element } from "./dom.js";
import { mountFlameGraph } from "./flame/flame.js";
import { createSearch } from "./flame/search.js";
import { mountFunctions } from "./functions/functions.js";
import { loadModel } from "./model/load.js";
import { createDivider } from "./shell/divider.js";
import { createHeader } from "./shell/header.js";
import { Keyboard } from "./shell/keyboard.js";
import { createStore, sideStore } from "./shell/store.js";
import { followTheme, switchTheme } from "./shell/theme.js";
import { createToolbar } from "./shell/toolbar.js";
import { mountTimeline } from "./timeline/timeline.js";

/**
 * @param {string} heading
 * @param {string} reason
 */
function emptyPage(heading, reason) {
  const parts = [element("h2", {}, heading), element("p", {}, reason)];
  return element("section", { id: "empty", role: "status" }, ...parts);
}

/**
 * @param {import('./types.js').Model} model
 * @param {import('./types.js').Store} store
 * @param {Keyboard} keyboard
 */
function mountPanes(model, store, keyboard) {
  const timeline = element("section", { id: "timeline", "aria-label": "Timeline" });
  const flame = element("section", { id: "flame", "aria-label": "Flame graph" });
  const functions = element("section", { id: "functions", "aria-label": "Functions" });
  const panes = element("main", {}, timeline, flame, createDivider(functions), functions);
  const empty = element("div", { className: "empty-holder" });
  const toolbar = createToolbar(model, sideStore(store, ["zoom", "selected"]), keyboard);
  toolbar.append(createSearch(model, store, keyboard));
  document.body.append(toolbar, empty, panes);

  store.subscribe((state) => {
    const { emptyReason } = model.recording.measures[state.measure];
    panes.hidden = emptyReason !== "";
    timeline.classList.toggle("collapsed", state.hideTimeline);
    empty.hidden = !panes.hidden;
    if (emptyReason) empty.replaceChildren(emptyPage("Nothing to show", emptyReason));
  });
  toolbar.hidden = model.recording.measures.every((measure) => measure.emptyReason);
  mountTimeline(timeline, model, sideStore(store, ["zoom", "selected", "search", "sort"]));
  mountFlameGraph(flame, model, store, keyboard);
  mountFunctions(functions, model, sideStore(store, ["zoom"]));
}

async function showProfile() {
  const model = await loadModel();
  const store = createStore(model.recording);
  const keyboard = new Keyboard();
  followTheme(store, model.recording.languages);
  document.body.append(createHeader(model.recording, store, keyboard));
  if (model.recording.measures.length) mountPanes(model, store, keyboard);
  else document.body.append(emptyPage("Nothing to show", "The recording ended before it began."));
  keyboard.bind("t", "Switch between light and dark", () => switchTheme(store));
}

showProfile().then(
  () => requestAnimationFrame(() => (document.documentElement.dataset.ready = "true")),
  (error) => {
    const advice = "The file may be cut short, or the browser too old. Write the page again.";
    document.body.replaceChildren(emptyPage("Cannot show this profile", `${advice} (${error})`));
    throw error;
  },
);
