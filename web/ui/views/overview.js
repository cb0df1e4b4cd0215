// The answer first: the conclusion, the findings, where the time went, and the efficiencies.
import { PART_NAMES, bar, colourOf, isEstimate, partsLegend, stackedBar, swatch } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { numbers, table } from "../core/table.js";
import { link } from "../core/url.js";
import { badge, emptyState, figure, functionLink, ignoredFilter, panel, poolingRemark, remark, tile } from "../core/widgets.js";
import { knowsWaiting, partsOf, sumCalls } from "../model/calls.js";
import { count, percent, seconds, titleCase, whole } from "../model/format.js";
import { largest, sum } from "../model/numbers.js";
import { poolsOf } from "../model/pools.js";
import { listRanks, nameRanks } from "../model/rank-list.js";
import { functionTimes, isOffCPU, stacksOf } from "../model/stacks.js";
import { PARTS, efficiencyOf, meanParts, rankTimes, usefulTimeIsEstimated, wallOf } from "../model/times.js";
import { criticalPath } from "./critical-path.js";
import { positions } from "./positions.js";
import { fewSamples, noSamples, offCPULeftOut } from "./sample-remarks.js";
import { SOURCES } from "./sources.js";
import { followSpan } from "./span.js";
import { unfinishedCalls } from "./threads.js";

/** @type {Record<Part, string>} */
const MEANINGS = {
  compute: "Outside MPI: the program's own work, and any sleep or I/O.",
  waiting: "In MPI, before the rank that it needs has arrived.",
  transfer: "The rest of the time in MPI: moving data, and the library's own work.",
  file: "In MPI, reading and writing files.",
  mpi: "In MPI, on ranks whose waiting could not be told from transfer.",
};

/** @type {[NonNullable<KeyOf<report.Efficiency, number>>, string, string][]} */
export const EFFICIENCIES = [
  ["parallel", "Parallel efficiency",
    "The share of all ranks' time that was useful: outside MPI, and not waiting between polls. It is the product of the next two."],
  ["load_balance", "Load balance", "The mean rank's useful time over the busiest rank's. It is low when a few ranks do most of the work."],
  ["communication", "Communication efficiency", "The busiest rank's useful time over the run time. It is low when even that rank is held up in MPI."],
];

/** @type {[NonNullable<KeyOf<report.Efficiency, Maybe>>, string, string][]} The factors of communication efficiency, from a replay. */
const REPLAYED = [
  ["serialisation", "Serialisation", "What would be left of it on an ideal network. It is low when ranks wait for each other in turn."],
  ["transfer", "Transfer efficiency", "The run time on an ideal network over the real one. It is low when moving data takes long."],
];

/** @type {typeof REPLAYED} What OpenMP adds to the tree. */
export const THREADED = [
  ["hybrid", "Hybrid efficiency", "The share of all threads' time that was useful. It is the product of parallel and thread efficiency."],
  ["threads", "Thread efficiency", "The share of the threads' time outside MPI in which they work. Serial code, imbalance and OpenMP's overhead lower it."],
];

/** @param {Data} data */
function headline(data) {
  const { report: { job, conclusion, culprits, waiting, efficiency }, ranks } = data;
  const [first] = culprits;
  const inMPI = sum(ranks.mpi, (s) => s);
  const wall = inMPI + sum(ranks.compute, (s) => s);
  const span = job.region ? "in the region" : job.init_seconds === null ? "of the process" : "from MPI_Init to the end";
  return h("section", { class: "panel lead" }, h("p", { id: "conclusion" }, conclusion), h("div", { class: "tiles" },
    tile("Wall time", figure(job.wall_seconds, seconds), span),
    tile("Ranks", whole(job.ranks), `on ${count(job.nodes, "host")}`),
    tile("In MPI", figure(wall > 0 ? inMPI / wall : null, percent), "of all ranks' time"),
    tile("Parallel efficiency", figure(efficiency?.parallel, percent, usefulTimeIsEstimated(data, sum(ranks.polling, (s) => s), wall)), "100% is ideal"),
    first
      ? tile("Culprit", link({ view: "ranks" }, `▲ Rank ${first.rank}`, { class: "culprit" }),
        ["caused ", figure(first.waiting_caused_seconds, seconds, first.estimated), " of waiting"])
      : tile("Culprit", waiting ? "None" : figure(null, whole), waiting ? "no rank stands out as a cause" : "waiting is not known")));
}

/**
 * @param {Data} data
 * @param {report.Finding} finding
 */
function findingCard(data, finding) {
  const { kind, ranks, message, evidence, advice, saving_seconds: saving } = finding;
  const comparable = ranks.length > 0 && ranks.length < data.report.job.ranks && ranks.some((rank) => data.ranks.rank.includes(rank));
  return h("article", { class: "finding" },
    h("h3", {}, titleCase(kind), saving !== null && saving > 0 && h("small", {}, "could save ", figure(saving, seconds, true))),
    h("p", {}, message),
    evidence.length > 0 && h("ul", {}, evidence.map((line) => h("li", {}, line))),
    advice && h("p", { class: "advice" }, h("strong", {}, "What to do. "), advice),
    SOURCES.map((source) => source.findingLink?.(data, finding)).find(Boolean) ??
      (comparable && link({ view: "code", ranks: listRanks(ranks), host: null, compare: "1" }, `Compare ${nameRanks(ranks)} with the rest →`)));
}

/** @param {Context} context */
function timeSplit({ data, choice, rest, inSpan }) {
  const times = rankTimes(data, choice);
  const parts = meanParts(times);
  const wall = wallOf(parts);
  const others = rest && meanParts(rankTimes(data, rest));
  const full = Math.max(wall, others ? wallOf(others) : 0);
  const nothing = data.report.unseen
    ? emptyState("The time cannot be split.", "Some MPI calls were not seen.")
    : emptyState("These ranks have no time here.", "They never left MPI_Init, or never entered the chosen region.");
  const content = wall === 0
    ? nothing
    : [
      h("div", { class: "big" }, others && h("small", {}, `The chosen ${nameRanks(choice.ranks)}`), stackedBar(data, parts, full),
        others && [h("small", {}, "The rest"), stackedBar(data, others, full)]),
      PARTS.map((part) => (parts[part] > 0 || (others && others[part] > 0)) && h("div", { class: "term", "data-part": part },
        h("strong", {}, swatch(part, isEstimate(data, part)), PART_NAMES[part]),
        h("span", {}, figure(parts[part], seconds, isEstimate(data, part)), h("b", {}, figure(parts[part] / wall, percent, isEstimate(data, part)))),
        h("p", {}, MEANINGS[part],
          part === "compute" && !inSpan && SOURCES.map((source) => source.computeRemark?.({ data, choice, rest }, times)),
          others && [" On the other ranks: ", figure(others[part], seconds, isEstimate(data, part)), "."]))),
      !inSpan && unfinishedCalls(data, choice),
    ];
  return panel("split", "Where the time went", "The mean over the ranks.", content, ignoredFilter(choice, "thread", "function"));
}

/** @param {Context} context */
function efficiencies({ data, choice, inSpan }) {
  const ofAll = data.report.efficiency;
  const times = rankTimes(data, choice);
  const values = ofAll && (choice.narrowed || choice.region !== null || inSpan) ? efficiencyOf(data, times) : ofAll;
  // A span's figures are never scaled up.
  const usefulEstimated = !inSpan && usefulTimeIsEstimated(data, sum(times, (time) => time.compute - time.useful), sum(times, (time) => time.wall));
  /** @type {(term: typeof REPLAYED[0], replayed: boolean) => Child} */
  const meter = ([id, name, meaning], replayed) => {
    const value = values?.[id];
    const estimated = replayed ? Boolean(ofAll?.estimated) : usefulEstimated;
    return value != null && h("div", { class: replayed ? "term meter factor" : "term meter", "data-efficiency": id },
      h("strong", {}, name), h("span", {}, h("b", {}, figure(value, percent, estimated))), bar(value, "neutral", estimated), h("p", {}, meaning));
  };
  const content = values
    ? [meter(THREADED[0], false), EFFICIENCIES.map((term) => meter(term, false)), REPLAYED.map((term) => meter(term, true)), meter(THREADED[1], false),
      ofAll?.threads != null && values !== ofAll && remark("Thread and hybrid efficiency are known only for all ranks and the whole run."),
      ofAll?.transfer != null && values !== ofAll && remark("Serialisation and transfer efficiency are known only for all ranks and the whole run.")]
    : emptyState("There are no efficiencies.",
      data.report.unseen ? "Some MPI calls were not seen." : "They need ranks that computed between MPI_Init and MPI_Finalize.");
  return panel("efficiency", "Efficiency", "The POP metrics. Above 80% is usually good.", content, ignoredFilter(choice, "thread", "function"));
}

const TOP = 6;

/** @param {Context} context */
function topFunctions({ data, choice }) {
  const stacks = stacksOf({ data, choice, rest: null }, false);
  const rows = functionTimes(stacks).filter((row) => row.self > 0).sort((a, b) => b.self - a.self).slice(0, TOP);
  const approximate = (/** @type {{kind: string}} */ row) => stacks.estimated || isOffCPU(row.kind);
  return panel("top-code", "Outside MPI", "Sampled self time, summed over the ranks.", rows.length === 0 ? noSamples(data) : [
    table({
      id: "top-code", rows, columns: [
        { id: "name", title: "Function", kind: "name", cell: (row) => functionLink(row.name, { view: "code" }) },
        { id: "self", title: "Time", cell: (row) => figure(row.self, seconds, approximate(row)) },
        { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.self / rows[0].self, colourOf(row.kind), approximate(row)) },
      ],
    }),
    remark(link({ view: "code" }, "All functions and their callers →")),
    fewSamples(data), offCPULeftOut(data, choice), poolingRemark(poolsOf(data, choice, data.samples)),
  ]);
}

/** @param {Context} context */
function topCalls({ data, choice }) {
  const { rows, pools } = sumCalls(data, choice, (site) => data.sites[site].name);
  const parts = (/** @type {typeof rows[0]} */ row) => partsOf(row, knowsWaiting(choice));
  const none = data.report.unseen ? "No MPI call was seen here." : "There are no MPI calls here.";
  const about = data.report.unseen ? "Incomplete: only the calls that were seen, summed over the ranks." : "Timed calls, summed over the ranks.";
  return panel("top-mpi", "In MPI", about, rows.length === 0 ? emptyState(none) : [
    table({
      id: "top-mpi", rows: rows.slice(0, TOP), columns: [
        { id: "name", title: "Function", kind: "name", cell: (row) => functionLink(row.key, { view: "mpi" }) },
        { id: "seconds", title: "Time", cell: (row) => figure(row.seconds, seconds, pools.estimated) },
        { id: "bar", title: "", kind: "bar", cell: (row) => stackedBar(data, parts(row), rows[0].seconds, pools.estimated) },
      ],
    }),
    remark(link({ view: "mpi" }, "All calls and their sites →")), poolingRemark(pools),
  ]);
}

/** @param {Context} context */
function regions({ data, choice }) {
  const { spans, ranks } = data;
  const rows = data.regions.map((name) => ({ name, ranks: 0, wall: 0, compute: 0, waiting: 0, transfer: 0, file: 0, mpi: 0 }));
  spans.index.forEach((index, i) => {
    if (!choice.has[ranks.rank[index]]) return;
    const row = rows[spans.region[i]];
    row.ranks++;
    row.wall = Math.max(row.wall, spans.compute[i] + spans.mpi[i]);
    row.compute += spans.compute[i];
    row.waiting += spans.waiting[i];
    for (const part of /** @type {const} */ (["transfer", "file"])) row[ranks.waiting[index] === null ? "mpi" : part] += spans[part][i];
  });
  const full = largest(rows, wallOf);
  const { region } = data.report.job;
  const about = ["As MPI_Pcontrol marks them, with the regions nested in each.", region && ` Only their time within "${region}" counts.`];
  return spans.index.length > 0 && panel("regions", "Regions", about, partsLegend(data, rows),
    table({
      id: "regions", rows: rows.filter((row) => row.ranks > 0), sort: "-wall", page: 10, columns: [
        {
          id: "name", title: "Region", kind: "name", value: (row) => row.name,
          cell: (row) => [link({ region: row.name }, row.name, { class: "symbol" }), row.name === data.regions[choice.region ?? -1] && badge("chosen")],
        },
        numbers("ranks", "Ranks", (row) => row.ranks, whole),
        numbers("wall", "Wall time", (row) => row.wall, seconds, { help: "The largest over the ranks" }),
        numbers("compute", "Compute", (row) => row.compute, seconds, { help: "Summed over the ranks" }),
        numbers("mpi", "In MPI", (row) => wallOf(row) - row.compute, seconds, { help: "Summed over the ranks" }),
        { id: "bar", title: "", kind: "bar", cell: (row) => stackedBar(data, row, full) },
      ],
    }));
}

/** @param {Context} context */
export function overview(context) {
  const { data, choice } = context;
  const { findings } = data.report;
  const filtered = choice.narrowed || [choice.thread, choice.function, choice.region].some((part) => part !== null);
  return [
    headline(data),
    positions(context),
    panel("findings", "Findings", filtered && "These and the figures above are of the whole report. What follows passes the filter.",
      findings.length > 0 ? h("div", { class: "findings" }, findings.map((finding) => findingCard(data, finding)))
        : remark("There are none. The panels below show where the time went.")),
    h("div", { class: "pair" }, followSpan(context, "Where the time went", timeSplit), followSpan(context, "Efficiency", efficiencies)),
    h("div", { class: "pair" }, followSpan(context, "Outside MPI", topFunctions), followSpan(context, "In MPI", topCalls)),
    SOURCES.map((source) => source.overviewPanel?.(context)),
    criticalPath(context),
    regions(context),
  ];
}
