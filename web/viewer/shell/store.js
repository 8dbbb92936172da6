/* Holds the state, and keeps it and the browser's history in step. */

import { readFragment, writeFragment } from "./fragment.js";

/** @typedef {import('../types.js').State} State */

/** The back button passes over a change of these alone. */
const MINOR_FIELDS = ["search", "selected", "sort", "theme", "hideTimeline"];
/** These change with every key or move, and browsers limit how often a page may write its URL. */
const RAPID_FIELDS = ["search", "rangeNs", "selected"];
const SETTLE_MS = 250;

/**
 * @param {State} state
 * @param {Partial<State>} changes
 */
function changedFields(state, changes) {
  return Object.entries(changes)
    .filter(([name, to]) => JSON.stringify(to) !== JSON.stringify(Reflect.get(state, name)))
    .map(([name]) => name);
}

/** Writes states to the URL. */
class Address {
  /** @param {import('../types.js').Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /** @type {State | null} */
    this.pending = null;
    this.isStep = false;
    this.timer = 0;
  }

  /**
   * @param {State} state
   * @param {string[]} changed
   */
  note(state, changed) {
    const isRapid = changed.every((name) => RAPID_FIELDS.includes(name));
    if (!isRapid) this.flush();
    this.pending = state;
    this.isStep ||= changed.some((name) => !MINOR_FIELDS.includes(name));
    clearTimeout(this.timer);
    if (isRapid) this.timer = setTimeout(() => this.flush(), SETTLE_MS);
    else this.flush();
  }

  flush() {
    if (!this.pending) return;
    const url = `${location.href.split("#")[0]}#${writeFragment(this.pending, this.recording)}`;
    try {
      history[this.isStep ? "pushState" : "replaceState"](null, "", url);
    } catch {
      // A sandboxed preview may not write its URL. The page works without.
    }
    this.forget();
  }

  forget() {
    this.pending = null;
    this.isStep = false;
  }
}

/**
 * @param {import('../types.js').Recording} recording
 * @returns {import('../types.js').Store}
 */
export function createStore(recording) {
  /** @type {((state: State) => void)[]} */
  const listeners = [];
  const address = new Address(recording);
  let state = readFragment(location.hash, recording);
  const notify = () => listeners.forEach((listener) => listener(state));

  window.addEventListener("popstate", () => {
    address.forget();
    const restored = readFragment(location.hash, recording);
    state = { ...restored, theme: restored.theme === "auto" ? state.theme : restored.theme };
    notify();
  });

  return {
    get: () => state,
    set(changes) {
      const changed = changedFields(state, changes);
      state = { ...state, ...changes };
      if (changed.length) address.note(state, changed);
      notify();
    },
    subscribe(listener) {
      listeners.push(listener);
      listener(state);
    },
  };
}

/**
 * The store for the parts around the flame graph. What a zoom brings with it reaches them
 * once the zoom is on the screen, and a change of `ignored` fields alone never does.
 * @param {import('../types.js').Store} store
 * @param {string[]} ignored
 * @returns {import('../types.js').Store}
 */
export function sideStore(store, ignored) {
  return {
    ...store,
    subscribe(listener) {
      let last = store.get();
      store.subscribe((state) => {
        const changed = changedFields(last, state);
        last = state;
        if (changed.length && changed.every((name) => ignored.includes(name))) return;
        if (!changed.includes("zoom")) listener(state);
        else requestAnimationFrame(() => setTimeout(() => listener(store.get())));
      });
    },
  };
}
