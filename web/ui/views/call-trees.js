// The top-down and bottom-up tables.
import { bar, changeBar, colourOf } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { treeTable } from "../core/tree-table.js";
import { figure, functionLink, remark } from "../core/widgets.js";
import { percent, seconds, signedSeconds } from "../model/format.js";
import { getOrCreate, largest } from "../model/numbers.js";
import { functionTimes, isOffCPU, shapeOf } from "../model/stacks.js";

/** @typedef {{name: string, kind: string, self: number, total: Maybe, baseSelf: number, baseTotal: Maybe}} Times */

/**
 * @template {Times} Row
 * @param {Stacks} stacks
 * @param {"self" | "total"} main the time that the bar shows
 * @param {Row[]} rows
 * @returns {Column<Row>[]}
 */
function columnsOf({ own, base, names, estimated, linked }, main, rows) {
  const approximate = (/** @type {Row} */ row) => estimated || isOffCPU(row.kind);
  /** @type {(id: string, title: string, value: (row: Row) => Maybe, format?: (value: number) => string) => Column<Row>} */
  const column = (id, title, value, format = seconds) => (
    { id, title, value, cell: (row) => value(row) !== null && figure(value(row), format, approximate(row)) }
  );
  /** @type {Column<Row>} */
  const name = {
    id: "name", title: "Function", kind: "name", value: (row) => row.name,
    cell: (row) => (linked ? functionLink(row.name) : h("span", { class: "symbol", title: row.name }, row.name)),
  };
  const after = (/** @type {Row} */ row) => row[main] ?? 0;
  if (!base) {
    const times = [column("self", "Self", (row) => row.self), column("total", "Total", (row) => row.total)];
    return [name, ...(main === "self" ? times.reverse() : times), column("share", "Share", (row) => after(row) / own.sum, percent),
      { id: "bar", title: "", kind: "bar", cell: (row) => bar(after(row) / own.sum, colourOf(row.kind), approximate(row)) }];
  }
  const before = (/** @type {Row} */ row) => (main === "self" ? row.baseSelf : row.baseTotal ?? 0);
  const change = (/** @type {Row} */ row) => after(row) - before(row);
  const full = largest(rows, (row) => Math.abs(change(row))) || 1;
  return [name, column("base", `In ${names[0]}`, before), column("own", `In ${names[1]}`, after),
    { ...column("change", "Difference", change, signedSeconds), value: (row) => Math.abs(change(row)) },
    { id: "bar", title: "", kind: "bar", cell: (row) => changeBar(change(row) / full, approximate(row)) }];
}

/** @param {Stacks} stacks */
export function topDown(stacks) {
  const { tree, own, base } = stacks;
  const rowAt = (/** @type {number} */ frame) => ({
    frame, name: tree.names[tree.function[frame]], kind: tree.kinds[tree.function[frame]],
    self: own.self[frame], total: own.total[frame], baseSelf: base?.self[frame] ?? 0, baseTotal: base?.total[frame] ?? 0,
  });
  const callees = (/** @type {{frame: number}} */ row) => shapeOf(tree).callees[row.frame + 1].map(rowAt).filter((each) => each.total + each.baseTotal > 0);
  const columns = columnsOf(stacks, "total", base ? tree.caller.map((_, frame) => rowAt(frame)) : []);
  const large = (own.sum + (base?.sum ?? 0)) / 10;
  return [
    remark("Each function opens into those that it calls. Total time includes theirs, and self time does not."),
    treeTable({ id: "top-down", columns, rows: callees({ frame: -1 }), sort: base ? "-change" : "-total" }, callees,
      (row) => row.total + row.baseTotal > large),
  ];
}

/** @param {Stacks} stacks */
export function bottomUp(stacks) {
  const { tree, own, base } = stacks;
  /** A row's `paths` pair the frames whose self time it holds with the callers that it has reached from them. */
  /** @typedef {Times & {paths: [number, number][]}} Row */
  const hasTime = (/** @type {number} */ frame) => own.self[frame] + (base?.self[frame] ?? 0) > 0;
  /** @type {Row[]} */
  const rows = functionTimes(stacks).filter((time) => !base || time.self + time.baseSelf > 0)
    .map((time) => ({ ...time, paths: time.frames.filter(hasTime).map((frame) => [frame, frame]) }));
  const callers = (/** @type {Row} */ { paths }) => {
    /** @type {Map<number, Row>} */
    const found = new Map();
    for (const [origin, reached] of paths) {
      const caller = tree.caller[reached];
      if (caller < 0) continue;
      const index = tree.function[caller];
      const row = getOrCreate(found, index, () => (
        { name: tree.names[index], kind: tree.kinds[tree.function[origin]], self: 0, total: null, baseSelf: 0, baseTotal: null, paths: [] }
      ));
      row.self += own.self[origin];
      row.baseSelf += base?.self[origin] ?? 0;
      row.paths.push([origin, caller]);
    }
    return [...found.values()];
  };
  return [
    remark("Functions by self time, which leaves out what they call. Each opens into the callers through which that time came."),
    treeTable({ id: "bottom-up", columns: columnsOf(stacks, "self", rows), rows, sort: base ? "-change" : "-self" }, callers, () => false),
  ];
}
