// The tables of a comparison.
import { changeBar, legend } from "../../charts/bars.js";
import { perCallLines, sizeClassName } from "../../charts/size-charts.js";
import { h } from "../../core/dom.js";
import { numbers, table, texts } from "../../core/table.js";
import { badge, emptyState, figure, leftOutRemark, menu, panel, remark, toolbar } from "../../core/widgets.js";
import { bytes, digits, seconds, whole } from "../../model/format.js";
import { largest } from "../../model/numbers.js";

/**
 * B over A, with whether that is more than noise.
 * @param {diff.Pair | diff.Change} pair
 */
export function ratio(pair) {
  if (pair.ratio === null && !(pair.a === 0 && pair.b)) return figure(null, whole);
  const factor = (/** @type {number} */ x) => (x < 0.01 ? "<0.01" : x < 1 ? x.toFixed(2) : digits(x));
  const text = pair.ratio === null ? "new" : pair.ratio === 0 ? "gone" : `${factor(pair.ratio)}×`;
  const more = (pair.b ?? 0) > (pair.a ?? 0);
  if (!("significant" in pair)) return text;
  return pair.significant ? badge(`${more ? "▲" : "▼"} ${text}`, more ? "alert" : "relief") : [pair.suggestive && "? ", text];
}

export function significanceKey() {
  return remark("▲ and ▼ mark a significant difference. ? is beyond noise, but too small to matter to the run.");
}

/**
 * @template Row
 * @param {string} id
 * @param {string} title
 * @param {(row: Row) => diff.Pair | diff.Change} pairOf
 * @param {(value: number) => string} format
 * @returns {Column<Row>[]}
 */
export function pairColumns(id, title, pairOf, format) {
  return [numbers(`${id}-a`, `${title} A`, (row) => pairOf(row).a, format), numbers(`${id}-b`, "B", (row) => pairOf(row).b, format),
    { id: `${id}-ratio`, title: "B/A", value: (row) => pairOf(row).ratio, cell: (row) => ratio(pairOf(row)) }];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => diff.Pair} pairOf
 * @param {(row: Row) => boolean} significant
 * @returns {Column<Row>}
 */
export function changeColumn(rows, pairOf, significant) {
  const change = (/** @type {Row} */ row) => (pairOf(row).b ?? 0) - (pairOf(row).a ?? 0);
  const full = largest(rows, (row) => Math.abs(change(row))) || 1;
  return {
    id: "change", title: "Change in time", help: "Grey unless the difference is significant", kind: "bar",
    value: (row) => -Math.abs(change(row)), cell: (row) => changeBar(change(row) / full, false, significant(row)),
  };
}

/** @param {DiffData} data */
export function hotspotChanges({ comparison: { hotspots: rows }, counted, left_out: counts }) {
  if (rows.length === 0) return null;
  /** @typedef {diff.Hotspot} Row */
  const self = (/** @type {Row} */ row) => row.self_seconds;
  /** @type {(side: "a" | "b", title: string, exact: string[]) => Column<Row>} */
  const rate = (side, title, exact) =>
    numbers(`gflops-${side}`, title, (row) => row.gflops[side], digits, { estimated: (row) => !exact.includes(row.function) });
  /** @type {Column<Row>[]} */
  const columns = [texts("name", "Function", (row) => row.function, "name"), ...pairColumns("self", "Self time", self, seconds),
    numbers("noise", "Noise", (row) => self(row).noise, seconds, { estimated: true, help: "How large a change had to be" }),
    rate("a", "GFLOP/s A", counted[0]), rate("b", "B", counted[1]), changeColumn(rows, self, (row) => self(row).significant)];
  return panel("hotspots", "Hotspots", "Sampled self time outside MPI, summed over the ranks.",
    table({ id: "hotspots", rows, columns, page: 12 }), significanceKey(),
    rows.map(({ function: name, kernel }) => kernel?.changed && remark(`The kernel of ${name} went from (${kernel.a}) to (${kernel.b}).`)),
    leftOutRemark(counts, "hotspots"));
}

/**
 * @param {(diff.Function | diff.Size)[]} rows
 * @returns {Column<diff.Function | diff.Size>[]}
 */
function callColumns(rows) {
  /** @type {(id: KeyOf<diff.Size, diff.Pair>, title: string, format: (value: number) => string) => Column<diff.Function | diff.Size>[]} */
  const columns = (id, title, format) => pairColumns(id, title, (row) => row[id], format);
  return [
    ...columns("count", "Count", whole), { ...columns("bytes", "Bytes", bytes)[2], title: "Bytes B/A" },
    ...columns("seconds_per_call", "Per call", seconds), ...columns("seconds", "Time", seconds).slice(0, 2),
    changeColumn(rows, (row) => row.seconds, (row) => row.count.significant || row.seconds_per_call.significant),
  ];
}

/** @param {diff.Function[]} functions */
function sizeChanges(functions) {
  const sized = functions.filter((each) => each.sizes.length > 0);
  if (sized.length === 0) return null;
  const functionMenu = menu("of", "Calls of", sized.map(({ name }) => [name, name]));
  const rows = (sized.find(({ name }) => name === functionMenu.value)?.sizes ?? [])
    .map((size) => ({ ...size, size: size.min_bytes && Math.log2(size.min_bytes) + 1 }));
  const lines = /** @type {const} */ (["a", "b"]).map((side) => ({
    name: side.toUpperCase(), colour: side === "a" ? "neutral dashed" : "mpi",
    points: new Map(rows.filter((row) => row.seconds_per_call[side]).map((row) => [row.size, row.seconds_per_call[side] ?? 0])),
  })).filter((line) => line.points.size > 0);
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [{ id: "size", title: "Size", kind: "text", value: (row) => row.size, cell: (row) => sizeClassName(row.size) }, ...callColumns(rows)];
  return panel("sizes", "Time by message size", null, toolbar(functionMenu.element),
    lines.length > 0 && [legend(lines.map((line) => [line.colour, line.name])), perCallLines(lines)], table({ id: "sizes", rows, columns, page: 65 }));
}

/** @param {DiffData} data */
export function mpiChanges({ comparison: { functions: rows } }) {
  if (rows.length === 0) return panel("functions", "MPI functions", null, emptyState("Neither run made an MPI call besides init and finalize."));
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [texts("name", "Function", (row) => row.name, "name"), ...callColumns(rows)];
  return [
    panel("functions", "MPI functions", "Summed over ranks and threads.", table({ id: "functions", rows, columns, page: 12 }), significanceKey()),
    sizeChanges(rows),
  ];
}

/** @type {[KeyOf<diff.Usage, Maybe>, string, (value: number) => string][]} */
const USAGE = [
  ["threads", "Threads", whole], ["cpu_seconds", "CPU time", seconds], ["queued_seconds", "Queued", seconds], ["mpi_seconds", "In MPI", seconds],
  ["voluntary_switches", "Yields", whole], ["involuntary_switches", "Preempted", whole], ["migrations", "Migrations", whole],
  ["minor_faults", "Minor faults", whole], ["major_faults", "Major faults", whole],
];

const ROLES = new Map([["mpi", "calls MPI"], ["main", "main"], ["helper", "MPI's own"], ["other", "others"]]);

/** @param {DiffData} data */
export function threadChanges({ comparison, left_out: counts }) {
  const rows = comparison.threads;
  /** @type {(id: string, title: string, cell: (usage: diff.Usage) => Child) => Column<typeof rows[0]>} */
  const both = (id, title, cell) => (
    { id, title, cell: ({ a, b }) => [h("div", { class: "side-a" }, a ? cell(a) : "–"), h("div", {}, b ? cell(b) : "–")] }
  );
  return panel("threads", "Threads", "Matched by what they do. In each row, A is above B. Queued is the time spent waiting for a core.",
    rows.length === 0 ? emptyState("There are no threads to compare.") : table({
      id: "threads", rows, columns: [
        { id: "rank", title: "Rank", kind: "text", value: (row) => row.rank, cell: (row) => String(row.rank) },
        texts("role", "Role", (row) => ROLES.get(row.role) ?? row.role),
        { id: "side", title: "Run", cell: () => [h("div", { class: "side-a" }, "A"), h("div", {}, "B")] },
        both("main", "Main", (usage) => (usage.main ? "yes" : "no")), both("allowed", "Allowed CPUs", (usage) => usage.allowed_cpus ?? "n/a"),
        ...USAGE.map(([id, title, format]) => both(id, title, (usage) => figure(usage[id], format))),
      ],
    }), leftOutRemark(counts, "threads"));
}
