/* Times any page that draws bench/million.py's names on a canvas. It runs before its scripts. */

(() => {
  /** @type {{canvas: HTMLCanvasElement, point: DOMPoint}[]} the names of the last drawing */
  let names = [];
  let isDrawing = false;
  /** @type {(ms: number) => void} */
  let finish = () => {};
  let startMs = 0;

  const prototype = CanvasRenderingContext2D.prototype;
  const fillText = prototype.fillText;
  prototype.fillText = function (text, x, y, maxWidth) {
    fillText.call(this, text, x, y, maxWidth);
    // In the order of time, only the outermost frame is wide enough for a name.
    if (!text.includes("::") && text !== "start_thread") return;
    if (!isDrawing) {
      isDrawing = true;
      names = [];
      // A task that is queued in one frame runs when that frame has been painted.
      requestAnimationFrame(() => setTimeout(() => {
        isDrawing = false;
        finish(performance.now() - startMs);
      }));
    }
    names.push({ canvas: this.canvas, point: this.getTransform().transformPoint({ x, y }) });
  };

  const stopwatch = {
    /** Milliseconds from the navigation, or the last click, until names were on the screen. */
    lap: new Promise((resolve) => (finish = resolve)),

    /** @param {number} share how far through the drawn names to look */
    placeOfName(share) {
      const { canvas, point } = names[Math.floor(share * names.length)];
      const box = canvas.getBoundingClientRect();
      return [box.x + point.x / devicePixelRatio + 2, box.y + point.y / devicePixelRatio];
    },
  };
  addEventListener("pointerup", (event) => {
    startMs = event.timeStamp;
    stopwatch.lap = new Promise((resolve) => (finish = resolve));
  }, true);
  Object.assign(window, { stopwatch });
})();
