// Time by message size.
import { legend } from "../../charts/bars.js";
import { perCallLines, sizeClassName, timeBars } from "../../charts/size-charts.js";
import { h } from "../../core/dom.js";
import { numbers, table } from "../../core/table.js";
import { emptyState, menu, panel, poolingRemark, toolbar } from "../../core/widgets.js";
import { sumCalls } from "../../model/calls.js";
import { bytes, rate, seconds, whole } from "../../model/format.js";

/** @typedef {CallSum<number>} Row its key is a class of sizes */

/** @param {Context} context */
export function sizes({ data, choice, rest }) {
  const title = "Time by message size";
  const names = sumCalls(data, choice, (site, size) => (size < 0 ? null : data.sites[site].name)).rows.map((row) => row.key);
  if (names.length === 0) return panel("sizes", title, null, emptyState("No call here moves data.", "Barriers, waits and tests have no message size."));
  const functionMenu = menu("of", "Calls of", [["all", "all functions"], ...names.map((name) => /** @type {[string, string]} */ ([name, name]))]);
  const sumBySize = (/** @type {Choice} */ side) =>
    sumCalls(data, side, (site, size) => (size >= 0 && (functionMenu.value === "all" || data.sites[site].name === functionMenu.value) ? size : null));
  const { rows, pools } = sumBySize(choice);
  const { estimated } = pools;
  const perCall = (/** @type {Row} */ row) => (row.calls > 0 ? row.seconds / row.calls : null);
  /** @type {(name: string, colour: string, list: Row[], value: (row: Row) => Maybe) => import("../../charts/size-charts.js").Series} */
  const series = (name, colour, list, value) => ({ name, colour, points: new Map(list.filter(value).map((row) => [row.key, value(row) ?? 0])) });
  const lines = [series(rest ? "The chosen" : "Mean", "mpi", rows, perCall),
    rest ? series("The rest", "neutral dashed", sumBySize(rest).rows, perCall) : series("Fastest", "neutral dashed", rows, (row) => row.shortest)];
  const [timed] = lines;
  return panel("sizes", title, "In powers of two. A call's time includes its waiting, and a non-blocking receive has messages but no time.",
    toolbar(functionMenu.element),
    timed.points.size > 0 && h("div", { class: "pair" },
      h("div", {}, legend([["mpi", "Summed over ranks and threads", estimated]]), timeBars(series("Time", "mpi", rows, (row) => row.seconds), estimated)),
      h("div", {}, legend(lines.map((line) => [line.colour, line.name])), perCallLines(lines))),
    table({
      id: "sizes", rows, sort: "size", page: 65, columns: [
        { id: "size", title: "Size", kind: "text", value: (row) => row.key, cell: (row) => sizeClassName(row.key) },
        numbers("calls", "Calls", (row) => row.calls, whole, { estimated }),
        numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated }),
        numbers("each", "Per call", perCall, seconds, { estimated }),
        numbers("shortest", "Fastest", (row) => row.shortest, seconds, { estimated }),
        numbers("sent", "Sent", (row) => row.sent, bytes, { estimated }),
        numbers("received", "Received", (row) => row.received, bytes, { estimated }),
        numbers("arrivals", "Messages in", (row) => row.arrivals, whole, { estimated }),
        numbers("rate", "Rate", (row) => (row.moving > 0 ? row.moved / row.moving : null), rate,
          { estimated, help: "Bytes over time, in the calls that return only when their bytes have moved" }),
      ],
    }),
    poolingRemark(pools));
}
