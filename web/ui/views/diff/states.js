// A comparison's tables of states, parallel regions, waiting and files.
import { numbers, table, texts } from "../../core/table.js";
import { figure, leftOutRemark, panel, remark } from "../../core/widgets.js";
import { bytes, seconds, titleCase, whole } from "../../model/format.js";
import { changeColumn, pairColumns } from "./tables.js";

/**
 * The columns of a time that was not tested against noise.
 * @template {{seconds: diff.Pair}} Row
 * @param {Row[]} rows
 * @param {(row: Row) => boolean} estimated
 * @returns {Column<Row>[]}
 */
function timeColumns(rows, estimated = () => false) {
  const time = (/** @type {Row} */ row) => row.seconds;
  return [
    numbers("seconds-a", "Time A", (row) => row.seconds.a, seconds, { estimated }), numbers("seconds-b", "B", (row) => row.seconds.b, seconds, { estimated }),
    pairColumns("seconds", "Time", time, seconds)[2], { ...changeColumn(rows, time, () => false), help: "The overview says which changes are more than noise" },
  ];
}

/** @param {DiffData} data */
export function stateChanges({ comparison: { states }, left_out: counts }) {
  if (!states) return null;
  const { regions, waits, serial_seconds: serial } = states;
  const times = states.time.filter((row) => row.seconds.a || row.seconds.b);
  return [
    panel("states", "Time by state", "Summed over the threads' whole lives.", table({
      id: "states", rows: times, columns: [texts("name", "State", (row) => titleCase(row.label)), ...timeColumns(times, (row) => row.estimated)],
    })),
    regions.length > 0 && panel("parallel-regions", "Parallel regions", "Wall time, summed over the ranks.", table({
      id: "parallel-regions", rows: regions, page: 10, columns: [
        texts("name", "Region", (row) => row.place, "name"),
        ...pairColumns("imbalance", "Imbalance", (/** @type {diff.ParallelRegion} */ row) => row.imbalance_seconds, seconds), ...timeColumns(regions),
      ],
    }), remark("Serial time: ", figure(serial.a, seconds), " in A, ", figure(serial.b, seconds), " in B."), leftOutRemark(counts, "parallel regions")),
    waits.length > 0 && panel("waits", "Waiting by function", "On files, in locks and asleep.", table({
      id: "waits", rows: waits, page: 10,
      columns: [texts("name", "Call", (row) => (row.caller ? `${row.name} in ${row.caller}` : row.name), "name"), ...timeColumns(waits, () => true)],
    }), leftOutRemark(counts, "call paths")),
  ];
}

/** @param {DiffData} data */
export function fileChanges({ comparison: { files: rows = [] }, left_out: counts }) {
  return panel("files", "Files", "In the whole run, summed over ranks and threads.", table({
    id: "files", rows, page: 12, columns: [
      texts("name", "File", (row) => row.path, "name"), ...pairColumns("calls", "Calls", (/** @type {diff.File} */ row) => row.calls, whole).slice(0, 2),
      ...pairColumns("bytes", "Bytes", (/** @type {diff.File} */ row) => row.bytes, bytes).slice(0, 2), ...timeColumns(rows),
    ],
  }), leftOutRemark(counts, "files"));
}
