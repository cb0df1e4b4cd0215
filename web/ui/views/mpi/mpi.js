// MPI's calls by function and by site, and the way to its other views.
import { changeBar, isEstimate, partsLegend, stackedBar } from "../../charts/bars.js";
import { h } from "../../core/dom.js";
import { numbers, table } from "../../core/table.js";
import { emptyState, figure, functionLink, panel, poolingRemark, remark, switcher, toolbar } from "../../core/widgets.js";
import { knowsWaiting, partsOf, sumCalls } from "../../model/calls.js";
import { bytes, percent, seconds, signedSeconds, whole } from "../../model/format.js";
import { largest, sum } from "../../model/numbers.js";
import { nameRanks } from "../../model/rank-list.js";
import { sourceLocation } from "../source-lines.js";
import { followSpan } from "../span.js";
import { communicators } from "./communicators.js";
import { sizes } from "./sizes.js";
import { traffic } from "./traffic.js";

/** @typedef {CallSum<number>} Row its key is a site */

/**
 * @param {Context} context
 * @param {Row[]} rows
 * @param {boolean} estimated
 * @returns {(Column<Row> | false)[]}
 */
function timeColumns({ data, choice }, rows, estimated) {
  const all = sum(rows, (row) => row.seconds) || 1;
  const known = knowsWaiting(choice);
  return [
    numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated: (row) => estimated || data.untimed.includes(data.sites[row.key].name) }),
    !data.report.unseen && numbers("share", "Share", (row) => row.seconds / all, percent, { estimated, help: "Of the time in this table" }),
    { id: "bar", title: "", kind: "bar", cell: (row) => stackedBar(data, partsOf(row, known), rows[0].seconds, estimated) },
    known && numbers("waiting", "Waiting", (row) => Math.min(row.waiting, row.seconds), seconds, { estimated: estimated || isEstimate(data, "waiting") }),
    numbers("calls", "Calls", (row) => row.calls, whole, { estimated }),
    numbers("each", "Per call", (row) => (row.calls > 0 ? row.seconds / row.calls : null), seconds, { estimated }),
  ];
}

/**
 * @param {Data} data
 * @param {boolean} estimated
 * @returns {Column<Row>[]}
 */
function byteColumns(data, estimated) {
  const bytesUnknown = data.report.notes.some((note) => note.kind === "unknown-mpi");
  const received = (/** @type {Row} */ row) => (row.unknown && row.received === 0 ? null : row.received);
  return [
    numbers("longest", "Longest", (row) => row.longest, seconds, { estimated }),
    numbers("sent", "Sent", (row) => (bytesUnknown && row.unknown ? null : row.sent), bytes, { estimated }),
    { id: "received", title: "Received", value: received, cell: (row) => [row.unknown && row.received > 0 && "≥ ", figure(received(row), bytes, estimated)] },
  ];
}

/**
 * A table of the calls that share a key, or of how the chosen ranks differ in them.
 * @param {Context} context
 * @param {string} id
 * @param {(site: number) => number} keyOf
 * @param {Column<{key: number}>[]} names
 */
function callTable(context, id, keyOf, names) {
  const { data, choice, rest } = context;
  const { rows, pools } = sumCalls(data, choice, keyOf);
  const { estimated } = pools;
  if (!rest) {
    const columns = [...names, ...timeColumns(context, rows, estimated), ...(id === "functions" && !context.inSpan ? byteColumns(data, estimated) : [])];
    return [partsLegend(data, rows.map((row) => partsOf(row, knowsWaiting(choice)))),
      table({ id, rows, columns, sort: "-seconds", page: 12 }), poolingRemark(pools)];
  }
  const [own, base] = [rows, sumCalls(data, rest, keyOf).rows].map((list) => new Map(list.map((row) => [row.key, row])));
  const pairs = [...new Set([...own.keys(), ...base.keys()])].map((key) => {
    const [after, before] = [(own.get(key)?.seconds ?? 0) / choice.ranks.length, (base.get(key)?.seconds ?? 0) / rest.ranks.length];
    const calls = [(base.get(key)?.calls ?? 0) / rest.ranks.length, (own.get(key)?.calls ?? 0) / choice.ranks.length];
    return { key, after, before, change: after - before, calls };
  });
  /** @typedef {typeof pairs[0]} Paired */
  const full = largest(pairs, (pair) => Math.abs(pair.change)) || 1;
  /** @type {Column<Paired>[]} */
  const columns = [
    ...names,
    numbers("base-calls", "Calls: the rest", (pair) => pair.calls[0], whole, { estimated }),
    numbers("own-calls", "chosen", (pair) => pair.calls[1], whole, { estimated }),
    numbers("base", "Time: the rest", (pair) => pair.before, seconds, { estimated }),
    numbers("own", "chosen", (pair) => pair.after, seconds, { estimated }),
    { ...numbers("change", "Difference", (pair) => pair.change, signedSeconds, { estimated }), value: (pair) => Math.abs(pair.change) },
    { id: "bar", title: "", kind: "bar", cell: (pair) => changeBar(pair.change / full, estimated) },
  ];
  return [table({ id, rows: pairs, columns, sort: "-change", page: 12 }), poolingRemark(pools)];
}

/** @param {breakdown.Site} site */
function siteName({ file, line, module, address }) {
  if (line > 0) return sourceLocation(file, line);
  if (!address) return figure(null, whole);
  return h("span", { class: "symbol", title: `${module} ${address}` }, `${module.slice(module.lastIndexOf("/") + 1)} ${address}`);
}

/** @param {Context} context */
function functionsAndSites(context) {
  const { data, choice, rest, inSpan } = context;
  const { sites } = data;
  if ([choice, rest].every((side) => !side || sumCalls(data, side, () => 0).rows.length === 0)) {
    return panel("functions", "MPI functions", null, sites.length === 0 && !inSpan
      ? emptyState(data.report.unseen ? "No MPI call was seen." : "The program made no MPI call besides init and finalize.", "Its time is under Code.")
      : emptyState("No MPI call passes the filter.",
        choice.function === null ? "Widen it." : "A function of the program keeps only the calls that it makes itself."));
  }
  const firstSite = new Map(sites.map((site, i) => [site.name, i]));
  const timed = data.untimed.length > 0 ? `. Not every ${data.untimed.join(" or ")} was timed, as in a hot loop of polls` : " and timed";
  const counted = "A call counts if it begins in the span, and a loop of polls counts under one function. Bytes are not known by time. ";
  const about = rest ? `The chosen ${nameRanks(choice.ranks)} and the rest, as a mean over the ranks of each.` : "Summed over ranks and threads.";
  /** @type {Column<{key: number}>} */
  const name = { id: "name", title: "Function", kind: "name", value: (row) => sites[row.key].name, cell: (row) => functionLink(sites[row.key].name) };
  /** @type {Column<{key: number}>} */
  const through = {
    id: "through", title: "Through", kind: "name", value: (row) => sites[row.key].through,
    cell: (row) => h("span", { class: "symbol", title: sites[row.key].through }, sites[row.key].through),
  };
  return [
    panel("functions", "MPI functions", [inSpan ? counted : `Every call is counted${timed}. `, about],
      callTable(context, "functions", (site) => firstSite.get(sites[site].name) ?? site, [name]),
      data.report.waiting && choice.thread !== null && remark("Waiting is not known by thread.")),
    panel("sites", "Call sites",
      ["Where in the program's own code the calls come from. ", sites.every((site) => site.line === 0) && "Compile with -g to get lines."],
      callTable(context, "sites", (site) => site, [{ ...name, kind: "text" }, {
        id: "caller", title: "Called from", kind: "name", value: (row) => sites[row.key].caller,
        cell: (row) => (sites[row.key].caller ? functionLink(sites[row.key].caller) : figure(null, whole)),
      }, { id: "place", title: "At", kind: "text", cell: (row) => siteName(sites[row.key]) }, ...(sites.some((site) => site.through) ? [through] : [])])),
  ];
}

/** @param {Context} context */
export function mpiView(context) {
  const tab = switcher("tab", "MPI views",
    [["calls", "Functions and sites"], ["sizes", "Message sizes"], ["communicators", "Communicators"], ["traffic", "Traffic"]]);
  const draw = new Map([["sizes", sizes], ["communicators", communicators], ["traffic", traffic]]).get(tab.value);
  return [toolbar(tab.element), draw ? draw(context) : followSpan(context, "MPI functions", functionsAndSites)];
}
