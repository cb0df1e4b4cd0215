// What to say where samples are few or missing.
import { whole } from "./format.js";
import { code, empty, remark } from "./widgets.js";

const RAISE = ["Run for longer, or raise ", "--sample-rate"];

/** @param {Data} data */
export function noSamples({ report: { sampling } }) {
  if (!sampling) return empty("This run was not sampled.", "Run it again without ", code("--no-sample"), " to see where its code spends time.");
  if (sampling.samples === 0) return empty("The run was too short for a sample.", RAISE[0], code(RAISE[1]), ".");
  return empty("No sample falls here.", "Widen the filter, if one is set. A thread is sampled only while it runs on a CPU.");
}

/** @param {Data} data */
export function fewSamples({ report: { sampling } }) {
  return sampling && !sampling.enough &&
    remark(`Of ${whole(sampling.samples)} samples, too few fell outside MPI to judge by. `, RAISE[0], code(RAISE[1]), ".");
}

/**
 * @param {Data} data
 * @param {Choice} choice
 */
export function offCPULeftOut({ tree }, { thread, region }) {
  return (thread !== null || region !== null) && tree.kinds.includes("off-cpu") &&
    remark("A filter by thread or region leaves out the time off the CPU.");
}
