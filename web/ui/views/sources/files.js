// What the ranks did with files.
import { bar } from "../../charts/bars.js";
import { h } from "../../core/dom.js";
import { numbers, table, texts } from "../../core/table.js";
import { link, param } from "../../core/url.js";
import { badge, figure, ignoredFilter, leftOutRemark, panel, remark, tile } from "../../core/widgets.js";
import { binary, bytes, count, seconds, whole } from "../../model/format.js";
import { largest } from "../../model/numbers.js";
import { fileChanges } from "../diff/states.js";

/** @typedef {page.Files["list"][0]} FileRow */

/** @param {report.FileUse} use */
const isEstimated = (use) => use.formatting_seconds > use.seconds / 20;

/**
 * @template {report.FileUse} Row
 * @returns {Column<Row>[]}
 */
function amountColumns() {
  const calls = (/** @type {Row} */ row) => row.reads + row.writes;
  return [
    numbers("read", "Read", (row) => row.bytes_read, bytes), numbers("written", "Written", (row) => row.bytes_written, bytes),
    numbers("calls", "Calls", calls, whole, { help: "Reads and writes" }),
    numbers("size", "Mean size", (row) => (calls(row) > 0 ? (row.bytes_read + row.bytes_written) / calls(row) : null), bytes),
    numbers("seconds", "Time", (row) => row.seconds, seconds, { estimated: isEstimated }),
  ];
}

/**
 * @template {report.FileUse} Row
 * @returns {Column<Row>[]}
 */
function timeColumns() {
  return [
    numbers("reading", "Reading", (row) => row.read_seconds, seconds), numbers("writing", "Writing", (row) => row.write_seconds, seconds),
    numbers("syncing", "Syncing", (row) => row.sync_seconds, seconds),
    numbers("opening", "Opening", (row) => row.open_seconds, seconds, { help: "With closing, and all else that neither moves data nor syncs" }),
    numbers("formatting", "Formatting", (row) => row.formatting_seconds, seconds,
      { estimated: (row) => row.formatting_seconds > 0, help: "Sampled time in fprintf and the like" }),
  ];
}

/** @param {FileRow} file */
function oneFile(file) {
  const sizeName = (/** @type {report.FileSize} */ { min_bytes: from, max_bytes: to }) =>
    (to === null ? `from ${binary(from)}` : to === 0 ? "0 B" : `${binary(from)} to under ${binary(to + 1)}`);
  const full = largest(file.sizes, (row) => row.seconds);
  return panel("file", file.path, "Click a file above to see it here.",
    file.by_rank.length > 0 && [h("h3", {}, "The ranks that spent most time on it"), table({
      id: "file-ranks", rows: file.by_rank, sort: "-seconds", page: 16,
      columns: [{ id: "rank", title: "Rank", kind: "text", value: (row) => row.rank, cell: (row) => String(row.rank) }, ...amountColumns(), ...timeColumns()],
    })],
    file.sizes.length === 0 ? remark("It was neither read nor written.") : [h("h3", {}, "Its calls by size"), table({
      id: "file-sizes", rows: file.sizes, columns: [
        { id: "name", title: "Size", kind: "name", cell: sizeName },
        numbers("reads", "Reads", (row) => row.reads, whole), numbers("writes", "Writes", (row) => row.writes, whole),
        numbers("seconds", "Time", (row) => row.seconds, seconds), { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.seconds / full, "io") },
      ],
    })]);
}

/** @param {Context} context */
function filesView({ data, choice }) {
  if (!data.files) return null;
  const { all, list } = data.files;
  const chosen = list.find((file) => file.path === param("file")) ?? list[0];
  /** @type {Column<FileRow>} */
  const name = {
    id: "name", title: "File", kind: "name", value: (row) => row.path,
    cell: (row) => [link({ file: row.path }, row.path.replace(/^.*\//, ""), { class: "symbol", title: row.path }), row.mpi_io && badge("MPI-IO")],
  };
  return [
    panel("files", "Files", "In the whole run, summed over ranks and threads. Pipes, sockets and MPI's own files are left out.",
      h("div", { class: "tiles" },
        tile("Time", figure(all.seconds, seconds, isEstimated(all)), `${count(all.opens, "open")}, ${count(all.syncs, "sync")}`),
        tile("Read", bytes(all.bytes_read), count(all.reads, "call")), tile("Written", bytes(all.bytes_written), count(all.writes, "call"))),
      table({
        id: "files", rows: list, sort: "-seconds", page: 10, mark: (row) => row === chosen && "is-chosen",
        columns: [name, texts("ranks", "Ranks", (row) => row.rank_list), ...amountColumns(), ...timeColumns()],
      }), leftOutRemark(data.left_out, "files"), ignoredFilter(choice, "rank", "thread", "function", "region")),
    oneFile(chosen),
  ];
}

/** @type {Source} */
export const filesSource = {
  id: "files",
  name: "Files",
  draw: filesView,
  drawChanges: fileChanges,
  findingLink: (data, { kind }) => data.files && ["slow-io", "small-io"].includes(kind) && link({ view: "files" }, "See the files →"),
};
