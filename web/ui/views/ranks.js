// How the ranks differ, in all and over time.
import { isEstimate, partsLegend, stackedBar } from "../charts/bars.js";
import { rankChart } from "../charts/rank-chart.js";
import { timeline } from "../charts/timeline/timeline.js";
import { h } from "../core/dom.js";
import { numbers, sortedRows, table } from "../core/table.js";
import { link, navigate, param } from "../core/url.js";
import { badge, figure, functionLink, ignoredFilter, panel, remark } from "../core/widgets.js";
import { chosenSites } from "../model/calls.js";
import { bytes, seconds, shorten } from "../model/format.js";
import { largest, sum } from "../model/numbers.js";
import { byRank, poolsOf } from "../model/pools.js";
import { isOffCPU, sampleFilter } from "../model/stacks.js";
import { meanParts, rankTimes } from "../model/times.js";
import { SOURCES } from "./sources.js";
import { followSpan, spanNote } from "./span.js";
import { threads, unfinishedCalls } from "./threads.js";

/**
 * The chosen function's time on each rank: timed if it is MPI's, and else sampled.
 * @param {Context} context
 * @param {string} name
 * @returns {Column<RankTime>}
 */
function functionColumn({ data, choice }, name) {
  const timed = data.sites.some((site) => site.name === name);
  const rows = timed ? data.calls : data.samples;
  // Whole bins are added up, and then shared among all their ranks.
  const everyone = { ...choice, has: new Uint8Array(choice.has.length).fill(1) };
  const sites = chosenSites(data, choice);
  const valueOf = timed ? (/** @type {number} */ row) => (sites[data.calls.site[row]] ? rows.seconds[row] : 0) : sampleFilter(data, everyone).secondsOf;
  const pools = poolsOf(data, everyone, rows);
  const shareOf = byRank(pools, rows.bin, valueOf);
  const offCPU = isOffCPU(data.tree.kinds[data.tree.names.indexOf(name)]);
  return numbers("function", `In ${shorten(name, 22)}`, (row) => (timed || data.report.sampling ? shareOf(row.rank) : null), seconds, {
    help: timed ? "The time in its calls" : "Sampled time, with what it calls",
    estimated: (row) => offCPU || pools.members(pools.binOf(row.rank)) > 1,
  });
}

/** @param {number} rank */
function actions(rank) {
  const hide = () => navigate({ ranks: [param("ranks"), `!${rank}`].filter(Boolean).join(",") });
  return h("span", { class: "actions" },
    link({ view: "code", ranks: String(rank), host: null, compare: "1" }, "compare", { title: `Compare rank ${rank} with the rest` }),
    h("button", { type: "button", class: "quiet", title: `Filter rank ${rank} out`, onclick: hide }, "hide"));
}

const CAUSES = new Map([
  ["off-cpu", "asleep or blocked"], ["io", "reading or writing files"], ["lock", "waiting for a lock or another thread"], ["no-core", "waiting for a core"],
]);

/** @type {[keyof report.ExtraTime, string | undefined][]} */
const EXTRA = [
  ["computing_seconds", "computing"], ["io_seconds", CAUSES.get("io")], ["lock_seconds", CAUSES.get("lock")],
  ["off_cpu_seconds", CAUSES.get("off-cpu")], ["no_core_seconds", CAUSES.get("no-core")], ["unknown_seconds", "not known"],
];

/**
 * Divides a culprit's extra time, if more than one part of it matters.
 * @param {report.Culprit} culprit
 */
function extraTime({ extra, estimated }) {
  const all = sum(EXTRA, ([id]) => extra[id]);
  const parts = EXTRA.filter(([id]) => extra[id] > 0.1 * all);
  const listed = parts.map(([id, words], i) => [i > 0 && ", ", figure(extra[id], seconds, estimated), ` was ${words}`]);
  return parts.length > 1 && [" Of its extra time, ", listed, "."];
}

/**
 * Says what a culprit did in its extra time, if that is known.
 * @param {report.Culprit} culprit
 */
function causeOf(culprit) {
  const { cause, function: name } = culprit;
  const source = SOURCES.find(({ id }) => id === cause);
  if (source) return source.culpritCause?.(culprit);
  const beforeName = cause === "no-core" ? ", and with extra work in " : ", with its extra time in ";
  if (CAUSES.has(cause)) return [`, while it was ${CAUSES.get(cause)}`, name && [beforeName, functionLink(name)]];
  return name && [", with its extra time in ", functionLink(name)];
}

/** @param {Data} data */
function culpritsRemark({ report: { culprits, waiting, job } }) {
  // The culprits are those of the whole job, and the waiting is that of the ranks in the report.
  if (!waiting && culprits.length === 0) return remark("Waiting is not known for this run, so no rank can be named as its cause.");
  if (culprits.length === 0) return job.ranks > 1 && remark("No rank makes the others wait enough to be named a culprit.");
  const most = 3;
  return h("div", { class: "culprits", id: "culprits" },
    culprits.slice(0, most).map((each) => h("p", {}, link({ ranks: String(each.rank), host: null }, `▲ Rank ${each.rank}`, { class: "culprit" }),
      " made the others wait for ", figure(each.waiting_caused_seconds, seconds, each.estimated), " in all", causeOf(each), ".",
      extraTime(each), each.still_awaited && " They were still waiting for it at the end.")),
    remark(culprits.length > most && `${culprits.length - most} more are marked below. `,
      "A culprit comes late, so it tends to spend the least time in MPI: the others wait there for it."));
}

/** @param {Context} context */
function timeByRank(context) {
  const { data, choice, rest, inSpan } = context;
  const times = rankTimes(data, choice);
  const culprits = new Set(data.report.culprits.map((culprit) => culprit.rank));
  const others = rest && meanParts(rankTimes(data, rest));
  const full = largest(rest ? [...times, ...rankTimes(data, rest)] : times, (time) => time.wall);
  const { traced } = choice;
  const estimated = isEstimate(data, "waiting");
  const hostOf = (/** @type {RankTime} */ row) => data.report.hosts[data.ranks.host[row.index]].name;
  /** @type {Table<RankTime>} */
  const rankTable = {
    id: "ranks", rows: times, sort: "rank", page: 16, mark: (row) => culprits.has(row.rank) && "is-culprit", columns: [
      {
        id: "rank", title: "Rank", kind: "text", value: (row) => row.rank,
        cell: (row) => [link({ ranks: String(row.rank) }, String(row.rank), { title: `Filter rank ${row.rank} in` }),
          culprits.has(row.rank) && badge("▲ culprit", "alert")],
      },
      data.report.hosts.length > 1 && { id: "host", title: "Host", kind: "text", value: hostOf, cell: (row) => link({ host: hostOf(row) }, hostOf(row)) },
      { id: "bar", title: `Time, from 0 to ${seconds(full)}`, kind: "name", cell: (row) => stackedBar(data, row, full) },
      choice.function !== null && functionColumn(context, choice.function),
      numbers("compute", "Compute", (row) => (row.timed ? row.compute : null), seconds, { help: "The time outside MPI" }),
      numbers("mpi", "In MPI", (row) => (row.timed ? row.wall - row.compute : null), seconds),
      traced && numbers("waiting", "Waiting", (row) => (row.traced ? row.waiting : null), seconds, { estimated }),
      traced && numbers("transfer", "Transfer", (row) => (row.traced ? row.transfer : null), seconds, { estimated }),
      times.some((time) => time.file > 0) && numbers("file", "MPI-IO", (row) => (row.traced ? row.file : null), seconds, { estimated }),
      traced && choice.region === null && !inSpan &&
        numbers("caused", "Caused", (row) => data.ranks.caused[row.index], seconds, { estimated, help: "The waiting of others that goes back to it" }),
      !inSpan && numbers("memory", "Memory", (row) => data.ranks.memory[row.index], bytes, { help: "The process's peak, over the whole run" }),
      data.ranks.rank.length > 1 && { id: "actions", title: "", kind: "text", cell: (row) => actions(row.rank) },
    ],
  };
  const rows = sortedRows(rankTable);
  return panel("balance", "Time by rank", "Click a column's title to sort by it.",
    inSpan ? culprits.size > 0 && remark("The culprits that are marked are those of the whole run.") : culpritsRemark(data), partsLegend(data, times),
    rows.length > 20 && rankChart(data, rows, culprits),
    others && h("div", { class: "big" }, h("small", {}, "The mean of the chosen"), stackedBar(data, meanParts(times), full),
      h("small", {}, "The mean of the rest"), stackedBar(data, others, full)),
    table(rankTable, rows), !inSpan && unfinishedCalls(data, choice), ignoredFilter(choice, "thread"));
}

/** @param {Context} context */
export function ranksView(context) {
  const strip = SOURCES.map((source) => source.timelineStrip?.(context.data)).find(Boolean);
  return [timeline(context, strip), spanNote(context, true), followSpan(context, "Time by rank", timeByRank), threads(context)];
}
