// A flame graph with its root on top. With a base to compare with, colour shows the change.
import { fill, h } from "../core/dom.js";
import { hideTip, showTip } from "../core/tooltip.js";
import { link, navigate, param, replaceURL } from "../core/url.js";
import { figure, remark, switcher, toolbar } from "../core/widgets.js";
import { percent, seconds, signedSeconds, unqualified } from "../model/format.js";
import { framesUnder, isOffCPU, shapeOf } from "../model/stacks.js";
import { BLOCKED, colourOf, legend } from "./bars.js";
import { chart } from "./chart.js";

const ROOT = -1;
const ROW = 22;
const MOST_FRAMES = 3000;

/** @typedef {{frame: number, depth: number, left: number, width: number, above: Placed | null}} Placed */

/**
 * @param {Weights} weights
 * @param {number} frame
 */
function totalOf(weights, frame) {
  return frame === ROOT ? weights.sum : weights.total[frame];
}

/**
 * Places the zoomed frame's callers, and then its callees level by level, in shares of the width.
 * @param {page.Tree} tree
 * @param {(frame: number) => number} sizeOf
 * @param {number} zoom
 * @param {number} least the narrowest share that can be seen
 */
function layOut(tree, sizeOf, zoom, least) {
  const path = [zoom];
  while (path[0] !== ROOT) path.unshift(tree.caller[path[0]]);
  /** @type {Placed[]} */
  const placed = [];
  path.forEach((frame, depth) => placed.push({ frame, depth, left: 0, width: 1, above: placed[depth - 1] ?? null }));
  for (let i = path.length - 1; i < placed.length && placed.length < MOST_FRAMES; i++) {
    const above = placed[i];
    let { left } = above;
    for (const frame of [...shapeOf(tree).callees[above.frame + 1]].sort((a, b) => sizeOf(b) - sizeOf(a))) {
      const width = sizeOf(frame) / sizeOf(zoom);
      if (width < least) break;
      placed.push({ frame, depth: above.depth + 1, left, width, above });
      left += width;
    }
  }
  return placed;
}

/**
 * @param {Stacks} stacks
 * @param {number} frame
 */
function shadeOf({ tree, own, base }, frame) {
  const kind = frame === ROOT ? "" : tree.kinds[tree.function[frame]];
  const striped = isOffCPU(kind) ? " striped" : "";
  if (!base) return `${colourOf(kind)} shade-${frame !== ROOT && own.self[frame] > own.total[frame] / 2 ? 2 : 1}${striped}`;
  const [before, after] = [totalOf(base, frame), totalOf(own, frame)];
  const factor = Math.max(before, after) / Math.min(before, after);
  return (factor < 1.1 ? "neutral shade-1" : `${after > before ? "more" : "less"} shade-${factor < 1.5 ? 1 : factor < 3 ? 2 : 3}`) + striped;
}

/**
 * @param {Stacks} stacks
 * @param {Source[]} sources
 */
function legendOf({ tree, own, base, names }, sources) {
  const any = (/** @type {string} */ kind) => tree.function.some((index, frame) => tree.kinds[index] === kind && own.total[frame] > 0);
  if (!base) {
    return legend([["compute shade-2", "Code that mostly works itself"], ["compute shade-1", "Code that mostly calls"],
      any("mpi") && ["mpi shade-2", "MPI, waiting and transfer together"],
      ...sources.map(({ id, frameLegend = id }) => any(id) && /** @type {[string, string]} */ ([`${id} shade-2`, frameLegend])),
      ...BLOCKED.map(([kind, name]) => any(kind) && /** @type {[string, string, boolean]} */ ([`${kind} shade-2`, name, true])),
      any("off-cpu") && ["neutral shade-2", "Off the CPU", true]]);
  }
  return legend([["less shade-3", "under ⅓"], ["less shade-2", "under ⅔"], ["less shade-1", "less"], ["neutral shade-1", "within 10%"],
    ["more shade-1", "more"], ["more shade-2", "over 1.5×"], ["more shade-3", "over 3×"]], `Time in ${names[1]}, against ${names[0]}:`);
}

/**
 * Time off the CPU is an estimate, and so is any sum that holds some. It has no caller.
 * @param {page.Tree} tree
 * @param {Weights[]} sides
 * @param {(frame: number) => boolean} counts
 */
function holdsOffCPU(tree, sides, counts) {
  return shapeOf(tree).callees[0].some((frame) =>
    isOffCPU(tree.kinds[tree.function[frame]]) && counts(frame) && sides.some((side) => side.self[frame] > 0));
}

/**
 * @param {Stacks} stacks
 * @param {number} frame
 * @returns {[string, Child][]}
 */
function figuresOf({ tree, own, base, names, estimated }, frame) {
  const approximate = estimated || holdsOffCPU(tree, base ? [own, base] : [own], (each) => frame === ROOT || each === frame);
  const total = totalOf(own, frame);
  if (!base) {
    if (frame === ROOT) return [["Total", figure(total, seconds, approximate)]];
    return [["Total", [figure(total, seconds, approximate), ` (${percent(total / own.sum)})`]], ["Self", figure(own.self[frame], seconds, approximate)]];
  }
  const before = totalOf(base, frame);
  return [[`In ${names[0]}`, figure(before, seconds, approximate)], [`In ${names[1]}`, figure(total, seconds, approximate)],
    ["Difference", figure(total - before, signedSeconds, approximate)]];
}

/**
 * Returns the frame to which a key leads.
 * @param {Placed[]} placed
 * @param {Placed} from
 * @param {string} key
 */
function neighbour(placed, from, key) {
  if (key === "ArrowUp") return from.above;
  if (key === "ArrowDown") return placed.find((each) => each.above === from);
  const next = placed[placed.indexOf(from) + (key === "ArrowLeft" ? -1 : key === "ArrowRight" ? 1 : NaN)];
  return next?.depth === from.depth ? next : null;
}

/**
 * @param {Stacks} stacks
 * @param {Source[]} sources
 */
export function flameGraph(stacks, sources) {
  const { tree, own, base, names } = stacks;
  const nameOf = (/** @type {number} */ frame) => (frame === ROOT ? "all" : tree.names[tree.function[frame]]);
  const widths = base && switcher("width", "Width", [["both", "Width by both"], ["a", `by ${names[0]}`], ["b", `by ${names[1]}`]]);
  const sides = !base || widths?.value === "b" ? [own] : widths?.value === "a" ? [base] : [own, base];
  const sizeOf = (/** @type {number} */ frame) => totalOf(sides[0], frame) + (sides[1] ? totalOf(sides[1], frame) : 0);
  const asked = Number(param("zoom") ?? ROOT);
  const zoom = sizeOf(asked) > 0 ? asked : ROOT;

  /** @type {Map<Placed, HTMLElement>} */
  const buttons = new Map();
  const found = h("output", { id: "matches" });
  const highlight = () => {
    const text = search.value.trim().toLowerCase();
    const matches = (/** @type {string} */ name) => name.toLowerCase().includes(text);
    buttons.forEach((button, { frame }) => (button.dataset.match = text && String(frame !== ROOT && matches(nameOf(frame)))));
    const under = framesUnder(tree, matches);
    const time = own.self.reduce((all, s, frame) => all + s * under[frame], 0);
    const approximate = stacks.estimated || holdsOffCPU(tree, [own], (frame) => under[frame] === 1);
    fill(found, text && (time > 0 ? [figure(time, seconds, approximate), ` (${percent(time / own.sum)})`] : "No match"), text && base && ` in ${names[1]}`);
  };
  const search = h("input", {
    type: "search", id: "search", placeholder: "Search functions", "aria-label": "Search functions", value: param("search"),
    oninput() {
      replaceURL({ search: search.value || null });
      highlight();
    },
  });

  const graph = chart((pixels) => {
    const placed = layOut(tree, sizeOf, zoom, 2 / pixels);
    buttons.clear();
    for (const place of placed) {
      const { frame, depth, left, width } = place;
      const tip = (/** @type {{clientX: number, clientY: number}} */ at) => showTip(at, { title: nameOf(frame), rows: figuresOf(stacks, frame) });
      const button = h("button", {
        type: "button", class: `frame ${shadeOf(stacks, frame)}`, "data-key": `frame ${frame}`, tabindex: frame === zoom ? 0 : -1,
        style: { left: `${100 * left}%`, width: `${100 * width}%`, top: `${depth * ROW}px` },
        onclick: () => navigate({ zoom: frame === ROOT ? null : String(frame) }), onmousemove: tip, onmouseleave: hideTip, onblur: hideTip,
        onkeydown(/** @type {KeyboardEvent} */ event) {
          if (event.key === "Escape") navigate({ zoom: null });
          if (!event.key.startsWith("Arrow")) return;
          event.preventDefault();
          buttons.get(neighbour(placed, place, event.key) ?? place)?.focus();
        },
        onfocus() {
          const { x, bottom } = button.getBoundingClientRect();
          if (button.matches(":focus-visible")) tip({ clientX: x, clientY: bottom - 12 });
        },
      }, h("span", { class: width * pixels < 28 && "unseen" }, unqualified(nameOf(frame), (width * pixels) / 7)));
      buttons.set(place, button);
    }
    highlight();
    const depth = placed[placed.length - 1].depth + 1;
    return h("div", { class: "flame", role: "group", "aria-label": "Flame graph", style: { height: `${depth * ROW}px` } }, [...buttons.values()]);
  });

  return [
    toolbar(search, found, widths?.element, zoom !== ROOT && link({ zoom: null }, "Reset zoom", { class: "button" })),
    h("p", { class: "zoomed", id: "zoomed" }, h("span", { class: "symbol" }, nameOf(zoom)),
      figuresOf(stacks, zoom).map(([name, value]) => h("span", {}, h("small", {}, `${name} `), value)),
      stacks.linked && zoom !== ROOT && link({ function: nameOf(zoom) }, "Filter by this function")),
    graph,
    legendOf(stacks, sources),
    remark("Width is time, and a function's callees lie below it. Click a frame to zoom; or use the arrow keys, Enter and Escape. ",
      tree.pruned && "The smallest frames are added up as [small callees]."),
  ];
}
