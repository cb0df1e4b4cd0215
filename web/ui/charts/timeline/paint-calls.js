// Paints single calls, the functions between them, and what ties the lanes together.
import { shorten } from "../../model/format.js";
import { laneOf } from "../../model/lanes.js";
import { sum } from "../../model/numbers.js";
import { within } from "../../model/stretches.js";
import { FLAGS, findCall, peersOf, workBefore } from "../../model/trace.js";
import { BLOCKED } from "../bars.js";
import { callsToDraw, soleLine, xOf, yOf } from "./scene.js";

/** @typedef {import("./brush.js").Brush} Brush */
/** @typedef {{fromLane: number, from: number, toLane: number, to: number}} Arrow */

/** More arrows than one to so many pixels of a lane would hide the calls. */
const ARROW_ROOM = 14;
const MOST_ARROWS = 1500;
const CHARACTER_WIDTH = 6.2;

/**
 * Returns the left edge and the width of the part of a stretch that is in view.
 * @param {Scene} scene
 * @param {number} from
 * @param {number} to
 */
function boxOf(scene, from, to) {
  const [left, right] = [from, to].map((time) => Math.round(Math.min(Math.max(xOf(scene, time), -2), scene.layout.width + 2)));
  return [left, right - left];
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {number} lane
 * @param {number[]} box
 * @param {() => string} text
 * @param {string} colour
 */
function label({ pen }, scene, lane, [left, width], text, colour) {
  const characters = Math.floor((width - 10) / CHARACTER_WIDTH);
  if (characters < 5 || scene.layout.bar < 12) return;
  pen.fillStyle = colour;
  const middle = Math.min(scene.layout.bar / 2 + 0.5, 9); // above the arrows' ends, if there is room
  pen.fillText(shorten(text(), characters), Math.max(left, 0) + 5, yOf(scene, lane) + middle, width - 8);
}

/**
 * @param {Trace} trace
 * @param {number} index
 */
function nameOfWork(trace, index) {
  const [main] = workBefore(trace, index);
  if (!main) return "";
  return `${main.sampled && trace.calls.flags[index] & FLAGS.inferred ? "≈ " : ""}${main.name}${main.share < 0.8 ? ", …" : ""}`;
}

/**
 * Stacks a gap's shares on files, in locks and asleep from its foot, because their order in time is not known.
 * @param {Brush} brush
 * @param {{kind: string, share: number}[]} parts
 * @param {number[]} box the gap's left edge, top, width and height
 */
function paintBlocked({ pen, colours }, parts, [left, top, width, height]) {
  let foot = top + height;
  for (const [kind] of BLOCKED) {
    const tall = height * sum(parts, (part) => (part.kind === kind ? part.share : 0));
    foot -= tall;
    pen.fillStyle = colours[kind];
    if (tall > 0) pen.fillRect(left, foot, width, tall);
  }
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Trace} trace
 * @param {number} lane
 * @param {number[]} indexes
 */
function paintLine(brush, scene, trace, lane, indexes) {
  const { pen, colours } = brush;
  const { begin, entry, ready, exit, flags, site } = trace.calls;
  const [top, height] = [yOf(scene, lane), scene.layout.bar];
  /** @type {(colour: string, box: number[], least?: number) => void} */
  const fill = (colour, [left, width], least = 0) => {
    pen.fillStyle = colour;
    pen.fillRect(left, top, Math.max(width, least), height);
  };
  // The gaps come first, so that none covers a call that is thinner than a pixel.
  for (const i of indexes) {
    const gap = boxOf(scene, begin[i], entry[i]);
    fill(colours.compute, gap);
    if (gap[1] > 0) paintBlocked(brush, workBefore(trace, i), [gap[0], top, gap[1], height]);
  }
  for (const i of indexes) {
    const [gap, call] = [boxOf(scene, begin[i], entry[i]), boxOf(scene, entry[i], exit[i])];
    const unfinished = flags[i] & FLAGS.unfinished;
    const mostlyWaits = ready[i] - entry[i] > exit[i] - ready[i];
    const rest = trace.detail.sites[site[i]].on_file ? colours.file : colours.transfer;
    if (unfinished) fill(colours.unfinished, call, 1);
    else if (call[1] <= 1) fill(mostlyWaits ? colours.waiting : rest, call, flags[i] & FLAGS.ends ? 0 : 1);
    else {
      fill(rest, call);
      fill(colours.waiting, boxOf(scene, entry[i], ready[i]));
    }
    if (call[1] > 4 && gap[1] === 0) fill(colours.surface, [call[0], 1]);
    label(brush, scene, lane, gap, () => nameOfWork(trace, i), "#fff");
    label(brush, scene, lane, call, () => trace.detail.sites[site[i]].name, unfinished || (rest === colours.file && !mostlyWaits) ? "#fff" : "#000");
  }
}

/**
 * Returns the arrow between a call and its peer. It runs from the entry of the call that came first to where the other could go on.
 * @param {Scene} scene
 * @param {Trace} trace
 * @param {CallRef} call
 * @param {Peer} peer
 * @returns {Arrow | null}
 */
function arrowOf({ lanes }, trace, { line, index }, peer) {
  const { entry, ready, exit } = trace.calls;
  const thread = trace.linesOfRank.get(peer.rank)?.find((each) => each.id === peer.id)?.thread;
  const [own, other] = [laneOf(lanes, line.rank, line.thread), laneOf(lanes, peer.rank, thread)];
  if (own < 0 || other < 0) return null;
  if (peer.role !== "receiver") {
    return { fromLane: other, from: peer.entry, toLane: own, to: peer.role === "sender" ? exit[index] : Math.max(ready[index], peer.entry) };
  }
  const receive = findCall(trace, peer);
  return receive && { fromLane: own, from: entry[index], toLane: other, to: exit[receive.index] };
}

/**
 * Returns the messages that begin or end in view, or null if they are too many.
 * @param {Scene} scene
 * @param {Trace} trace
 * @param {CallRef[]} calls
 * @param {number} most
 */
function messagesOf(scene, trace, calls, most) {
  const arrows = [];
  for (const call of calls) {
    for (const peer of peersOf(trace, call)) {
      // A message that is received in view is met there.
      const arrow = (peer.role === "sender" || (peer.role === "receiver" && peer.entry > scene.view.to)) && arrowOf(scene, trace, call, peer);
      const metTwice = peer.role === "sender" && trace.calls.entry[call.index] > scene.view.to;
      if (arrow && !metTwice && arrow.from <= scene.view.to && arrow.to >= scene.view.from) arrows.push(arrow);
    }
    if (arrows.length > most) return null;
  }
  return arrows;
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Arrow[]} arrows
 * @param {number} weight
 */
function paintArrows({ pen, colours }, scene, arrows, weight) {
  const [shafts, heads] = [new Path2D(), new Path2D()];
  const middle = (/** @type {number} */ lane) => yOf(scene, lane) + scene.layout.bar * 0.65;
  const head = Math.min(5 + 2 * weight, scene.layout.bar / 2 + weight);
  for (const arrow of arrows) {
    const [x0, y0, x1, y1] = [xOf(scene, arrow.from), middle(arrow.fromLane), xOf(scene, arrow.to), middle(arrow.toLane)];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    shafts.moveTo(x0, y0);
    shafts.lineTo(x1, y1);
    heads.moveTo(x1, y1);
    for (const turn of [0.42, -0.42]) heads.lineTo(x1 - head * Math.cos(angle + turn), y1 - head * Math.sin(angle + turn));
  }
  pen.strokeStyle = pen.fillStyle = colours.ink;
  pen.lineWidth = weight;
  pen.globalAlpha = weight > 1 ? 1 : 0.65;
  pen.stroke(shafts);
  pen.fill(heads);
  pen.globalAlpha = 1;
}

/**
 * Joins the marks of the critical path where it passes from one lane to another, if there is room.
 * @param {Brush} brush
 * @param {Scene} scene
 */
function joinCriticalPath({ pen, colours }, scene) {
  const stretches = scene.lines.flatMap((lines, lane) => (lines ?? []).flatMap((line) => within(line.critical, scene.view).map((span) => ({ ...span, lane }))));
  if (stretches.length > scene.layout.width / ARROW_ROOM) return;
  stretches.sort((a, b) => a.from - b.from);
  const path = new Path2D();
  const y = (/** @type {number} */ lane) => yOf(scene, lane) + scene.layout.bar + 2;
  stretches.forEach((next, i) => {
    const last = stretches[i - 1];
    if (!last || xOf(scene, next.from) - xOf(scene, last.to) > 2) return;
    path.moveTo(xOf(scene, last.to), y(last.lane));
    path.lineTo(xOf(scene, next.from), y(next.lane));
  });
  pen.strokeStyle = colours.ink;
  pen.lineWidth = 2;
  pen.setLineDash([2, 3]);
  pen.stroke(path);
  pen.setLineDash([]);
}

/**
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Trace} trace
 * @param {CallRef} call
 */
function paintSelected(brush, scene, trace, call) {
  const { pen, colours } = brush;
  const lane = laneOf(scene.lanes, call.line.rank, call.line.thread);
  const [entry, exit] = [trace.calls.entry[call.index], trace.calls.exit[call.index]];
  if (entry <= scene.view.to && exit >= scene.view.from) {
    const [left, width] = boxOf(scene, entry, exit);
    for (const [colour, weight] of /** @type {const} */ ([[colours.surface, 5], [colours.ink, 2]])) {
      pen.strokeStyle = colour;
      pen.lineWidth = weight;
      pen.strokeRect(left - 2, yOf(scene, lane) - 1, width + 4, scene.layout.bar + 2);
    }
  }
  paintArrows(brush, scene, peersOf(trace, call).slice(0, MOST_ARROWS).flatMap((peer) => arrowOf(scene, trace, call, peer) ?? []), 2);
}

/**
 * Returns how many messages it drew, or null if there is no room for them.
 * @param {Brush} brush
 * @param {Scene} scene
 * @param {Trace} trace
 */
export function paintCalls(brush, scene, trace) {
  /** @type {CallRef[]} */
  const calls = [];
  let [lanes, crowded] = [0, false];
  scene.lines.forEach((_, lane) => {
    const line = soleLine(scene, lane);
    if (!line) return;
    const { all, indexes } = callsToDraw(scene, trace, line);
    paintLine(brush, scene, trace, lane, indexes);
    calls.push(...indexes.map((index) => ({ line, index })));
    crowded ||= !all;
    lanes++;
  });
  const most = Math.min((Math.sqrt(lanes) * scene.layout.width) / ARROW_ROOM, MOST_ARROWS);
  const messages = crowded || lanes === 0 ? null : messagesOf(scene, trace, calls, most);
  paintArrows(brush, scene, messages ?? [], 1);
  if (!crowded) joinCriticalPath(brush, scene);
  if (scene.selected) paintSelected(brush, scene, trace, scene.selected);
  return messages && messages.length;
}
