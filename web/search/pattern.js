/* Turns a valid regular expression into a graph of steps, for automaton.js to walk. */

/**
 * @typedef {object} Step
 * @property {'letter' | 'assertion' | 'fork' | 'match'} kind
 * @property {RegExp} [test] sticky; for a letter or an assertion
 * @property {number[]} next
 *
 * @typedef {(next: number) => number} Piece adds steps that lead to `next`, and returns the first
 */

const QUANTIFIER = /^(?:[*+?]|\{(\d+)(,(\d*))?\})\??$/;
const TOKEN = new RegExp([
  /\[(?:\\.|[^\]\\])*\]/, /\\(?:x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4}|c[A-Za-z]|.)/,
  /\((?:\?<?[=!]|\?<[^>]*>|\?[a-z-]*:)?/, /(?:[*+?]|\{\d+(?:,\d*)?\})\??/, /./,
].map(({ source }) => source).join("|"), "gs");
const ASSERTION = /^(?:[$^]|\\[bB])$/;
const BEYOND_AUTOMATA = /^(?:\(\?<?[=!]|\(\?[a-z-]+:|\\[\dk])/;
const MAX_PIECES = 2000;
const MAX_TAME_GROUPS = 3;

/** @param {string} source */
function tokensOf(source) {
  return [...source.matchAll(TOKEN)].map(([token]) => token);
}

/**
 * Whether the browser's own backtracking is sure to be quick: one letter at most is repeated.
 * @param {string} source
 */
export function isTame(source) {
  const tokens = tokensOf(source);
  const repeated = tokens.filter((_, at) => QUANTIFIER.test(tokens[at + 1] ?? ""));
  const groups = tokens.filter((token) => token === ")");
  return repeated.length <= 1 && repeated[0] !== ")" && groups.length <= MAX_TAME_GROUPS;
}

/** @param {RegExpExecArray} quantifier */
function boundsOf([text, least, comma, most]) {
  if (least) return [Number(least), comma ? Number(most || Infinity) : Number(least)];
  return [Number(text[0] === "+"), text[0] === "?" ? 1 : Infinity];
}

class Compiler {
  /** @param {string} source */
  constructor(source) {
    this.tokens = tokensOf(source);
    this.at = 0;
    this.pieces = 0;
    /** @type {Step[]} */
    this.steps = [{ kind: "match", next: [] }];
  }

  /** @param {Step} step */
  add(step) {
    if (++this.pieces > MAX_PIECES) throw new RangeError("the pattern is too large");
    return this.steps.push(step) - 1;
  }

  /** @returns {Piece} all up to the end of the present group */
  alternatives() {
    /** @type {Piece[][]} */
    const branches = [[]];
    for (let token; (token = this.tokens[this.at++]) && token !== ")"; ) {
      if (token === "|") branches.unshift([]);
      else branches[0].unshift(this.quantified(this.atom(token)));
    }
    return (next) => this.add({
      kind: "fork",
      next: branches.map((pieces) => pieces.reduce((rest, piece) => piece(rest), next)),
    });
  }

  /**
   * @param {string} token
   * @returns {Piece}
   */
  atom(token) {
    if (BEYOND_AUTOMATA.test(token)) throw new RangeError("the pattern needs backtracking");
    if (token[0] === "(") return this.alternatives();
    const kind = ASSERTION.test(token) ? "assertion" : "letter";
    const test = new RegExp(token, "iy");
    return (next) => this.add({ kind, test, next: [next] });
  }

  /**
   * @param {Piece} piece
   * @returns {Piece}
   */
  quantified(piece) {
    const quantifier = QUANTIFIER.exec(this.tokens[this.at] ?? "");
    if (!quantifier) return piece;
    this.at++;
    const [least, most] = boundsOf(quantifier);
    return (next) => {
      let first = next;
      if (most === Infinity) {
        first = this.add({ kind: "fork", next: [next] });
        this.steps[first].next.push(piece(first));
      }
      for (let count = least; most < Infinity && count < most; count++)
        first = this.add({ kind: "fork", next: [piece(first), next] });
      for (let count = 0; count < least; count++) first = piece(first);
      return first;
    };
  }
}

/**
 * Throws a RangeError for a lookaround, a back reference, or too many steps.
 * @param {string} source
 */
export function compile(source) {
  const compiler = new Compiler(source);
  const first = compiler.alternatives()(0);
  return { steps: compiler.steps, first };
}
