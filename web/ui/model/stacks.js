// Adds up samples by frame and by function.
import { poolsOf } from "./pools.js";
import { nameRanks } from "./rank-list.js";

/**
 * Says whether a kind of frame stands for time off the CPU, which is an estimate.
 * @param {string} kind
 */
export function isOffCPU(kind) {
  return ["off-cpu", "io", "lock", "sleep"].includes(kind);
}

/**
 * @param {page.Tree} tree
 * @param {Float64Array} self
 * @returns {Weights}
 */
export function withTotals(tree, self) {
  const total = self.slice();
  let sum = 0;
  for (let frame = total.length - 1; frame >= 0; frame--) {
    if (tree.caller[frame] < 0) sum += total[frame];
    else total[tree.caller[frame]] += total[frame];
  }
  return { self, total, sum };
}

/**
 * Returns 1 for each frame that passes a test, or has a caller that does.
 * @param {page.Tree} tree
 * @param {(name: string) => boolean} test
 */
export function framesUnder(tree, test) {
  const passes = tree.names.map(test);
  const under = new Uint8Array(tree.caller.length);
  tree.caller.forEach((caller, frame) => (under[frame] = passes[tree.function[frame]] || (caller >= 0 && under[caller]) ? 1 : 0));
  return under;
}

/**
 * Returns a function that gives the seconds of a row of samples that pass the filter.
 * @param {Data} data
 * @param {Choice} choice
 */
export function sampleFilter(data, choice) {
  const { samples } = data;
  const pools = poolsOf(data, choice, samples);
  const under = framesUnder(data.tree, (name) => choice.function === null || name === choice.function);
  return { pools, under, secondsOf: (/** @type {number} */ row) => under[samples.frame[row]] && pools.weight(row) * samples.seconds[row] };
}

/**
 * Returns the stacks that pass the filter. When ranks are compared, the times are means over each side's ranks.
 * @param {Context} context
 * @param {boolean} withMPI
 * @returns {Stacks}
 */
export function stacksOf({ data, choice, rest }, withMPI) {
  const { tree, samples } = data;
  let estimated = false;
  const add = (/** @type {Choice} */ side) => {
    const { pools, secondsOf } = sampleFilter(data, side);
    const self = new Float64Array(tree.caller.length);
    for (let row = 0; row < samples.bin.length; row++) self[samples.frame[row]] += secondsOf(row);
    estimated ||= pools.estimated;
    return withTotals(tree, self.map((s, frame) => (withMPI || tree.kinds[tree.function[frame]] !== "mpi" ? s / (rest ? side.ranks.length : 1) : 0)));
  };
  return { tree, own: add(choice), base: rest && add(rest), names: ["the rest", nameRanks(choice.ranks)], estimated, linked: true };
}

/** @type {WeakMap<page.Tree, {callees: number[][], outermost: boolean[]}>} */
const shapes = new WeakMap();

/**
 * Returns each frame's callees, at its index plus 1 so that the roots are at 0; and whether no caller has the same function.
 * @param {page.Tree} tree
 */
export function shapeOf(tree) {
  let shape = shapes.get(tree);
  if (!shape) {
    /** @type {number[][]} */
    const callees = [[], ...tree.caller.map(() => [])];
    const outermost = tree.caller.map((caller, frame) => {
      callees[caller + 1].push(frame);
      while (caller >= 0 && tree.function[caller] !== tree.function[frame]) caller = tree.caller[caller];
      return caller < 0;
    });
    shape = { callees, outermost };
    shapes.set(tree, shape);
  }
  return shape;
}

/** @typedef {{name: string, kind: string, self: number, total: number, baseSelf: number, baseTotal: number, frames: number[]}} FunctionTime */

/**
 * Returns the functions that have any time. Recursion counts once.
 * @param {Stacks} stacks
 * @returns {FunctionTime[]}
 */
export function functionTimes({ tree, own, base }) {
  const { outermost } = shapeOf(tree);
  /** @type {FunctionTime[]} */
  const times = tree.names.map((name, i) => ({ name, kind: tree.kinds[i], self: 0, total: 0, baseSelf: 0, baseTotal: 0, frames: [] }));
  tree.function.forEach((index, frame) => {
    const time = times[index];
    time.frames.push(frame);
    time.self += own.self[frame];
    time.baseSelf += base?.self[frame] ?? 0;
    if (!outermost[frame]) return;
    time.total += own.total[frame];
    time.baseTotal += base?.total[frame] ?? 0;
  });
  return times.filter((time) => time.total + time.baseTotal > 0);
}
