// Zoom and search for the SVG flame graph. src/format/svg writes the page and its data.

import { invalidPatternMessage, matcher } from "./search/matcher.js";

/**
 * @typedef {object} Layout Sizes in pixels.
 * @property {number} head
 * @property {number} foot
 * @property {number} row
 * @property {number} baseline
 * @property {number} padding
 * @property {number} cell The width of a character.
 * @property {number} minWidth Of a frame that is drawn.
 * @property {number} minCells Of a name that is drawn.
 *
 * @typedef {object} Data
 * @property {Layout} layout
 * @property {string} metric
 * @property {[string, string, string, string?][]} labels Name, module, CSS classes, short name.
 * @property {number[]} nodes In pre-order, three numbers each: label, nodes in the subtree, total.
 * @property {[string, string][]} [notes] CSS classes and figures, in place of the usual ones.
 * @property {number[]} [nodeNotes] For each node, an index into `notes`.
 */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const HINT = "Click a frame to zoom. Callers are above the functions that they call.";

/**
 * @param {string} text
 * @param {number} cells
 */
function cut(text, cells) {
  const characters = [...text];
  return characters.length > cells ? `${characters.slice(0, cells - 1).join("")}…` : text;
}

/**
 * Leaves out as many outer folders of "function (path)" as it takes to fit, or all of them.
 * @param {string} name
 * @param {number} cells
 */
function dropFolders(name, cells) {
  const path = name.indexOf(" (");
  if (name.length <= cells || path < 0 || !name.includes("/", path)) return name;
  const head = `${name.slice(0, path)} (…`;
  const tail = name.indexOf("/", name.length - (cells - head.length));
  return head + name.slice(tail < 0 ? name.lastIndexOf("/") : tail);
}

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {Element | DocumentFragment} parent
 * @param {string} namespace
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 */
function append(parent, namespace, name, attributes, text = "") {
  const element = document.createElementNS(namespace, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.textContent = text;
  return parent.appendChild(element);
}

/** The call tree. A node is its index in pre-order. */
class Tree {
  /** @param {Data} data */
  constructor(data) {
    this.nodes = data.nodes;
  }

  /** @param {number} node */
  label(node) {
    return this.nodes[3 * node];
  }

  /** @param {number} node The node after its subtree. */
  end(node) {
    return node + this.nodes[3 * node + 1];
  }

  /** @param {number} node */
  total(node) {
    return this.nodes[3 * node + 2];
  }

  /** @param {number} node */
  self(node) {
    let rest = this.total(node);
    for (let child = node + 1; child < this.end(node); child = this.end(child)) {
      rest -= this.total(child);
    }
    return rest;
  }

  /** @param {number} node */
  callers(node) {
    const path = [];
    for (let at = 0; at !== node; ) {
      if (node < this.end(at)) path.push(at++);
      else at = this.end(at);
    }
    return path;
  }

  /**
   * The total of the stacks that hold a matching label, each counted once.
   * @param {boolean[]} matches
   */
  matchedTotal(matches) {
    let sum = 0;
    for (let node = 1; node < this.end(0); ) {
      const isMatch = matches[this.label(node)];
      if (isMatch) sum += this.total(node);
      node = isMatch ? this.end(node) : node + 1;
    }
    return sum;
  }
}

class FlameGraph {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.tree = new Tree(data);
    this.focus = 0;
    /** @type {boolean[]} For each label; empty without a search. */
    this.matches = [];
    this.frames = byId("frames");

    const box = append(byId("page"), SVG, "foreignObject", { y: 52, width: "100%", height: 32 });
    const controls = append(box, HTML, "div", { id: "controls" });
    this.matched = append(controls, HTML, "span", { id: "matched", role: "status" });
    this.input = /** @type {HTMLInputElement} */ (
      append(controls, HTML, "input", {
        id: "search",
        placeholder: "Search names or a regex  ( / )",
        "aria-label": "Search",
      })
    );
    this.reset = append(controls, HTML, "button", { id: "reset" }, "Reset zoom");
  }

  listen() {
    this.frames.addEventListener("click", (event) => this.zoom(this.nodeAt(event) ?? this.focus));
    this.frames.addEventListener("mouseover", (event) => this.explain(this.nodeAt(event)));
    this.frames.addEventListener("mouseleave", () => this.explain(undefined));
    this.reset.addEventListener("click", () => this.zoom(0));
    this.input.addEventListener("input", () => this.search());
    window.addEventListener("resize", () => this.draw());
    window.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== this.input)) {
      event.preventDefault();
      this.input.focus();
    } else if (event.key === "Escape" && this.input.value) {
      this.input.value = "";
      this.search();
    } else if (event.key === "Escape") {
      this.zoom(0);
    }
  }

  /** @param {Event} event */
  nodeAt(event) {
    const frame = event.target instanceof Element ? event.target.closest("[data-node]") : null;
    return frame ? Number(frame.getAttribute("data-node")) : undefined;
  }

  /** @param {number} amount */
  share(amount) {
    return `${((100 * amount) / this.tree.total(0)).toFixed(2)}%`;
  }

  /** @param {number} amount */
  describe(amount) {
    if (this.data.notes) return `${this.share(amount)} of the width`;
    return `${amount.toLocaleString("en-US")} ${this.data.metric}, ${this.share(amount)}`;
  }

  /** @param {number} node */
  note(node) {
    const { notes, nodeNotes } = this.data;
    return notes && nodeNotes && notes[nodeNotes[node]];
  }

  /** @param {number | undefined} node */
  explain(node) {
    let text = HINT;
    if (node !== undefined) {
      const [name, module] = this.data.labels[this.tree.label(node)];
      const self = this.share(this.tree.self(node));
      const figures =
        this.note(node)?.[1] ?? `${this.describe(this.tree.total(node))}, self ${self}`;
      text = [figures, module, name].filter(Boolean).join(" · ");
    }
    byId("details").textContent = text;
  }

  /** @param {number} node */
  zoom(node) {
    this.focus = node;
    this.draw();
  }

  search() {
    const query = this.input.value.trim();
    const isMatch = matcher(query);
    this.matches = query ? this.data.labels.map(([name]) => isMatch(name)) : [];
    const total = this.tree.matchedTotal(this.matches);
    const complaint = total ? "" : invalidPatternMessage(query);
    this.matched.textContent = query && (complaint || `Matched ${this.describe(total)}`);
    this.frames.classList.toggle("searching", Boolean(query));
    this.draw();
  }

  /**
   * @param {DocumentFragment} parent
   * @param {{node: number, depth: number, x: number}} place
   * @param {number} width
   */
  drawFrame(parent, { node, depth, x }, width) {
    const { layout, labels } = this.data;
    const label = this.tree.label(node);
    const [name, , classes, brief = name] = labels[label];
    const y = layout.head + depth * layout.row;

    const [look, figures] = this.note(node) ?? [classes, this.describe(this.tree.total(node))];
    const frame = append(parent, SVG, "g", { class: look, "data-node": node });
    frame.classList.toggle("caller", node < this.focus);
    frame.classList.toggle("match", node > 0 && Boolean(this.matches[label]));
    append(frame, SVG, "title", {}, `${name} (${figures})`);
    append(frame, SVG, "rect", { x, y, width, height: layout.row });

    const cells = Math.floor((width - 2 * layout.padding) / layout.cell);
    if (cells < layout.minCells) return;
    const shorter = classes.startsWith("interpreted") ? dropFolders(name, cells) : brief;
    const text = cut(name.length > cells ? shorter : name, cells);
    append(frame, SVG, "text", { x: x + layout.padding, y: y + layout.baseline }, text);
  }

  draw() {
    const { tree, focus } = this;
    const { layout } = this.data;
    const page = /** @type {SVGSVGElement} */ (document.querySelector("#page"));
    const width = page.width.baseVal.value;
    const scale = width / tree.total(focus);
    const frames = document.createDocumentFragment();

    const callers = tree.callers(focus);
    callers.forEach((node, depth) => this.drawFrame(frames, { node, depth, x: 0 }, width));

    let deepest = 0;
    const places = [{ node: focus, depth: callers.length, x: 0 }];
    for (const place of places) {
      this.drawFrame(frames, place, tree.total(place.node) * scale);
      deepest = place.depth;
      let x = place.x;
      for (let node = place.node + 1; node < tree.end(place.node); node = tree.end(node)) {
        const childWidth = tree.total(node) * scale;
        if (childWidth >= layout.minWidth) places.push({ node, depth: place.depth + 1, x });
        x += childWidth;
      }
    }

    this.frames.replaceChildren(frames);
    this.reset.toggleAttribute("disabled", focus === 0);
    const height = layout.head + (deepest + 1) * layout.row + layout.foot;
    document.documentElement.setAttribute("height", String(height));
  }
}

document.documentElement.setAttribute("width", "100%");
const graph = new FlameGraph(JSON.parse(byId("data").textContent ?? ""));
graph.listen();
graph.explain(undefined);
graph.draw();
