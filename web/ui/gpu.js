// GPU kernels and copies, for a report that has any.
import { bar } from "./bars.js";
import { bytes, rate, seconds, titled, whole } from "./format.js";
import { largest } from "./numbers.js";
import { numbers, table, texts } from "./table.js";
import { empty, panel, unfollowed } from "./widgets.js";

/** @param {Data} data */
export function hasGPU({ report: { gpu } }) {
  return Boolean(gpu?.kernels?.length || gpu?.copies?.length);
}

/** @param {Context} context */
export function gpuView({ data, choice }) {
  const kernels = data.report.gpu?.kernels ?? [];
  const copies = data.report.gpu?.copies ?? [];
  const full = largest([...kernels, ...copies], (row) => row.seconds);
  /** @type {(colour: string) => Column<{calls: number, seconds: Maybe}>[]} */
  const times = (colour) => [
    numbers("calls", "Calls", (row) => row.calls, whole), numbers("seconds", "Time", (row) => row.seconds, seconds),
    numbers("each", "Per call", (row) => (row.seconds === null || row.calls === 0 ? null : row.seconds / row.calls), seconds),
    { id: "bar", title: "", kind: "bar", cell: (row) => bar((row.seconds ?? 0) / full, colour) },
  ];
  /** @type {Column<typeof kernels[0]>[]} */
  const kernelColumns = [texts("name", "Kernel", (row) => row.name, "name"), ...times("compute")];
  /** @type {Column<typeof copies[0]>[]} */
  const copyColumns = [
    texts("direction", "Direction", (row) => titled(row.direction), "name"), numbers("bytes", "Bytes", (row) => row.bytes, bytes),
    numbers("rate", "Rate", (row) => (row.bytes !== null && row.seconds ? row.bytes / row.seconds : null), rate), ...times("transfer"),
  ];
  return [
    panel("gpu-kernels", "GPU kernels", "Summed over the ranks.",
      kernels.length > 0 ? table({ id: "gpu-kernels", rows: kernels, columns: kernelColumns, sort: "-seconds" }) : empty("No kernel was launched."),
      unfollowed(choice, "rank", "thread", "function", "region")),
    panel("gpu-copies", "GPU copies", "Summed over the ranks.",
      copies.length > 0 ? table({ id: "gpu-copies", rows: copies, columns: copyColumns, sort: "-seconds" }) : empty("Nothing was copied.")),
  ];
}
