/* What a search finds, in the page and in the SVG. */

/**
 * @param {string} query
 * @returns {{pattern?: RegExp, fault?: string}}
 */
function compile(query) {
  try {
    return { pattern: new RegExp(query, "i") };
  } catch (error) {
    // Chromium's message repeats the pattern before the cause.
    return { fault: String(error).split(": ").at(-1) };
  }
}

/**
 * Names such as `operator[]` are typed as they are, so the text matches literally or as a pattern.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcher(query) {
  const literal = query.toLowerCase();
  const { pattern } = compile(query);
  return (name) => name.toLowerCase().includes(literal) || Boolean(pattern?.test(name));
}

/**
 * What to show when an invalid pattern found nothing as plain text. "" for a valid pattern.
 * @param {string} query
 */
export function invalidPatternMessage(query) {
  const { fault } = compile(query);
  return fault ? `no match; invalid regex: ${fault.toLowerCase()}` : "";
}
