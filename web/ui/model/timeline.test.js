// Tests of the timeline's model, on a planted trace.
import assert from "node:assert/strict";
import { test } from "node:test";
import { cellsOfCalls, lanesOf } from "./lanes.js";
import { sumSpan } from "./span-sums.js";
import { fitted, instant, parseSpan, scaled, spanParams } from "./span.js";
import { within, without } from "./stretches.js";
import { findCall, peersOf, readTrace, readVarints } from "./trace.js";

const columns = (names, rows) => Object.fromEntries(names.split(" ").map((name, i) => [name, Float64Array.from(rows, (row) => row[i])]));

// A tick is a second. In each of 4 steps of 10 s, rank 0 works for 2, waits for 7 and receives for 1, while rank 1 works for 9 and sends for 1.
// Rank 0's last receive never returns. The third step, from 20 to 30, was not kept.
function planted(sendsWriteFiles = false) {
  const steps = [0, 0, 10];
  const receives = steps.map((skip, i) => [skip, 2, i < 2 ? 7 : 8, i < 2 ? 1 : 0, 0, 0, 1, 0, i < 2 ? 0 : 1, 0, 1]);
  const sends = steps.map((skip) => [skip, 9, 0, 1, 0, 1, 1, 0, 0, 0, 0]);
  return readTrace({
    sites: [{}, { on_file: sendsWriteFiles }],
    from: 0, to: 40, tick: 1, whole: columns("skip length", [[0, 20], [10, 10]]), not_kept: columns("skip length", [[20, 10]]),
    lines: columns("rank id thread leads listens start end calls samples critical", [[0, 0, 0, 1, 0, 0, 40, 3, 0, 0], [1, 0, 0, 1, 0, 0, 40, 3, 3, 1]]),
    calls: columns("skip gap waiting transfer between site count kind flags work peers", [...receives, ...sends]),
    peers: columns("role rank id site entry", steps.map(() => [0, 1, 0, 1, 7])),
    samples: columns("skip cpu frame line", [[4, 9, 0, -1], [10, 9, 0, -1], [20, 9, 0, -1]]), critical: columns("skip length", [[0, 20]]),
  });
}

test("varints are read as Go writes them, beyond 32 bits too", () => {
  assert.deepEqual([...readVarints(Uint8Array.of(0, 1, 2, 0xd8, 0x04, 0x80, 0x80, 0x80, 0x80, 0x80, 0x40))], [0, -1, 1, 300, 2 ** 40]);
});

test("a span's sums cut the calls at its ends, and leave out what was not kept", () => {
  const sums = sumSpan(planted(), { from: 5, to: 34 });
  assert.deepEqual([sums.kept_seconds, sums.counted_seconds], [15 + 4, 15 + 4]);
  assert.deepEqual(sums.ranks, { rank: [0, 1], compute: [2 + 2, 4 + 9 + 4], waiting: [4 + 7 + 2, 0], transfer: [2, 2], file: [0, 0], polling: [0, 0] });
  assert.deepEqual([sums.calls.calls, sums.calls.seconds], [[2, 2], [15, 2]]); // rank 0's first call began before the span
  assert.deepEqual(sums.samples.seconds, [9]);
});

test("cells divide each step by state, and know nothing of a stretch that was not kept", () => {
  const trace = planted();
  const rounded = (shares) => [...shares].map((share) => Math.round(100 * share));
  const cells = cellsOfCalls(trace, [trace.lines[0]], { from: 0, to: 40 }, 8);
  assert.deepEqual(rounded(cells.known), [100, 100, 100, 100, 0, 0, 100, 100]);
  assert.deepEqual(rounded(cells.waiting), [60, 80, 60, 80, 0, 0, 0, 0]);
  assert.deepEqual(rounded(cells.transfer), [0, 20, 0, 20, 0, 0, 0, 0]);
  assert.deepEqual(rounded(cells.unfinished), [0, 0, 0, 0, 0, 0, 60, 100]);
  const both = cellsOfCalls(trace, trace.lines, { from: 0, to: 10 }, 1);
  assert.deepEqual([both.compute, both.waiting, both.critical].flatMap(rounded), [55, 35, 100]);
});

test("a receive leads to its send", () => {
  const trace = planted();
  const [peer] = peersOf(trace, { line: trace.lines[0], index: 1 });
  assert.deepEqual([peer.role, peer.rank, peer.entry], ["sender", 1, 19]);
  assert.deepEqual(findCall(trace, peer), { line: trace.lines[1], index: 4 });
  assert.equal(findCall(trace, { ...peer, entry: 29 }), null);
});

test("stretches are cut and subtracted", () => {
  const spans = (...ends) => ends.map(([from, to]) => ({ from, to }));
  assert.deepEqual(within(spans([0, 2], [3, 5], [6, 9]), { from: 2, to: 7 }), spans([3, 5], [6, 7]));
  assert.deepEqual(without(spans([0, 10]), spans([0, 2], [3, 5], [9, 12])), spans([2, 3], [5, 9]));
});

test("a span in the URL is read, cut to the run or refused", () => {
  for (const [from, to, want] of [
    ["1.5", "2", { from: 1.5, to: 2 }], ["4", null, { from: 4, to: 10 }], [null, "1e-3", { from: 0, to: 0.001 }], ["9", "1e999", { from: 9, to: 10 }],
    ["0", "99", null],
  ]) assert.deepEqual(parseSpan(from, to, 10), want);
  for (const [from, to, want] of [["x", "2", /"x" is not a time/], ["", "2", /not a time/], ["-1", "2", /not a time/], ["NaN", null, /not a time/],
    ["3", "3", /does not end after/], ["10", "11", /after the run, which took 10.0 s/]]) assert.match(parseSpan(from, to, 10), want);
});

test("zooming keeps its fixed time in place, and stays within the run", () => {
  assert.deepEqual(scaled({ from: 2, to: 6 }, 1 / 2, 3), { from: 2.5, to: 4.5 });
  assert.deepEqual(fitted({ from: 8, to: 12 }, 10), { from: 6, to: 10 });
  assert.deepEqual(fitted({ from: -5, to: 12 }, 10), { from: 0, to: 10 });
  const { from, to } = spanParams(scaled({ from: 3600, to: 3601 }, 1e-12));
  assert.deepEqual([from, to], ["3600.4999995", "3600.5000005"]);
  assert.deepEqual([instant(3600.5000005, 1e-7), instant(0.0125, 5e-4), instant(0, 0.01, 0.1)], ["3600.5000005 s", "12.5 ms", "0 ms"]);
});

test("many ranks share lanes but for a culprit, and threads get lanes when there is room", () => {
  const lanes = (size) => {
    const data = { unpooled: [70], report: { culprits: [{ rank: 70 }] }, trace: { threads: { rank: [1, 1], thread: [0, 2] } } };
    return lanesOf(data, { ranks: [...Array(size).keys()], has: new Uint8Array(size).fill(1) }).list;
  };
  assert.deepEqual(lanes(3).map(({ ranks, thread }) => [ranks[0], thread]), [[0, null], [1, 0], [1, 2], [2, null]]);
  assert.equal(lanes(64).length, 64);
  assert.deepEqual(lanes(16384).map(({ ranks }) => ranks.length), [511, 1, ...Array(31).fill(512)]);
});

test("time in MPI-IO is no transfer, in a span or in its steps", () => {
  const trace = planted(true);
  const { ranks } = sumSpan(trace, { from: 0, to: 20 });
  assert.deepEqual([ranks.transfer, ranks.file], [[2, 0], [0, 2]]);
  const cells = cellsOfCalls(trace, [trace.lines[1]], { from: 8.5, to: 10.5 }, 2);
  assert.deepEqual([[...cells.transfer], [...cells.file]], [[0, 0], [0.5, 0.5]]);
});
