// The rows of the timeline, and how each spends its time at every level of detail.
import { getOrCreate, largest } from "./numbers.js";
import { poolsOf } from "./pools.js";
import { within } from "./stretches.js";
import { PARTS } from "./times.js";
import { FLAGS, callAfter } from "./trace.js";

/** Up to so many ranks or threads have a lane each. More ranks share up to MOST_GROUPS. */
const MOST_LANES = 64;
const MOST_GROUPS = 32;

/**
 * @param {Data} data
 * @param {Choice} choice
 * @returns {Lanes}
 */
export function lanesOf(data, { ranks, has }) {
  const unpooled = new Set(data.unpooled);
  const culprits = new Set(data.report.culprits.map((culprit) => culprit.rank));
  let shift = 0;
  const groups = () => ranks.filter((rank, i) => i === 0 || rank >> shift !== ranks[i - 1] >> shift).length;
  while (ranks.length > MOST_LANES && groups() > MOST_GROUPS) shift++;

  /** @type {Map<number, number[]>} */
  const threadsOf = new Map();
  data.trace?.threads.rank.forEach((rank, row) => has[rank] && getOrCreate(threadsOf, rank, () => []).push(data.trace?.threads.thread[row] ?? 0));
  const threads = threadsOf.size > 0 && ranks.length - threadsOf.size + [...threadsOf.values()].flat().length <= MOST_LANES;

  /** @type {Lane[]} */
  const list = [];
  /** @type {Map<number, number>} */
  const laneOfGroup = new Map();
  const ofRank = new Map(ranks.map((rank) => {
    const culprit = culprits.has(rank) && (shift === 0 || unpooled.has(rank));
    const index = getOrCreate(laneOfGroup, culprit ? -1 - rank : rank >> shift, () => list.length);
    if (index < list.length) list[index].ranks.push(rank);
    else list.push(...((threads && threadsOf.get(rank)) || [null]).map((thread) => ({ ranks: [rank], thread, culprit })));
    return [rank, index];
  }));
  return { list, shift, threads, ofRank };
}

/**
 * Returns the index of the lane that shows a thread, or -1.
 * @param {Lanes} lanes
 * @param {number} rank
 * @param {number | undefined} thread
 */
export function laneOf({ list, ofRank }, rank, thread) {
  const first = ofRank.get(rank) ?? -1;
  for (let i = first; i >= 0 && list[i]?.ranks[0] === rank; i++) if (list[i].thread === thread) return i;
  return first;
}

/**
 * Returns a lane's lines, or null unless the trace has them all.
 * @param {Trace} trace
 * @param {Lane} lane
 */
export function linesOf(trace, { ranks, thread }) {
  const lines = [];
  for (const rank of ranks) {
    const line = trace.linesOfRank.get(rank)?.find((each) => (thread === null ? each.leads : each.thread === thread));
    if (!line) return null;
    lines.push(line);
  }
  return lines;
}

/**
 * @param {number} from
 * @param {number} step
 * @param {number} count
 * @returns {Cells}
 */
function emptyCells(from, step, count) {
  const [known, compute, waiting, transfer, file, mpi, unfinished, critical, busy] = Array.from({ length: 9 }, () => new Float32Array(count));
  return { from, step, known, compute, waiting, transfer, file, mpi, unfinished, critical, busy };
}

/**
 * Turns sums over some ranks, in steps, into shares. What is known and not in MPI is compute.
 * @param {Cells} cells
 * @param {number} ranks
 */
function toShares(cells, ranks) {
  const { known, compute, waiting, transfer, file, mpi, unfinished, critical, busy } = cells;
  for (let i = 0; i < known.length; i++) {
    const inMPI = waiting[i] + transfer[i] + file[i] + mpi[i] + unfinished[i];
    const all = Math.max(known[i], inMPI) || 1;
    compute[i] = Math.max(known[i] - inMPI, 0) / all;
    waiting[i] /= all;
    transfer[i] /= all;
    file[i] /= all;
    mpi[i] /= all;
    unfinished[i] /= all;
    critical[i] = Math.min(critical[i], 1);
    busy[i] /= ranks;
    known[i] /= ranks;
  }
  return cells;
}

/**
 * The coarsest level: the steps that every rank counts for itself, whatever the trace keeps.
 * A lane that has part of a pool gets that pool's mean.
 * @param {Context} context
 * @param {Lanes} lanes
 * @param {Strip} [strip]
 */
export function coarseCells({ data, choice }, { list }, strip) {
  const rows = data.timeline;
  const pools = poolsOf(data, choice, rows);
  const steps = largest(rows.step, (step) => step) + 1;
  /** @type {Map<number, Map<Cells, number>>} */
  const weights = new Map();
  const all = list.map((lane) => {
    const cells = emptyCells(0, data.bin_seconds, steps);
    for (const rank of lane.ranks) {
      const ofBin = getOrCreate(weights, pools.binOf(rank), () => new Map());
      ofBin.set(cells, (ofBin.get(cells) ?? 0) + 1 / pools.members(pools.binOf(rank)) / 1000);
    }
    return cells;
  });
  rows.bin.forEach((bin, row) => weights.get(bin)?.forEach((weight, cells) => {
    const step = rows.step[row];
    for (const part of PARTS) {
      cells[part][step] += weight * rows[part][row];
      cells.known[step] += weight * rows[part][row];
    }
    cells.busy[step] += weight * (strip?.busy[row] ?? 0);
  }));
  return all.map((cells, i) => toShares(cells, list[i].ranks.length));
}

/**
 * The middle level: the steps into which a server has divided a span.
 * @param {Trace} trace
 * @param {Lanes} lanes
 * @returns {Cells[] | null}
 */
export function servedCells({ from, to, detail: { steps } }, lanes) {
  if (!steps) return null;
  const { rows, count } = steps;
  const all = lanes.list.map(() => emptyCells(from, (to - from) / count, count));
  const laneOfGroup = new Map(lanes.list.filter((lane) => !lane.culprit || lanes.shift === 0).map((lane) => [lane.ranks[0] >> lanes.shift, lane.ranks[0]]));
  const states = /** @type {const} */ (["known", "waiting", "transfer", "file", "unfinished", "critical"]);
  rows.bin.forEach((bin, row) => {
    const cells = all[laneOf(lanes, bin < 0 ? -1 - bin : laneOfGroup.get(bin) ?? -1, rows.thread[row])];
    if (!cells) return;
    for (const state of states) cells[state][rows.step[row]] += rows[state][row] / 1000;
  });
  return all.map((cells, i) => toShares(cells, lanes.list[i].ranks.length));
}

/**
 * Adds to each step the share of it that some spans cover.
 * @param {Cells} cells
 * @param {Float32Array} shares
 * @param {Span[]} spans within the cells
 */
function spread({ from, step }, shares, spans) {
  for (const span of spans) {
    const [start, end] = [(span.from - from) / step, (span.to - from) / step];
    for (let i = Math.floor(start); i < end && i < shares.length; i++) shares[i] += Math.min(end, i + 1) - Math.max(start, i);
  }
}

/**
 * The finest level. Running totals make its cost depend on the steps, and hardly on the calls.
 * @param {Trace} trace
 * @param {TraceLine[]} lines
 * @param {Span} span
 * @param {number} count of steps
 */
export function cellsOfCalls(trace, lines, span, count) {
  const cells = emptyCells(span.from, (span.to - span.from) / count, count);
  const { calls: { entry, ready, exit, flags, site }, totals, detail: { sites } } = trace;
  const whole = within(trace.whole, span);
  for (const line of lines) {
    spread(cells, cells.known, within(whole, line.life));
    spread(cells, cells.critical, within(line.critical, span));
    let [waited, moved, onFile, stuck] = [0, 0, 0, 0];
    for (let edge = 0; edge <= count; edge++) {
      const time = Math.min(span.from + edge * cells.step, line.life.to);
      const i = callAfter(trace, line, time);
      const into = i < line.end ? Math.max(Math.min(time, exit[i]) - entry[i], 0) : 0;
      const stuckInto = into > 0 && flags[i] & FLAGS.unfinished ? into : 0;
      const waitedInto = into > stuckInto ? Math.min(into, ready[i] - entry[i]) : 0;
      const waitedNow = totals.waiting[i] + waitedInto;
      const restInto = into - waitedInto - stuckInto;
      const onFileInto = restInto > 0 && sites[site[i]].on_file ? restInto : 0;
      const movedNow = totals.transfer[i] + restInto - onFileInto;
      const onFileNow = totals.file[i] + onFileInto;
      const stuckNow = totals.unfinished[i] + stuckInto;
      if (edge > 0) {
        cells.waiting[edge - 1] += (waitedNow - waited) / cells.step;
        cells.transfer[edge - 1] += (movedNow - moved) / cells.step;
        cells.file[edge - 1] += (onFileNow - onFile) / cells.step;
        cells.unfinished[edge - 1] += (stuckNow - stuck) / cells.step;
      }
      waited = waitedNow;
      moved = movedNow;
      onFile = onFileNow;
      stuck = stuckNow;
    }
  }
  return toShares(cells, lines.length);
}
