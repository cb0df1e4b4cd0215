// What set the length of the run.
import { bar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { numbers, table } from "../core/table.js";
import { link } from "../core/url.js";
import { functionLink, ignoredFilter, panel, remark } from "../core/widgets.js";
import { functionNames } from "../model/filter.js";
import { percent, seconds } from "../model/format.js";
import { sum } from "../model/numbers.js";

/** @param {Context} context */
export function criticalPath({ data, choice }) {
  const rows = data.report.critical_path ?? [];
  const all = sum(rows, (row) => row.seconds);
  const calls = new Map(data.sites.map((site) => [site.name, site.on_file ? "file" : "transfer"]));
  const estimated = (/** @type {report.PathShare} */ row) => Boolean(row.estimated);
  const colourOf = (/** @type {string} */ name) => calls.get(name) ?? (name.startsWith("[") ? "neutral" : "compute");
  const nameOf = (/** @type {report.PathShare} */ { function: name }) =>
    (functionNames(data).has(name) ? functionLink(name, { view: calls.has(name) ? "mpi" : "code" }) : h("span", { class: "symbol", title: name }, name));
  return all > 0 && panel("critical-path", "Critical path",
    "The chain of work and transfer, from rank to rank, that set the length of the run. Only time saved on it makes the run shorter.",
    table({
      id: "critical-path", rows, page: 6, columns: [
        { id: "name", title: "Function", kind: "name", cell: nameOf },
        numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated }),
        numbers("share", "Share", (row) => row.seconds / all, percent, { estimated }),
        { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.seconds / all, colourOf(row.function), estimated(row)) },
      ],
    }),
    data.trace && remark(link({ view: "ranks" }, "See it on the timeline →")), ignoredFilter(choice, "rank", "thread", "function", "region"));
}
