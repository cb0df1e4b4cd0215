// OpenMP's parallel regions, and the time between them.
import { legend, segment } from "../../charts/bars.js";
import { h } from "../../core/dom.js";
import { numbers, table, texts } from "../../core/table.js";
import { badge, ignoredFilter, leftOutRemark, panel, poolingRemark, remark } from "../../core/widgets.js";
import { placeOf, seconds, whole } from "../../model/format.js";
import { largest } from "../../model/numbers.js";
import { byRank, poolsOf } from "../../model/pools.js";

/**
 * @param {report.ParallelRegion} region
 * @param {number} full the seconds that fill the bar
 */
function regionBar({ seconds: all, imbalance_seconds: imbalance, overhead_seconds: overhead }, full) {
  return h("div", { class: "bar", "aria-hidden": "true" },
    segment((all - imbalance - overhead) / full, "compute", false), segment(imbalance / full, "team", false), segment(overhead / full, "neutral", true));
}

/**
 * @param {Context} context
 * @param {page.States} states
 */
export function parallelRegions({ data, choice }, { openmp }) {
  if (!openmp) return null;
  const rows = openmp.regions;
  const full = largest(rows, (row) => row.seconds);
  const place = (/** @type {report.ParallelRegion} */ row) => placeOf(row.function, row.file, row.line);
  return panel("parallel-regions", "Parallel regions", "Wall time in the whole run, summed over the ranks.",
    legend([["compute", "Work, MPI and locks"], ["team", "Imbalance"], ["neutral", "Overhead", true]]),
    table({
      id: "parallel-regions", rows, sort: "-seconds", page: 10, columns: [
        {
          id: "name", title: "Region", kind: "name", value: place,
          cell: (row) => [h("span", { class: "symbol", title: (row.path ?? []).join(" › ") }, place(row)), row.nested && badge("nested")],
        },
        numbers("threads", "Threads", (row) => row.threads, whole, { help: "In its largest team" }),
        numbers("calls", "Calls", (row) => row.calls, whole),
        numbers("seconds", "Time", (row) => row.seconds, seconds),
        numbers("imbalance", "Imbalance", (row) => row.imbalance_seconds, seconds, { help: "What an even division of the work would save" }),
        numbers("overhead", "Overhead", (row) => row.overhead_seconds, seconds,
          { estimated: true, help: "Starting and ending it, barriers, and handing out work" }),
        { id: "bar", title: "", kind: "bar", cell: (row) => regionBar(row, full) },
      ],
    }), leftOutRemark(data.left_out, "parallel regions"), ignoredFilter(choice, "rank", "thread", "function", "region"));
}

/**
 * @param {Context} context
 * @param {page.States} states
 */
export function serialTime({ data, choice }, { openmp, teams }) {
  if (!openmp || openmp.threads < 2) return null;
  const pools = poolsOf(data, choice, teams);
  const bins = new Set(teams.bin);
  /** @type {(id: "parallel" | "imbalance" | "overhead" | "serial", title: string) => Column<number>} */
  const column = (id, title) => numbers(id, title, byRank(pools, teams.bin, (row) => teams[id][row]), seconds,
    { estimated: (rank) => id === "overhead" || pools.members(pools.binOf(rank)) > 1 });
  const functions = openmp.serial_functions;
  return h("div", { class: "pair" },
    panel("teams", "OpenMP by rank", "Serial time is outside MPI and parallel regions, while the other threads idle.",
      table({
        id: "teams", rows: choice.ranks.filter((rank) => bins.has(pools.binOf(rank))), sort: "rank", page: 8, columns: [
          { id: "rank", title: "Rank", kind: "text", value: (rank) => rank, cell: String },
          column("parallel", "Parallel"), column("imbalance", "Imbalance"), column("overhead", "Overhead"), column("serial", "Serial"),
        ],
      }), poolingRemark(pools), ignoredFilter(choice, "thread", "function", "region")),
    panel("serial", "Serial functions", `What ran in the ${seconds(openmp.serial_seconds)} of serial time, summed over the ranks.`,
      functions.length === 0 ? remark("No sample fell in it.") : table({
        id: "serial", rows: functions, page: 8,
        columns: [texts("name", "Function", (row) => row.function, "name"), numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated: true })],
      }), ignoredFilter(choice, "rank", "thread", "function", "region")));
}
