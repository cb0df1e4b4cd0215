// The tables of a comparison.
import { changeBar, legend } from "./bars.js";
import { h } from "./dom.js";
import { bytes, digits, seconds, whole } from "./format.js";
import { largest } from "./numbers.js";
import { className, perCallLines } from "./size-charts.js";
import { numbers, table, texts } from "./table.js";
import { badge, empty, figure, leftOut, menu, panel, remark, toolbar } from "./widgets.js";

/**
 * B over A, with whether that is more than noise.
 * @param {Pair | Change} pair
 */
export function ratio(pair) {
  if (pair.ratio === null && !(pair.a === 0 && pair.b)) return figure(null, whole);
  const factor = (/** @type {number} */ x) => (x < 0.01 ? "<0.01" : x < 1 ? x.toFixed(2) : digits(x));
  const text = pair.ratio === null ? "new" : pair.ratio === 0 ? "gone" : `${factor(pair.ratio)}×`;
  const more = (pair.b ?? 0) > (pair.a ?? 0);
  if (!("significant" in pair)) return text;
  return pair.significant ? badge(`${more ? "▲" : "▼"} ${text}`, more ? "alert" : "relief") : [pair.suggestive && "? ", text];
}

export function marks() {
  return remark("▲ and ▼ mark a significant difference. ? is beyond noise, but too small to matter to the run.");
}

/**
 * @template Row
 * @param {string} id
 * @param {string} title
 * @param {(row: Row) => Pair | Change} pairOf
 * @param {(value: number) => string} format
 * @returns {Column<Row>[]}
 */
function pairColumns(id, title, pairOf, format) {
  return [numbers(`${id}-a`, `${title} A`, (row) => pairOf(row).a, format), numbers(`${id}-b`, "B", (row) => pairOf(row).b, format),
    { id: `${id}-ratio`, title: "B/A", value: (row) => pairOf(row).ratio, cell: (row) => ratio(pairOf(row)) }];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => Pair} pairOf
 * @param {(row: Row) => boolean} significant
 * @returns {Column<Row>}
 */
function changeColumn(rows, pairOf, significant) {
  const change = (/** @type {Row} */ row) => (pairOf(row).b ?? 0) - (pairOf(row).a ?? 0);
  const full = largest(rows, (row) => Math.abs(change(row))) || 1;
  return {
    id: "change", title: "Change in time", help: "Grey unless the difference is significant", kind: "bar",
    value: (row) => -Math.abs(change(row)), cell: (row) => changeBar(change(row) / full, false, significant(row)),
  };
}

/** @param {DiffData} data */
export function hotspotChanges({ comparison: { hotspots: rows }, counted, left_out: counts }) {
  if (!rows || rows.length === 0) return null;
  /** @typedef {NonNullable<Comparison["hotspots"]>[0]} Row */
  const self = (/** @type {Row} */ row) => row.self_seconds;
  /** @type {(side: "a" | "b", title: string, exact: string[]) => Column<Row>} */
  const rate = (side, title, exact) => (
    { id: `gflops-${side}`, title, value: (row) => row.gflops[side], cell: (row) => figure(row.gflops[side], digits, !exact.includes(row.function)) }
  );
  /** @type {Column<Row>[]} */
  const columns = [texts("name", "Function", (row) => row.function, "name"), ...pairColumns("self", "Self time", self, seconds),
    numbers("noise", "Noise", (row) => self(row).noise, seconds, { estimated: true, help: "How large a change had to be" }),
    rate("a", "GFLOP/s A", counted[0]), rate("b", "B", counted[1]), changeColumn(rows, self, (row) => self(row).significant)];
  return panel("hotspots", "Hotspots", "Sampled self time outside MPI, summed over the ranks.", table({ id: "hotspots", rows, columns, page: 12 }), marks(),
    rows.map(({ function: name, kernel }) => kernel?.changed && remark(`The kernel of ${name} went from (${kernel.a}) to (${kernel.b}).`)),
    leftOut(counts, "hotspots"));
}

/**
 * @param {CallChanges[]} rows
 * @returns {Column<CallChanges>[]}
 */
function callColumns(rows) {
  /** @type {(id: keyof CallChanges, title: string, format: (value: number) => string) => Column<CallChanges>[]} */
  const columns = (id, title, format) => pairColumns(id, title, (row) => row[id], format);
  return [
    ...columns("count", "Count", whole), { ...columns("bytes", "Bytes", bytes)[2], title: "Bytes B/A" },
    ...columns("seconds_per_call", "Per call", seconds), ...columns("seconds", "Time", seconds).slice(0, 2),
    changeColumn(rows, (row) => row.seconds, (row) => row.count.significant || row.seconds_per_call.significant),
  ];
}

/** @param {NonNullable<Comparison["functions"]>} functions */
function sizeChanges(functions) {
  const sized = functions.filter((each) => each.sizes?.length);
  if (sized.length === 0) return null;
  const of = menu("of", "Calls of", sized.map(({ name }) => [name, name]));
  const rows = (sized.find(({ name }) => name === of.value)?.sizes ?? []).map((size) => ({ ...size, size: size.min_bytes && Math.log2(size.min_bytes) + 1 }));
  const lines = /** @type {const} */ (["a", "b"]).map((side) => ({
    name: side.toUpperCase(), colour: side === "a" ? "neutral dashed" : "mpi",
    points: new Map(rows.filter((row) => row.seconds_per_call[side]).map((row) => [row.size, row.seconds_per_call[side] ?? 0])),
  })).filter((line) => line.points.size > 0);
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [{ id: "size", title: "Size", kind: "text", value: (row) => row.size, cell: (row) => className(row.size) }, ...callColumns(rows)];
  return panel("sizes", "Time by message size", null, toolbar(of.element),
    lines.length > 0 && [legend(lines.map((line) => [line.colour, line.name])), perCallLines(lines)], table({ id: "sizes", rows, columns, page: 65 }));
}

/** @param {DiffData} data */
export function mpiChanges({ comparison: { functions: rows } }) {
  if (!rows || rows.length === 0) return panel("functions", "MPI functions", null, empty("Neither run made an MPI call besides init and finalize."));
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [texts("name", "Function", (row) => row.name, "name"), ...callColumns(rows)];
  return [
    panel("functions", "MPI functions", "Summed over ranks and threads.", table({ id: "functions", rows, columns, page: 12 }), marks()),
    sizeChanges(rows),
  ];
}

/** @param {DiffData} data */
export function gpuChanges({ comparison }) {
  const rows = comparison.gpu ?? [];
  /** @typedef {typeof rows[0]} Row */
  /** @type {(id: "calls" | "bytes" | "seconds", title: string, format: (value: number) => string) => Column<Row>[]} */
  const pairs = (id, title, format) => pairColumns(id, title, (row) => row[id], format);
  /** @type {Column<Row>[]} */
  const columns = [texts("name", "Kernel or copy", (row) => (row.kind === "copy" ? `copy ${row.name}` : row.name), "name"),
    ...pairs("calls", "Calls", whole).slice(0, 2), ...pairs("bytes", "Bytes", bytes).slice(0, 2), ...pairs("seconds", "Time", seconds),
    changeColumn(rows, (row) => row.seconds, (row) => row.seconds.significant)];
  return panel("gpu", "GPU kernels and copies", "The device's time, summed over the ranks.", table({ id: "gpu", rows, columns }), marks());
}

/** @type {[UsageFigure, string, (value: number) => string][]} */
const USAGE = [
  ["threads", "Threads", whole], ["cpu_seconds", "CPU time", seconds], ["queued_seconds", "Queued", seconds], ["mpi_seconds", "In MPI", seconds],
  ["voluntary_switches", "Yields", whole], ["involuntary_switches", "Preempted", whole], ["migrations", "Migrations", whole],
  ["minor_faults", "Minor faults", whole], ["major_faults", "Major faults", whole],
];

const ROLES = new Map([["mpi", "calls MPI"], ["main", "main"], ["helper", "MPI's own"], ["other", "others"]]);

/** @param {DiffData} data */
export function threadChanges({ comparison, left_out: counts }) {
  const rows = comparison.threads ?? [];
  /** @type {(id: string, title: string, cell: (usage: Usage) => Child) => Column<typeof rows[0]>} */
  const both = (id, title, cell) => (
    { id, title, cell: ({ a, b }) => [h("div", { class: "side-a" }, a ? cell(a) : "–"), h("div", {}, b ? cell(b) : "–")] }
  );
  return panel("threads", "Threads", "Matched by what they do. In each row, A is above B. Queued is the time spent waiting for a core.",
    rows.length === 0 ? empty("There are no threads to compare.") : table({
      id: "threads", rows, columns: [
        { id: "rank", title: "Rank", kind: "text", value: (row) => row.rank, cell: (row) => String(row.rank) },
        texts("role", "Role", (row) => ROLES.get(row.role) ?? row.role),
        { id: "side", title: "Run", cell: () => [h("div", { class: "side-a" }, "A"), h("div", {}, "B")] },
        both("main", "Main", (usage) => (usage.main ? "yes" : "no")), both("allowed", "Allowed CPUs", (usage) => usage.allowed_cpus ?? "n/a"),
        ...USAGE.map(([id, title, format]) => both(id, title, (usage) => figure(usage[id], format))),
      ],
    }), leftOut(counts, "threads"));
}
