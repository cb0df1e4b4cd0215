// The page of one report.
import { readFilter } from "./choice.js";
import { codeView } from "./code.js";
import { h } from "./dom.js";
import { clearFilter, filterBar } from "./filter-bar.js";
import { gpuView } from "./gpu.js";
import { kernelsView } from "./kernels.js";
import { mpiView } from "./mpi.js";
import { overview } from "./overview.js";
import { nameRanks } from "./rank-list.js";
import { ranksView } from "./ranks.js";
import { runView } from "./run.js";
import { start } from "./shell.js";
import { badge, empty, partial } from "./widgets.js";

/**
 * Says why a job's figures are not those of a whole run.
 * @param {Job} job
 */
function ending({ status, abort, as_of: asOf }) {
  const time = new Date(asOf).toLocaleString();
  if (status === "completed") return null;
  if (status === "running") return `The job was still running. These figures are as of ${time}.`;
  if (status === "lost") return `The job's checkpoints stopped coming. These figures are as of ${time}.`;
  const how = abort ? `Rank ${abort.rank} called MPI_Abort with code ${abort.code}.` : "The job ended early.";
  return `${how} These figures cover the run up to then.`;
}

/**
 * What the report lacks stands above every view, so that no figure is read without it.
 * @param {JobReport} report
 */
function notes({ job, notes: list, unseen }) {
  return partial([
    unseen?.message,
    ending(job),
    job.selected_ranks && `This report was written for ${nameRanks(job.selected_ranks)} only.`,
    job.region && `This report was written for the region "${job.region}" only.`,
    ...(list ?? []).map((note) => note.message),
  ]);
}

/** @param {Data} data */
export function startReport(data) {
  /** @type {[string, string, (context: Context) => Child][]} */
  const views = [["overview", "Overview", overview], ["ranks", "Ranks", ranksView], ["code", "Code", codeView], ["mpi", "MPI", mpiView],
    ["kernels", "Kernels", kernelsView], ["run", "Run", runView]];
  if (data.gpu) views.splice(-1, 0, ["gpu", "GPU", gpuView]);
  const { status } = data.report.job;
  const filter = filterBar(data);
  start({
    subject: [h("h1", { title: data.command }, data.command), badge(status, status === "completed" ? "" : "alert")],
    version: data.version,
    views: views.map(([id, name]) => [id, name]),
    filter: filter.element,
    draw(view) {
      const context = readFilter(data);
      filter.update(context);
      return [
        context.problems.map((problem) => h("p", { class: "problem", role: "alert" }, problem, " That part of the filter is not applied.")),
        notes(data.report),
        context.choice.ranks.length > 0
          ? views.find(([id]) => id === view)?.[2](context)
          : empty("No recorded rank passes this filter.", h("button", { type: "button", onclick: clearFilter }, "Clear the filter")),
      ];
    },
  });
}
