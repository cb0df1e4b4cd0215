// Reads the single calls that Go packed, and finds them by time.
import { getOrCreate, search } from "./numbers.js";
import { without } from "./stretches.js";

/** The bits of a call's flags. */
export const FLAGS = { unfinished: 1, unmatched: 2, ends: 4, inferred: 8, gathered: 16 };

/** The parts of a gap that do not come from samples, as package trace names them. */
const UNSAMPLED = ["[unknown code]", "[asleep]", "[no core]"];

/** @type {PeerRole[]} */
const ROLES = ["sender", "receiver", "poster", "root", "last", "holder"];

/**
 * Reads signed varints. It multiplies, because a shift has only 32 bits.
 * @param {Uint8Array} bytes
 */
export function readVarints(bytes) {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) if (bytes[i] < 128) count++;
  const numbers = new Float64Array(count);
  for (let i = 0, n = 0; n < count; n++) {
    let folded = 0;
    let scale = 1;
    for (; bytes[i] >= 128; scale *= 128) folded += (bytes[i++] - 128) * scale;
    folded += bytes[i++] * scale;
    numbers[n] = folded % 2 === 0 ? folded / 2 : -(folded + 1) / 2;
  }
  return numbers;
}

/**
 * @param {Unpacked<page.stretchRow>} table
 * @param {number} tick
 */
function stretchesOf({ skip, length }, tick, first = 0, count = skip.length) {
  let end = 0;
  return Array.from({ length: count }, (_, i) => {
    const from = end + skip[first + i];
    end = from + length[first + i];
    return { from: from * tick, to: end * tick };
  });
}

/** @param {UnpackedDetail} detail */
function linesOf({ lines, critical, tick }) {
  let [calls, samples, stretches] = [0, 0, 0];
  return Array.from(lines.rank, (rank, i) => {
    /** @type {TraceLine} */
    const line = {
      rank, id: lines.id[i], thread: lines.thread[i], leads: lines.leads[i] === 1, listens: lines.listens[i] === 1,
      life: { from: lines.start[i] * tick, to: lines.end[i] * tick }, critical: stretchesOf(critical, tick, stretches, lines.critical[i]),
      first: calls, end: calls + lines.calls[i], firstSample: samples, endSample: samples + lines.samples[i],
    };
    [calls, samples, stretches] = [line.end, line.endSample, stretches + lines.critical[i]];
    return line;
  });
}

/**
 * Turns lengths into times. The columns are long, so each is written over the one that it comes from.
 * @param {UnpackedDetail} detail
 * @param {TraceLine[]} lines
 * @returns {CallColumns}
 */
function callsOf({ calls, tick }, lines) {
  const { skip: begin, gap: entry, waiting: ready, transfer: exit, between, site, count, kind, flags, work, peers } = calls;
  const firstPeer = new Float64Array(peers.length + 1);
  const times = [begin, entry, ready, exit];
  for (const line of lines) {
    let now = 0;
    for (let i = line.first; i < line.end; i++) {
      for (const column of times) {
        now += column[i];
        column[i] = now * tick;
      }
      between[i] *= tick;
      firstPeer[i + 1] = firstPeer[i] + peers[i];
    }
  }
  return { begin, entry, ready, exit, between, site, count, kind, flags, work, firstPeer };
}

/**
 * @param {CallColumns} calls
 * @param {breakdown.Site[]} sites
 * @returns {CallTotals}
 */
function totalsOf({ entry, ready, exit, flags, site }, sites) {
  const [waiting, transfer, file, unfinished] = [0, 0, 0, 0].map(() => new Float64Array(entry.length + 1));
  for (let i = 0; i < entry.length; i++) {
    const returned = flags[i] & FLAGS.unfinished ? 0 : 1;
    waiting[i + 1] = waiting[i] + returned * (ready[i] - entry[i]);
    const rest = returned * (exit[i] - ready[i]);
    const onFile = sites[site[i]].on_file ? rest : 0;
    transfer[i + 1] = transfer[i] + rest - onFile;
    file[i + 1] = file[i] + onFile;
    unfinished[i + 1] = unfinished[i] + (1 - returned) * (exit[i] - entry[i]);
  }
  return { waiting, transfer, file, unfinished };
}

/**
 * It takes over the detail's columns.
 * @param {UnpackedDetail} detail
 * @returns {Trace}
 */
export function readTrace(detail) {
  const { from, to, tick } = detail;
  const lines = linesOf(detail);
  const calls = callsOf(detail, lines);
  const [whole, notKept] = [detail.whole, detail.not_kept].map((table) => stretchesOf(table, tick));
  const sampleTimes = detail.samples.skip;
  /** @type {Map<number, TraceLine[]>} */
  const linesOfRank = new Map();
  for (const line of lines) {
    getOrCreate(linesOfRank, line.rank, () => []).push(line);
    for (let i = line.firstSample, now = 0; i < line.endSample; i++) {
      now += sampleTimes[i];
      sampleTimes[i] = now * tick;
    }
  }
  const leftOut = without(without([{ from, to }], whole), notKept);
  return { detail, from, to, whole, notKept, leftOut, lines, linesOfRank, calls, totals: totalsOf(calls, detail.sites), sampleTimes };
}

/**
 * Returns a line's first call that ends after a time, or the line's end.
 * @param {Trace} trace
 * @param {TraceLine} line
 * @param {number} time
 */
export function callAfter({ calls: { exit } }, line, time) {
  return search(line.first, line.end, (i) => exit[i] > time);
}

/**
 * Returns the first and the end of the calls that touch a span, or whose gaps do.
 * @param {Trace} trace
 * @param {TraceLine} line
 * @param {Span} span
 */
export function callsIn({ calls: { begin, exit } }, line, { from, to }) {
  const first = search(line.first, line.end, (i) => exit[i] >= from);
  return [first, search(first, line.end, (i) => begin[i] > to)];
}

/**
 * @param {Trace} trace
 * @param {CallRef} call
 * @returns {Peer[]}
 */
export function peersOf({ calls, detail: { peers, tick } }, { line, index }) {
  return Array.from({ length: calls.firstPeer[index + 1] - calls.firstPeer[index] }, (_, n) => {
    const row = calls.firstPeer[index] + n;
    const entry = calls.entry[index] + peers.entry[row] * tick;
    return { role: ROLES[peers.role[row]], rank: line.rank + peers.rank[row], id: peers.id[row], site: peers.site[row], entry };
  });
}

/**
 * Finds a call by its thread and entry. Of calls that began in one tick, it takes the one at the right site.
 * @param {Trace} trace
 * @param {Omit<Peer, "role">} wanted
 * @returns {CallRef | null}
 */
export function findCall({ linesOfRank, calls, detail: { tick } }, { rank, id, site, entry }) {
  const line = linesOfRank.get(rank)?.find((each) => each.id === id);
  if (!line) return null;
  const first = search(line.first, line.end, (i) => calls.entry[i] > entry - tick / 2);
  for (let index = first; index < line.end && calls.entry[index] < entry + tick / 2; index++) {
    if (calls.site[index] === site) return { line, index };
  }
  return null;
}

/**
 * Returns what ran before a call, largest first.
 * @param {Trace} trace
 * @param {number} index
 */
export function workBefore({ calls, detail }, index) {
  const work = detail.works[calls.work[index]];
  return Array.from({ length: work.length / 2 }, (_, i) => {
    const name = detail.functions[work[2 * i]];
    return { name, kind: detail.function_kinds[work[2 * i]], share: work[2 * i + 1] / 100, sampled: !UNSAMPLED.includes(name) };
  });
}
