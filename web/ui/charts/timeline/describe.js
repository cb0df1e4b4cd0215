// The timeline in words: its tooltips, the chosen call, and what is in view.
import { h } from "../../core/dom.js";
import { code, facts, figure } from "../../core/widgets.js";
import { count, percent, seconds, threadName, whole } from "../../model/format.js";
import { sum } from "../../model/numbers.js";
import { nameRanks } from "../../model/rank-list.js";
import { instant, nameSpan } from "../../model/span.js";
import { holds, totalLength, within } from "../../model/stretches.js";
import { FLAGS, callsIn, peersOf, workBefore } from "../../model/trace.js";
import { PART_NAMES, swatch } from "../bars.js";
import { ENOUGH_KNOWN, STATES, notKeptIn } from "./paint.js";
import { callAt, laneAt, timeAt } from "./scene.js";

export const STATE_NAMES = { ...PART_NAMES, unfinished: "Never returned" };

/** @type {Record<PeerRole, string>} */
const ROLE_NAMES = {
  sender: "Sent by", receiver: "Received by", poster: "Receive posted or served by", root: "Root", last: "Last to come", holder: "Needed",
};

/** @param {{ranks: number[], thread: number | null}} lane */
export function nameLane({ ranks, thread }) {
  return nameRanks(ranks) + (thread === null ? "" : `, ${threadName(thread)}`);
}

/** @type {(trace: Trace, line: TraceLine) => string} */
const nameLine = (trace, { rank, thread }) => nameLane({ ranks: [rank], thread: trace.linesOfRank.get(rank)?.length === 1 ? null : thread });

/** @param {UnpackedDetail} [detail] */
export function nameCriticalPath(detail) {
  return detail?.critical_estimated ? "Critical path (estimated)" : "Critical path";
}

/** @param {breakdown.Site} site */
function placeOf({ caller, file, line, through }) {
  const place = [caller, line > 0 && `${file.slice(file.lastIndexOf("/") + 1)}:${line}`].filter(Boolean).join(" at ");
  return through ? `${place}, through ${through}` : place;
}

/**
 * @param {Trace} trace
 * @param {CallRef} call
 * @returns {([string, Child] | false)[]}
 */
function callFacts({ calls, detail }, { line, index: i }) {
  const [waited, moved] = [calls.ready[i] - calls.entry[i], calls.exit[i] - calls.ready[i]];
  const unfinished = (calls.flags[i] & FLAGS.unfinished) !== 0;
  const unmatched = (calls.flags[i] & FLAGS.unmatched) !== 0;
  const gathered = (calls.flags[i] & FLAGS.gathered) !== 0;
  const place = placeOf(detail.sites[calls.site[i]]);
  const length = calls.exit[i] - calls.entry[i];
  return [
    place !== "" && ["Called from", place],
    ["Began at", instant(calls.entry[i], detail.tick)],
    unfinished ? ["Never returned", `after ${seconds(length)}`] : ["Took", length > 0 ? seconds(length) : `under ${seconds(detail.tick)}`],
    !unfinished && waited > 0 && ["Waiting", `${seconds(waited)} (${detail.kinds[calls.kind[i]].replaceAll("-", " ")})`],
    !unfinished && waited > 0 && moved > 0 && [detail.sites[calls.site[i]].on_file ? "On the file" : "Transfer", seconds(moved)],
    unmatched && !unfinished && ["Other side", "not kept, so it may have waited"],
    (gathered || calls.count[i] > 1) &&
      ["Stands for", `${count(calls.count[i], "call")} ${gathered ? "spread over the work before it, and drawn at the end" : "in a loop of polls"}`],
    line.listens && ["Thread", "only listens, so its waiting costs nothing"],
    within(line.critical, { from: calls.entry[i], to: calls.exit[i] }).length > 0 &&
      [nameCriticalPath(detail), detail.critical_estimated ? "the chain to the busiest rank passes through it" : "passes through it"],
  ];
}

/**
 * @param {Trace} trace
 * @param {number} index
 */
function workOf(trace, index) {
  const { begin, entry, flags } = trace.calls;
  const parts = workBefore(trace, index);
  const source = flags[index] & FLAGS.inferred ? "inferred from the samples of like gaps" : "by this gap's own samples";
  return {
    length: entry[index] - begin[index], source: parts.some((part) => part.sampled) && source,
    parts: parts.map(({ name, share, sampled }) => /** @type {[string, Child]} */ ([name, figure(share, percent, sampled)])),
  };
}

/**
 * @param {Trace} trace
 * @param {CallRef & {inGap: boolean}} call
 * @returns {Tip}
 */
function callTip(trace, call) {
  const { name } = trace.detail.sites[trace.calls.site[call.index]];
  if (call.inGap) {
    const { length, parts, source } = workOf(trace, call.index);
    return {
      title: `${seconds(length)} of work on ${nameLine(trace, call.line)}, before ${name}`,
      rows: [...parts, source !== false && [h("small", {}, source), null]],
    };
  }
  const peers = peersOf(trace, call);
  const byRole = Object.entries(ROLE_NAMES).map(([role, text]) => {
    const ranks = [...new Set(peers.filter((peer) => peer.role === role).map((peer) => peer.rank))];
    return ranks.length > 0 && /** @type {[Child, Child]} */ ([text, nameRanks(ranks)]);
  });
  return { title: `${name} on ${nameLine(trace, call.line)}`, rows: [...callFacts(trace, call), ...byRole] };
}

/**
 * Says why there are only totals at some time.
 * @param {Scene} scene
 * @param {number} time
 */
function whyCoarse(scene, time) {
  if (holds(notKeptIn(scene), time)) return "The single calls here were not kept.";
  return scene.trace && (scene.data.served ? "Zoom in to load the single calls." : "The single calls here are not in this file.");
}

/**
 * @param {Scene} scene
 * @param {(Cells | null)[]} fine what was drawn from the trace
 * @param {number} x
 * @param {number} y
 * @returns {Tip | undefined}
 */
export function tipAt(scene, fine, x, y) {
  const call = callAt(scene, x, y);
  if (call && scene.trace) return callTip(scene.trace, call);
  const [lane, time] = [laneAt(scene, y), timeAt(scene, x)];
  if (!scene.lanes.list[lane]) return undefined;
  const stepOf = (/** @type {Cells} */ { from, step }) => Math.floor((time - from) / step);
  const coarse = scene.coarse[lane];
  const cells = [fine[lane]].find((each) => each && each.known[stepOf(each)] > ENOUGH_KNOWN) ?? coarse;
  const i = stepOf(cells);
  if (!(cells.known[i] > 0)) return undefined;
  const why = cells === coarse && whyCoarse(scene, time);
  const busy = coarse.busy[stepOf(coarse)];
  return {
    title: `${nameLane(scene.lanes.list[lane])}, ${nameSpan({ from: cells.from + i * cells.step, to: cells.from + (i + 1) * cells.step })}`,
    rows: [
      ...STATES.map((state) => cells[state][i] > 0.0005 && /** @type {[Child, Child]} */ ([[swatch(state), STATE_NAMES[state]], percent(cells[state][i])])),
      !!scene.strip && busy > 0 && [[swatch(scene.strip.colour), scene.strip.name], percent(Math.min(busy, 1))],
      !!why && [h("small", {}, why), null],
    ],
  };
}

/**
 * The chosen call, with a button for each of its other sides.
 * @param {Trace} trace
 * @param {CallRef} call
 * @param {(peer: Peer) => void} goTo
 */
export function callDetails(trace, call, goTo) {
  const mostPeers = 12;
  const { sites } = trace.detail;
  const { length, parts, source } = workOf(trace, call.index);
  const peers = peersOf(trace, call);
  const shares = parts.map(([name, share], i) => [i > 0 && ", ", h("span", { class: "symbol" }, name), " ", share]);
  return [
    h("h3", {}, `${sites[trace.calls.site[call.index]].name} on ${nameLine(trace, call.line)}`),
    facts(callFacts(trace, call)),
    length > 0 && h("p", {}, `Before it, ${seconds(length)} of work: `, shares, source && ` (${source})`, "."),
    peers.length > 0 && h("p", { class: "peers" },
      peers.slice(0, mostPeers).map((peer) =>
        h("button", { type: "button", onclick: () => goTo(peer) }, `${ROLE_NAMES[peer.role]}: rank ${peer.rank}, ${sites[peer.site].name}`)),
      peers.length > mostPeers && `and ${whole(peers.length - mostPeers)} more`),
  ];
}

/**
 * Says why a scene has no trace.
 * @param {Scene} scene
 */
export function whyNoCalls({ data, view }) {
  if (!data.trace) return "This result has no trace of single calls.";
  if (view.from >= data.trace.seconds) return "The trace ends before this span.";
  return data.served ? "Loading the calls…" : "This file had no room for single calls. gprof-mpi view shows them.";
}

/**
 * Says what is in view, and what is missing from it.
 * @param {Scene} scene
 * @param {Trace} trace
 * @param {Maybe} messages how many were drawn
 * @returns {Child[]}
 */
export function inView(scene, trace, messages) {
  const { view, lines, lanes, data } = scene;
  const share = (/** @type {Span[]} */ stretches) => totalLength(stretches) / (view.to - view.from);
  const [notKept, leftOut] = [share(notKeptIn(scene)), share(within(trace.leftOut, view))];
  const calls = sum(lines.flatMap((list) => list ?? []), (line) => {
    const [first, end] = callsIn(trace, line, view);
    const lastCounts = end === first || (trace.calls.entry[end - 1] <= view.to && trace.calls.count[end - 1] > 0);
    return end - first - (lastCounts ? 0 : 1);
  });
  const absent = lines.filter((list) => !list).length;
  const grouped = lanes.list.some((lane) => lane.ranks.length > 1);
  const useView = [" Open the result with ", code("gprof-mpi view"), " to see them."];
  return [
    absent < lines.length && `${count(calls, "call")}${messages ? ` and ${count(messages, "message")}` : ""} in view. `,
    !grouped && messages === null && (absent < lines.length || data.served) && `Zoom in to see ${absent > 0 ? "single calls and " : ""}messages. `,
    notKept > 0 && [swatch("not-kept"), `The single calls of ${percent(notKept)} of this span were not kept, except long ones; `,
      code("run --trace all"), " keeps all. "],
    leftOut > 0 && data.served && [swatch("left-out"), `${percent(leftOut)} of it has too many calls to load at once: zoom in. `],
    !data.served && (leftOut > 0 || absent > 0) && [
      swatch("left-out"), "This file had no room for the calls of ",
      [absent > 0 && count(absent, "row"), leftOut > 0 && `${percent(leftOut)} of this span`].filter(Boolean).join(", and of "), ".", useView],
  ];
}
