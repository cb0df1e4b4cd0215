// The canvas, with the colours of the page's theme.

const COLOURS = /** @type {const} */ ([
  "compute", "waiting", "transfer", "file", "mpi", "unfinished", "io", "lock", "sleep", "surface", "sunken", "line", "ink", "soft", "link", "neutral",
]);

/**
 * @typedef {object} Brush
 * @property {CanvasRenderingContext2D} pen
 * @property {Record<typeof COLOURS[number] | "busy", string>} colours
 * @property {Record<"notKept" | "leftOut", CanvasPattern | string>} patterns
 */

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 * @param {(tile: OffscreenCanvasRenderingContext2D) => void} draw on 8 by 8 pixels
 */
function pattern(pen, colour, draw) {
  const canvas = new OffscreenCanvas(8, 8);
  const tile = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  tile.fillStyle = tile.strokeStyle = colour;
  draw(tile);
  return pen.createPattern(canvas, "repeat") ?? colour;
}

/**
 * Clears a canvas, and sizes it for the screen's pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @returns {Brush}
 */
export function brushOf(canvas, { layout, strip }) {
  canvas.width = Math.round(layout.width * devicePixelRatio);
  canvas.height = Math.round(layout.height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(canvas);
  const read = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  const colours = /** @type {Brush["colours"]} */ (Object.fromEntries(COLOURS.map((name) => [name, read(name)])));
  colours.busy = read(strip?.colour ?? "neutral");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  const patterns = {
    notKept: pattern(pen, colours.neutral, (tile) => tile.stroke(new Path2D("M0 0l8 8M8 0l-8 8"))),
    leftOut: pattern(pen, colours.soft, (tile) => tile.fill(new Path2D("M1 1h2v2h-2zM5 5h2v2h-2z"))),
  };
  return { pen, colours, patterns };
}
