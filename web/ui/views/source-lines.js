// The hottest lines of source.
import { bar, changeBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { numbers, table } from "../core/table.js";
import { code, emptyState, functionLink, remark } from "../core/widgets.js";
import { percent, seconds, signedSeconds } from "../model/format.js";
import { largest } from "../model/numbers.js";
import { sampleFilter } from "../model/stacks.js";

/**
 * A file's own name and a line, with the whole path for the pointer.
 * @param {string} file
 * @param {number} line
 */
export function sourceLocation(file, line) {
  return h("span", { class: "symbol", title: `${file}:${line}` }, `${file.slice(file.lastIndexOf("/") + 1)}:${line}`);
}

/**
 * @param {Context} context
 * @param {Stacks} stacks
 */
export function sourceLines({ data, choice, rest }, { own, names, estimated }) {
  const add = (/** @type {Choice} */ side) => {
    const { secondsOf } = sampleFilter(data, side);
    const sums = new Float64Array(data.lines.length);
    data.samples.line.forEach((line, row) => {
      if (line >= 0) sums[line] += secondsOf(row) / (rest ? side.ranks.length : 1);
    });
    return sums;
  };
  const [after, before] = [add(choice), rest && add(rest)];
  const rows = data.lines.map((line, i) => ({ ...line, own: after[i], base: before?.[i] ?? 0 })).filter((row) => row.own + row.base > 0);
  if (rows.length === 0) {
    return emptyState("No source line is known for these samples.", "Lines come from debugging information. Compile with ", code("-g"),
      ", which does not slow the program, and run it again.");
  }
  /** @typedef {typeof rows[0]} Row */
  const change = (/** @type {Row} */ row) => row.own - row.base;
  const full = largest(rows, (row) => Math.abs(change(row))) || 1;
  /** @type {Column<Row>[]} */
  const figures = rest
    ? [numbers("base", `In ${names[0]}`, (row) => row.base, seconds, { estimated }),
      numbers("own", `In ${names[1]}`, (row) => row.own, seconds, { estimated }),
      { ...numbers("change", "Difference", change, signedSeconds, { estimated }), value: (row) => Math.abs(change(row)) },
      { id: "bar", title: "", kind: "bar", cell: (row) => changeBar(change(row) / full, estimated) }]
    : [numbers("own", "Self", (row) => row.own, seconds, { estimated }), numbers("share", "Share", (row) => row.own / own.sum, percent, { estimated }),
      { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.own / full, "compute", estimated) }];
  return [
    remark("Only Python, and code that was compiled with -g, has lines. A line of Python includes the native code that it calls. "
      + "An optimiser can move time to a neighbouring line."),
    table({
      id: "lines", rows, sort: rest ? "-change" : "-own", page: 30, columns: [
        { id: "line", title: "Line", kind: "text", value: (row) => `${row.file}:${row.line}`, cell: (row) => sourceLocation(row.file, row.line) },
        { id: "name", title: "Function", kind: "name", value: (row) => row.function, cell: (row) => functionLink(row.function) },
        ...figures,
      ],
    }),
  ];
}
