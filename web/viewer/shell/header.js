/* What was recorded, how well, and what to do about what is missing. */

import { element } from "../dom.js";
import { formatCount, formatDuration, formatShare } from "../format.js";
import { dropdown } from "./dropdown.js";
import { sideStore } from "./store.js";
import { switchTheme } from "./theme.js";

/** @typedef {import('../types.js').Recording} Recording */

/**
 * @param {string} value
 * @param {string} caption
 */
function headerFigure(value, caption, className = "") {
  return element("span", { className }, element("b", {}, value), caption && ` ${caption}`);
}

/**
 * @param {Recording} recording
 * @param {import('../types.js').Measure | undefined} measure
 */
function headerFigures({ durationNs, lost }, measure) {
  const figures = durationNs ? [headerFigure(formatDuration(durationNs), "")] : [];
  if (measure?.samples) {
    const { samples, noun, truncated } = measure;
    figures.push(
      headerFigure(formatCount(samples), samples === 1 ? noun : `${noun}s`),
      headerFigure(formatShare(samples - truncated, samples), "complete"),
    );
  }
  if (lost) figures.push(headerFigure(formatCount(lost), "lost", "warning"));
  return figures;
}

/** @param {Recording} recording */
function factsDropdown({ title, facts }) {
  const rows = [["profile", title], ...facts].flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  const button = element("button", { id: "details", className: "control menu" }, "Details");
  return dropdown(button, element("dl", { className: "facts" }, ...rows));
}

/**
 * One line, which opens to every notice in full.
 * @param {Recording} recording
 */
function noticeList({ notices }) {
  const [first, ...others] = notices.map(({ text, fix }) =>
    element("p", {}, text, " ", element("span", { className: "fix" }, fix)));
  if (!first) return "";

  const more = others.length ? `${others.length} more` : "";
  const summary = element("summary", {}, first, element("span", { className: "count" }, more));
  return element("details", { id: "notices" }, summary, ...others);
}

/**
 * @param {Recording} recording
 * @param {import('../types.js').Store} store
 * @param {import('./keyboard.js').Keyboard} keyboard
 */
export function createHeader(recording, store, keyboard) {
  const { diff } = recording;
  const title = diff ? `${diff.before} → ${diff.after}` : recording.title;
  document.title = `${title} – hotwick`;

  const figures = element("div", { id: "figures" });
  const theme = element("button", { id: "theme", className: "control", title: "Switch theme (t)" });
  const help = element("button", { className: "control", title: "Keys (?)" }, "?");
  theme.addEventListener("click", () => switchTheme(store));
  help.addEventListener("click", () => keyboard.showHelp());
  sideStore(store, ["zoom", "selected"]).subscribe((state) => {
    figures.replaceChildren(...headerFigures(recording, recording.measures[state.measure]));
    theme.textContent = document.documentElement.dataset.theme === "dark" ? "Light" : "Dark";
  });

  const row = element(
    "div",
    { className: "header-row" },
    element("span", { className: "wordmark" }, "hotwick"),
    element("h1", { title }, title),
    figures,
    factsDropdown(recording),
    theme,
    help,
  );
  return element("header", {}, row, noticeList(recording));
}
