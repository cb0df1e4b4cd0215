// Communicators, their members and the calls on each.
import { isEstimate, partsLegend, stackedBar } from "../../charts/bars.js";
import { h } from "../../core/dom.js";
import { numbers, paged, table, texts } from "../../core/table.js";
import { link, param } from "../../core/url.js";
import { emptyState, functionLink, leftOutRemark, panel, poolingRemark, remark } from "../../core/widgets.js";
import { chosenSites, knowsWaiting, onFile, partsOf } from "../../model/calls.js";
import { count, seconds, whole } from "../../model/format.js";
import { getOrCreate, largest, sum } from "../../model/numbers.js";
import { poolsOf } from "../../model/pools.js";
import { listRanks } from "../../model/rank-list.js";

/**
 * Returns the world rank of each local rank, or -1 for one that was not recorded.
 * @param {MemberRun[]} runs
 */
function membersOf(runs) {
  return runs.flatMap(([first, step, n]) => Array.from({ length: n }, (_, i) => first + i * step));
}

/**
 * Writes the first few members, in the communicator's own order.
 * @param {MemberRun[]} runs
 */
function summaryOf(runs) {
  const most = 8;
  const items = runs.slice(0, most + 1).flatMap(([first, step, n]) => {
    const member = (/** @type {number} */ i) => (first < 0 ? "?" : String(first + i * step));
    return n <= 4 ? Array.from({ length: n }, (_, i) => member(i)) : [`${member(0)}, ${member(1)} … ${member(n - 1)}`];
  });
  return items.slice(0, most).join(", ") + (items.length > most ? " …" : "");
}

/**
 * @param {string} title
 * @param {MemberRun[]} runs
 * @param {Choice} choice
 */
function memberGrid(title, runs, choice) {
  const members = membersOf(runs);
  const grid = h("div", { class: "members" });
  const more = paged(grid, [...members.keys()], 128, (local) => h("span", { class: choice.narrowed && choice.has[members[local]] === 1 && "chosen" },
    h("small", {}, `${local} → `), members[local] < 0 ? "?" : String(members[local])));
  return members.length > 0 && [h("h3", {}, title, h("small", {}, "local rank → world rank")), grid, more];
}

/** @typedef {{calls: number, seconds: number, waiting: number, file: number}} Sum */

/** @param {Context} context */
export function communicators({ data, choice }) {
  const calls = data.comm_calls;
  const pools = poolsOf(data, choice, calls);
  const { estimated } = pools;
  const sites = chosenSites(data, choice);
  const all = data.communicators.map((each, index) => (
    { ...each, index, calls: 0, seconds: 0, waiting: 0, file: 0, functions: /** @type {Map<string, Sum>} */ (new Map()) }
  ));
  calls.comm.forEach((index, row) => {
    const weight = sites[calls.site[row]] && pools.weight(row);
    if (!weight) return;
    const total = getOrCreate(all[index].functions, data.sites[calls.site[row]].name, () => ({ calls: 0, seconds: 0, waiting: 0, file: 0 }));
    total.calls += weight * calls.calls[row];
    total.seconds += weight * calls.seconds[row];
    total.waiting += weight * calls.waiting[row];
    total.file += weight * onFile(data, calls, row);
  });
  for (const row of all) {
    // The waiting in MPI_Wait is known by communicator, but its calls and time belong to none.
    row.functions.forEach((total, name) => total.calls + total.seconds === 0 && row.functions.delete(name));
    row.calls = sum(row.functions.values(), (total) => total.calls);
    row.seconds = sum(row.functions.values(), (total) => total.seconds);
    row.waiting = sum(row.functions.values(), (total) => Math.min(total.waiting, total.seconds));
    row.file = sum(row.functions.values(), (total) => total.file);
  }
  const holdsChosen = (/** @type {MemberRun} */ [first, step, n]) => {
    for (let i = 0; i < n; i++) if (choice.has[first + i * step]) return true;
    return false;
  };
  const rows = all.filter((row) => [...row.local, ...row.remote].some(holdsChosen) && (choice.function === null || row.functions.size > 0));
  if (rows.length === 0) {
    return panel("communicators", "Communicators", null, all.length > 0 ? emptyState("No communicator passes the filter.", "Waits and tests belong to none.")
      : emptyState("No communicator was recorded.", "The program used none, or its MPI library is not one whose arguments can be read."));
  }
  const known = knowsWaiting(choice);
  /** @type {<Row extends Sum>(list: Row[]) => (Column<Row> | false)[]} */
  const timeColumns = (list) => {
    const full = largest(list, (row) => row.seconds);
    return [
      numbers("calls", "Calls", (row) => row.calls, whole, { estimated }), numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated }),
      known && numbers("waiting", "Waiting", (row) => Math.min(row.waiting, row.seconds), seconds, { estimated: estimated || isEstimate(data, "waiting") }),
      { id: "bar", title: "", kind: "bar", cell: (row) => stackedBar(data, partsOf(row, known), full, estimated) },
    ];
  };
  const shown = rows.find((row) => String(row.index) === param("comm")) ?? rows[0];
  const functions = [...shown.functions].map(([name, total]) => ({ name, ...total }));
  const sizeOf = (/** @type {page.Communicator} */ row) => sum([...row.local, ...row.remote], (run) => run[2]);
  const recorded = membersOf([...shown.local, ...shown.remote]).filter((rank) => rank >= 0);
  return [
    panel("communicators", "Communicators", "Those that hold a chosen rank. Click one to see its members and calls below.",
      partsLegend(data, rows.map((row) => partsOf(row, known))),
      table({
        id: "communicators", rows, sort: "-seconds", page: 10, mark: (row) => row === shown && "is-chosen", columns: [
          { id: "name", title: "Name", kind: "name", value: (row) => row.name, cell: (row) => link({ comm: String(row.index) }, row.name) },
          texts("origin", "Made by", (row) => row.origin), numbers("size", "Size", sizeOf, whole),
          texts("members", "World ranks, in its own order", (row) => [row.local, row.remote].map(summaryOf).filter(Boolean).join("  |  ")),
          ...timeColumns(rows),
        ],
      }),
      poolingRemark(pools), leftOutRemark(data.left_out, "communicators")),
    panel("communicator", shown.name, [count(sizeOf(shown), "member"), ". ", link({ ranks: listRanks(recorded), host: null }, "Filter by them")],
      memberGrid(shown.remote.length > 0 ? "First group" : "Members", shown.local, choice), memberGrid("Second group", shown.remote, choice),
      functions.length === 0 ? remark("The chosen ranks made no call on it.") : table({
        id: "comm-calls", rows: functions, sort: "-seconds", columns: [
          { id: "name", title: "Function", kind: "name", value: (row) => row.name, cell: (row) => functionLink(row.name) }, ...timeColumns(functions),
        ],
      })),
  ];
}
