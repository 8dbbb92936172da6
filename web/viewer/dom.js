/* The few things that every part does with the document. */

/**
 * A string among `children` becomes text. A property with a hyphen in its name is an attribute.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> & Record<`${string}-${string}`, string>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const result = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) result.setAttribute(name, String(value));
    else Reflect.set(result, name, value);
  }
  result.append(...children);
  return result;
}

/**
 * The present theme's value of a variable, as #rrggbb.
 * @param {string} name such as "--accent"
 */
export function cssColor(name) {
  const variable = name.startsWith("--") ? name : `--${name}`;
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

/**
 * Clears a canvas, whose size CSS must set, and gives it one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D} a context that counts in CSS pixels
 */
export function fitCanvas(canvas) {
  const ratio = window.devicePixelRatio;
  const width = Math.round(canvas.clientWidth * ratio);
  const height = Math.round(canvas.clientHeight * ratio);
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;

  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.resetTransform();
  context.clearRect(0, 0, width, height);
  context.scale(ratio, ratio);
  return context;
}
