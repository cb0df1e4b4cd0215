// Scales, axes and marks for charts, which are SVG drawn at the size they are shown.
import { fill, h, svg } from "../core/dom.js";
import { hideTip, showTip } from "../core/tooltip.js";
import { navigate } from "../core/url.js";
import { trimZeros } from "../model/format.js";

/** @type {WeakMap<Element, (width: number) => Child>} */
const painters = new WeakMap();

/**
 * Makes the container of a chart, which is drawn once its width is known.
 * @param {(width: number) => Child} paint
 */
export function chart(paint) {
  const container = h("div", { class: "chart" });
  painters.set(container, paint);
  return container;
}

/** Draws every chart in the page. */
export function paintCharts() {
  const containers = [...document.querySelectorAll(".chart")];
  const widths = containers.map((container) => Math.max(container.clientWidth, 280));
  containers.forEach((container, i) => fill(container, painters.get(container)?.(widths[i])));
}

/**
 * A scale from 0 to top, between two pixels.
 * @param {number} top
 * @param {number} from
 * @param {number} to
 * @returns {Scale}
 */
export function linear(top, from, to) {
  const rough = (top || 1) / Math.max(2, Math.abs(to - from) / (to > from ? 100 : 45));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
  const ticks = Array.from({ length: Math.floor(top / step + 1e-9) + 1 }, (_, i) => i * step);
  return { at: (value) => from + (value / (top || 1)) * (to - from), ticks, from, to };
}

/**
 * A scale of whole powers of ten that holds some positive values.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 * @returns {Scale}
 */
export function logarithmic(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(Math.ceil(Math.log10(Math.max(...values))), low + 1);
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i));
  return { at: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from), ticks, from, to };
}

/**
 * A scale that gives each of n items an equal band, and has a tick in the middle of some.
 * @param {number} n
 * @param {number} from
 * @param {number} to
 * @param {number} labelWidth the pixels that a label needs
 * @returns {Scale & {band: number}}
 */
export function bands(n, from, to, labelWidth) {
  const band = (to - from) / n;
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(labelWidth / band)));
  return { at: (i) => from + (i + 0.5) * band, ticks: Array.from({ length: Math.ceil(n / every) }, (_, i) => i * every), from, to, band };
}

/**
 * @param {Scale} x
 * @param {number} y
 * @param {string} title
 * @param {(value: number) => string} format
 */
export function bottomAxis(x, y, title, format) {
  return svg("g", { class: "axis", "text-anchor": "middle" },
    svg("path", { d: `M${x.from} ${y + 0.5}H${x.to}${x.ticks.map((tick) => `M${x.at(tick)} ${y}v5`).join("")}` }),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: y + 18 }, trimZeros(format(tick)))),
    svg("text", { class: "title", x: (x.from + x.to) / 2, y: y + 37 }, title));
}

/**
 * @param {Scale} y
 * @param {Scale} x the other scale, across which its lines go
 * @param {string} title
 * @param {(value: number) => string} format
 */
export function leftAxis(y, x, title, format, lines = true) {
  return svg("g", { class: "axis", "text-anchor": "end" },
    lines && svg("path", { class: "grid", d: y.ticks.map((tick) => `M${x.from} ${Math.round(y.at(tick)) + 0.5}H${x.to}`).join("") }),
    y.ticks.map((tick) => svg("text", { x: x.from - 8, y: y.at(tick) + 4 }, trimZeros(format(tick)))),
    svg("text", { class: "title", "text-anchor": "middle", transform: `translate(12 ${(y.from + y.to) / 2}) rotate(-90)` }, title));
}

/**
 * The outline of a rectangle. Thousands of them are far quicker as one path than as elements.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function rectangle(x, y, width, height) {
  return height > 0.05 ? `M${x.toFixed(1)} ${y.toFixed(1)}H${(x + width).toFixed(1)}V${(y + height).toFixed(1)}H${x.toFixed(1)}z` : "";
}

/**
 * @param {string} outline
 * @param {string} colour
 */
export function area(outline, colour, estimated = false) {
  return outline && [svg("path", { class: `area ${colour}`, d: outline }), estimated && svg("path", { class: "area stripes", d: outline })];
}

/** The pattern that stripes an area. The page needs it once. */
export function stripes() {
  return svg("svg", { class: "patterns", "aria-hidden": "true" },
    svg("pattern", { id: "stripes", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 2, height: 6 })));
}

/**
 * What the pointer does on a chart.
 * @template Item
 * @typedef {object} Pointing
 * @property {(x: number, y: number) => Item | undefined} itemAt
 * @property {(item: Item) => Tip | undefined} tip
 * @property {(item: Item) => Changes} [click]
 */

/**
 * @template Item
 * @param {number} width
 * @param {number} height
 * @param {string} label for those who cannot see it
 * @param {Pointing<Item>} pointing
 * @param {Child[]} content
 */
export function chartImage(width, height, label, { itemAt, tip, click }, ...content) {
  /** @type {(act: (item: Item, event: MouseEvent) => void) => (event: MouseEvent) => void} */
  const onItem = (act) => (event) => {
    hideTip();
    const corner = image.getBoundingClientRect();
    const item = itemAt(event.clientX - corner.left, event.clientY - corner.top);
    if (item !== undefined) act(item, event);
  };
  const image = svg("svg", {
    width, height, role: "img", "aria-label": label, class: click && "clickable", onmouseleave: hideTip,
    onmousemove: onItem((item, event) => showTip(event, tip(item))), onclick: onItem((item) => click && navigate(click(item))),
  }, content);
  return image;
}
