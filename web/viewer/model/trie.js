/* Trees in typed arrays. Node 0 is the root, and a parent comes before its children. */

const FIRST_CAPACITY = 1024;

/** @param {Uint32Array} array */
function doubled(array) {
  const larger = new Uint32Array(2 * array.length);
  larger.set(array);
  return larger;
}

/** A tree that grows. */
export class Nodes {
  /** @param {number} [expected] how many nodes it may get */
  constructor(expected = 0) {
    const capacity = 2 ** Math.ceil(Math.log2(Math.max(expected, FIRST_CAPACITY)));
    this.count = 1;
    this.parent = new Uint32Array(capacity);
    this.label = new Uint32Array(capacity);
  }

  /**
   * @param {number} parent
   * @param {number} label
   */
  add(parent, label) {
    if (this.count === this.parent.length) {
      this.parent = doubled(this.parent);
      this.label = doubled(this.label);
    }
    this.parent[this.count] = parent;
    this.label[this.count] = label;
    return this.count++;
  }

  finish() {
    return {
      parent: this.parent.subarray(0, this.count),
      label: this.label.subarray(0, this.count),
    };
  }
}

/** A tree in which no two siblings have the same label. */
export class Trie extends Nodes {
  /* Most nodes have one child, made right after them. Only the others need to be hashed. */
  #slots = new Uint32Array(FIRST_CAPACITY);
  #used = 0;

  /**
   * Where that child is, or belongs.
   * @param {number} parent
   * @param {number} label
   */
  #slotOf(parent, label) {
    const slots = this.#slots;
    const mask = slots.length - 1;
    const hash = Math.imul(Math.imul(parent, 0x9e3779b1) ^ label, 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = slots[slot];
      if (!node || (this.parent[node] === parent && this.label[node] === label)) return slot;
    }
  }

  #rehash() {
    const old = this.#slots;
    this.#slots = new Uint32Array(4 * old.length);
    for (let slot = 0; slot < old.length; slot++) {
      const node = old[slot];
      if (node) this.#slots[this.#slotOf(this.parent[node], this.label[node])] = node;
    }
  }

  /**
   * Finds or adds it.
   * @param {number} parent
   * @param {number} label
   */
  child(parent, label) {
    const next = parent + 1;
    if (next === this.count) return this.add(parent, label);
    if (this.parent[next] === parent && this.label[next] === label) return next;

    const slot = this.#slotOf(parent, label);
    if (this.#slots[slot]) return this.#slots[slot];
    const node = this.add(parent, label);
    this.#slots[slot] = node;
    if (2 * ++this.#used > this.#slots.length) this.#rehash();
    return node;
  }
}

/**
 * The same tree in pre-order, where a node's subtree runs up to its `end`.
 * `position` tells where each node went.
 * @param {Uint32Array} oldParent
 * @param {Uint32Array} oldLabel
 */
export function inPreOrder(oldParent, oldLabel) {
  const count = oldParent.length;
  const size = new Uint32Array(count).fill(1);
  for (let node = count - 1; node > 0; node--) size[oldParent[node]] += size[node];

  const position = new Uint32Array(count);
  const parent = new Uint32Array(count);
  const label = new Uint32Array(count);
  // Until a node's last child is placed, its end is where the next child goes.
  const end = new Uint32Array(count);
  end[0] = 1;
  for (let node = 1; node < count; node++) {
    const above = position[oldParent[node]];
    const at = end[above];
    end[above] += size[node];
    end[at] = at + 1;
    position[node] = at;
    parent[at] = above;
    label[at] = oldLabel[node];
  }
  return { parent, label, end, position };
}
