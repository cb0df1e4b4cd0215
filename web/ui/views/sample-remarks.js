// What to say where samples are few or missing.
import { code, emptyState, remark } from "../core/widgets.js";
import { whole } from "../model/format.js";

const moreSamples = () => ["Run for longer, or raise ", code("--sample-rate"), "."];

/** @param {Data} data */
export function noSamples({ report: { sampling } }) {
  if (!sampling) return emptyState("This run was not sampled.", "Run it again without ", code("--no-sample"), " to see where its code spends time.");
  if (sampling.samples === 0) return emptyState("The run was too short for a sample.", moreSamples());
  return emptyState("No sample falls here.", "Widen the filter, if one is set. A thread is sampled only while it runs on a CPU.");
}

/** @param {Data} data */
export function fewSamples({ report: { sampling } }) {
  return sampling && !sampling.enough &&
    remark(`Of ${whole(sampling.samples)} samples, too few fell outside MPI to judge by. `, moreSamples());
}

/**
 * @param {Data} data
 * @param {Choice} choice
 */
export function offCPULeftOut({ tree }, { thread, region }) {
  return (thread !== null || region !== null) && tree.kinds.includes("off-cpu") &&
    remark("A filter by thread or region leaves out the time off the CPU that has no call path.");
}
