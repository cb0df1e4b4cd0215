// Bars and legends. A colour means the same wherever it is, and stripes mean an estimate.
import { h } from "../core/dom.js";
import { seconds } from "../model/format.js";
import { PARTS } from "../model/times.js";

/** @type {Record<Part, string>} */
export const PART_NAMES = { compute: "Compute", waiting: "Waiting", transfer: "Transfer", file: "MPI-IO", mpi: "MPI, not split" };

/** The kinds of frame in which a thread is blocked. Each has a colour of its own name. */
export const BLOCKED = /** @type {const} */ ([["io", "On files"], ["lock", "In locks"], ["sleep", "Asleep"]]);

/**
 * Waiting that is scaled up from a sample makes an estimate of the transfer too.
 * @param {Data} data
 * @param {Part} part
 */
export function isEstimate(data, part) {
  return (part === "waiting" || part === "transfer" || part === "file") && Boolean(data.report.waiting?.estimated);
}

/**
 * @param {number} share of the room
 * @param {string} colour
 * @param {boolean} estimated
 * @param {string} [title]
 */
export function segment(share, colour, estimated, title) {
  return share > 0 && h("i", { class: `${colour}${estimated ? " striped" : ""}`, title, style: { width: `${Math.min(100 * share, 100)}%` } });
}

/**
 * @param {number} share
 * @param {string} colour
 */
export function bar(share, colour, estimated = false) {
  return h("div", { class: "bar", "aria-hidden": "true" }, segment(share, colour, estimated));
}

/**
 * A bar to the right of the middle for more time, and to the left for less.
 * @param {number} share from -1 to 1
 */
export function changeBar(share, estimated = false, significant = true) {
  const [less, more] = significant ? ["less", "more"] : ["neutral", "neutral"];
  return h("div", { class: "change", "aria-hidden": "true" }, bar(-share, less, estimated), bar(share, more, estimated));
}

/**
 * @param {Data} data
 * @param {Parts} parts
 * @param {number} full the seconds that fill it
 * @param {{colour: string, seconds: number}} ofCompute a part of the compute time that has a colour of its own
 */
export function stackedBar(data, parts, full, estimated = false, ofCompute = { colour: "", seconds: 0 }) {
  const say = (/** @type {Part} */ part) => `${PART_NAMES[part]}: ${estimated || isEstimate(data, part) ? "≈ " : ""}${seconds(parts[part])}`;
  return h("div", { class: "bar", role: "img", "aria-label": PARTS.filter((part) => parts[part] > 0).map(say).join(", ") },
    segment((parts.compute - ofCompute.seconds) / full, "compute", estimated, say("compute")),
    segment(ofCompute.seconds / full, ofCompute.colour, estimated),
    PARTS.slice(1).map((part) => segment(parts[part] / full, part, estimated || isEstimate(data, part), say(part))));
}

/** @param {string} colour */
export function swatch(colour, estimated = false) {
  return h("i", { class: `swatch ${colour}${estimated ? " striped" : ""}` });
}

/** @param {([string, Child, boolean?] | false)[]} items the colour and meaning of each, and whether it is an estimate */
export function legend(items, title = "") {
  return h("div", { class: "legend" }, title && h("span", {}, title),
    items.map((item) => item && h("span", {}, swatch(item[0], item[2]), item[1], item[2] && " (estimated)")));
}

/**
 * The legend of the parts that occur.
 * @param {Data} data
 * @param {Parts[]} list
 * @param {[string, string] | false | undefined} further
 */
export function partsLegend(data, list, further = false) {
  /** @type {([string, string, boolean] | false)[]} */
  const items = PARTS.map((part) => list.some((parts) => parts[part] > 0) && [part, PART_NAMES[part], isEstimate(data, part)]);
  return legend([...items, further]);
}

/**
 * The colour of a frame's kind. MPI and each source of data have a colour of their own name.
 * @param {string} kind
 */
export function colourOf(kind) {
  return kind === "code" ? "compute" : ["", "off-cpu", "remark"].includes(kind) ? "neutral" : kind;
}
