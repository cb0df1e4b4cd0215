// Paints a frame of the timeline: the totals that are always known, and over them whatever detail there is.
import { cellsOfCalls } from "../../model/lanes.js";
import { sum } from "../../model/numbers.js";
import { instant } from "../../model/span.js";
import { within, without } from "../../model/stretches.js";
import { linear } from "../chart.js";
import { brushOf } from "./brush.js";
import { paintCalls } from "./paint-calls.js";
import { MAP_HEIGHT, pixelRuns, xOf, yOf } from "./scene.js";

/** @typedef {import("./brush.js").Brush} Brush */

export const STATES = /** @type {const} */ (["compute", "waiting", "transfer", "file", "mpi", "unfinished"]);

/** The share of a step that must be known for it to be drawn from the trace. */
export const ENOUGH_KNOWN = 0.3;

/**
 * Fills each step in view from its top to its bottom. Neighbours of one height become one.
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Cells} cells
 * @param {(step: number) => number} top
 * @param {(step: number) => number} bottom
 */
function fillSteps({ pen }, scene, cells, top, bottom) {
  const first = Math.max(Math.floor((scene.view.from - cells.from) / cells.step), 0);
  const end = Math.min(Math.ceil((scene.view.to - cells.from) / cells.step), cells.known.length);
  const edge = (/** @type {number} */ step) => Math.min(Math.max(Math.round(xOf(scene, cells.from + step * cells.step)), 0), scene.layout.width);
  for (let step = first; step < end;) {
    const [start, upper, lower] = [step, top(step), bottom(step)];
    while (step < end && top(step) === upper && bottom(step) === lower) step++;
    if (lower > upper) pen.fillRect(edge(start), upper, edge(step) - edge(start), lower - upper);
  }
}

/**
 * Stacks the states of each step, with compute at the bottom.
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {number} lane
 * @param {Cells} cells
 * @param {number} least the share of a step that must be known
 */
function paintCells(brush, scene, lane, cells, least) {
  const { bar } = scene.layout;
  const floor = yOf(scene, lane) + bar;
  const below = new Float32Array(cells.known.length);
  for (const state of STATES) {
    const shares = cells[state];
    if (!shares.some(Boolean)) continue;
    brush.pen.fillStyle = brush.colours[state];
    const above = below.map((share, i) => (cells.known[i] > least ? share + shares[i] : 0));
    fillSteps(brush, scene, cells, (i) => floor - Math.round(bar * above[i]), (i) => floor - Math.round(bar * below[i]));
    below.set(above);
  }
}

/**
 * Marks the steps in which the critical path passes through a lane: thickly if it is there for most of the step.
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {number} lane
 * @param {Cells} cells
 */
function paintCritical(brush, scene, lane, cells) {
  const top = yOf(scene, lane) + scene.layout.bar; // it touches its own bar, and so is not taken for the next one's
  const thickest = scene.layout.bar > 14 ? 4 : 2;
  brush.pen.fillStyle = brush.colours.ink;
  fillSteps(brush, scene, cells, () => top, (i) => top + Math.round(thickest * cells.critical[i] + 0.3));
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {number} lane
 * @param {Span[]} runs of pixels
 * @param {CanvasPattern | string} fill
 */
function fillRuns({ pen }, scene, lane, runs, fill, alpha = 1) {
  pen.fillStyle = fill;
  pen.globalAlpha = alpha;
  for (const { from, to } of runs) pen.fillRect(from, yOf(scene, lane), to - from, scene.layout.bar);
  pen.globalAlpha = 1;
}

/**
 * Returns the stretches in view whose calls were not kept. Those after the trace's end are among them.
 * @param {Scene} scene
 */
export function notKeptIn({ data, trace, view, length }) {
  const end = data.trace?.seconds ?? length;
  return within([...(trace?.notKept ?? []), ...(end < length ? [{ from: end, to: length }] : [])], view);
}

/**
 * Returns each lane's cells from the trace, where it has any.
 * @param {Scene} scene
 */
function fineCells({ data, trace, lines, served, view, layout }) {
  // The columns of shared lanes widen as the lines grow many, so that a frame's work stays bounded.
  const mostColumns = 80_000;
  const count = Math.ceil(Math.max(Math.min(layout.width, mostColumns / sum(lines, (list) => list?.length ?? 0)), 32));
  const totalsAreFiner = count < (view.to - view.from) / data.bin_seconds;
  return lines.map((list, lane) => {
    if (!trace || !list) return served?.[lane] ?? null;
    if (list.length === 1) return cellsOfCalls(trace, list, view, Math.ceil(layout.width));
    return totalsAreFiner ? null : cellsOfCalls(trace, list, view, count);
  });
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {(Cells | null)[]} fine
 */
function paintLanes(brush, scene, fine) {
  const { colours, patterns } = brush;
  const { trace, view, layout } = scene;
  const notKept = notKeptIn(scene);
  const notKeptRuns = pixelRuns(scene, notKept);
  const wholeRuns = pixelRuns(scene, within(trace?.whole ?? [], view)).filter(({ from, to }) => to - from > 2);
  // In the whole run the totals say nearly as much as the calls would, so nothing is marked as left out there.
  const zoomed = trace && view.to - view.from < scene.length;
  const leftOutRuns = zoomed ? pixelRuns(scene, within(trace.leftOut, view)) : [];
  const absentRuns = zoomed && !scene.data.served ? pixelRuns(scene, without([view], notKept)) : [];
  scene.coarse.forEach((coarse, lane) => {
    const cells = fine[lane];
    const missing = cells || scene.lines[lane] ? leftOutRuns : absentRuns;
    paintCells(brush, scene, lane, coarse, 0.005);
    for (const [runs, fill] of /** @type {const} */ ([[notKeptRuns, patterns.notKept], [missing, patterns.leftOut]])) {
      fillRuns(brush, scene, lane, runs, colours.surface, 0.55);
      fillRuns(brush, scene, lane, runs, fill, 0.8);
    }
    if (cells) {
      fillRuns(brush, scene, lane, wholeRuns, colours.surface);
      paintCells(brush, scene, lane, cells, ENOUGH_KNOWN);
      paintCritical(brush, scene, lane, cells);
    }
    const top = yOf(scene, lane + 1) - layout.strip - 2;
    brush.pen.fillStyle = colours.busy;
    if (scene.strip) fillSteps(brush, scene, coarse, () => top, (i) => top + Math.round(layout.strip * coarse.busy[i]));
  });
}

/**
 * The whole run in small: how much of it was kept, and where the view lies.
 * @param {Brush} brush
 * @param {Scene} scene
 */
function paintMap({ pen, colours }, { data, layout: { width }, length, view }) {
  pen.fillStyle = colours.sunken;
  pen.fillRect(0, 0, width, MAP_HEIGHT);
  const kept = data.trace?.kept ?? [];
  const edge = (/** @type {number} */ i) => Math.round((i / kept.length) * ((data.trace?.seconds ?? 0) / length) * width);
  pen.fillStyle = colours.neutral;
  kept.forEach((share, i) => {
    pen.globalAlpha = share && 0.25 + 0.4 * share;
    pen.fillRect(edge(i), 4, edge(i + 1) - edge(i), MAP_HEIGHT - 8);
  });
  pen.globalAlpha = 1;
  pen.strokeStyle = colours.link;
  pen.lineWidth = 2;
  const inView = Math.max(((view.to - view.from) / length) * width - 2, 2);
  pen.strokeRect(Math.min((view.from / length) * width + 1, width - inView - 1), 1, inView, MAP_HEIGHT - 2);
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 */
function paintAxis({ pen, colours }, scene) {
  const { view, layout } = scene;
  const [, step] = linear(view.to - view.from, 0, Math.max(layout.width, 500)).ticks;
  let free = 0; // the first pixel that no label has taken
  for (let tick = Math.ceil(view.from / step - 1e-6); tick * step <= view.to; tick++) {
    const x = Math.round(xOf(scene, tick * step));
    const label = instant(tick * step, step, view.to);
    pen.fillStyle = colours.line;
    pen.fillRect(x, layout.top - 18, 1, layout.height);
    pen.fillStyle = colours.soft;
    const end = x + 4 + pen.measureText(label).width;
    if (x < free || end > layout.width) continue;
    pen.fillText(label, x + 4, layout.top - 11);
    free = end + 4;
  }
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Span} dragged
 */
function paintDragged({ pen, colours }, scene, dragged) {
  const { width, height, top } = scene.layout;
  const [from, to] = [xOf(scene, dragged.from), xOf(scene, dragged.to)];
  pen.fillStyle = colours.surface;
  pen.globalAlpha = 0.6;
  pen.fillRect(0, top, from, height);
  pen.fillRect(to, top, width - to, height);
  pen.globalAlpha = 1;
  pen.fillStyle = colours.ink;
  for (const x of [from, to]) pen.fillRect(Math.round(x), top - 4, 1, height);
}

/**
 * Returns the cells that it drew from the trace, and how many messages it drew, which is null if they were too many.
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 */
export function paint(canvas, scene) {
  const brush = brushOf(canvas, scene);
  const fine = fineCells(scene);
  paintMap(brush, scene);
  paintAxis(brush, scene);
  paintLanes(brush, scene, fine);
  const messages = scene.trace && paintCalls(brush, scene, scene.trace);
  if (scene.dragged) paintDragged(brush, scene, scene.dragged);
  return { fine, messages };
}
