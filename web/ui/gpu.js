// GPU kernels and copies, and which rank used which GPU.
import { bar, partsLegend, stackedBar } from "./bars.js";
import { bytes, percent, rate, seconds, titled, whole } from "./format.js";
import { entry, largest } from "./numbers.js";
import { poolsOf } from "./pools.js";
import { listRanks, nameRanks } from "./rank-list.js";
import { numbers, table, texts } from "./table.js";
import { timeline } from "./timeline.js";
import { rankTimes } from "./times.js";
import { link } from "./url.js";
import { badge, empty, figure, leftOut, panel, pooled, remark, unfollowed } from "./widgets.js";

/**
 * @param {Context} context
 * @param {GpuActivity} gpu
 */
function kernelsAndCopies({ data, choice }, { works, rows }) {
  const pools = poolsOf(data, choice, rows);
  const { estimated } = pools;
  const all = works.map((work) => ({ ...work, calls: 0, untimed: 0, seconds: 0, longest: 0, bytes: 0, pageable: 0 }));
  rows.work.forEach((work, row) => {
    const weight = pools.weight(row);
    for (const name of /** @type {const} */ (["calls", "untimed", "seconds", "bytes", "pageable"])) all[work][name] += weight * rows[name][row];
    if (weight > 0) all[work].longest = Math.max(all[work].longest, rows.longest[row]);
  });
  /** @typedef {typeof all[0]} Row */
  const [kernels, copies] = [false, true].map((copy) => all.filter((row) => row.copy === copy && row.calls > 0));
  const full = largest(all, (row) => row.seconds);
  const timed = (/** @type {Row} */ row) => row.calls > row.untimed;
  /** @type {(Column<Row> | false)[]} */
  const times = [
    numbers("calls", "Calls", (row) => row.calls, whole, { estimated }),
    all.some((row) => row.untimed > 0) && numbers("untimed", "Not timed", (row) => row.untimed, whole, { estimated }),
    numbers("each", "Per call", (row) => (timed(row) ? row.seconds / (row.calls - row.untimed) : null), seconds, { estimated }),
    numbers("longest", "Longest", (row) => (timed(row) ? row.longest : null), seconds, { estimated }),
    numbers("seconds", "Time", (row) => (timed(row) ? row.seconds : null), seconds, { estimated }),
    { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.seconds / full, "gpu", estimated) },
  ];
  /** @type {Column<Row>[]} */
  const moved = [
    texts("name", "Direction", (row) => titled(row.name), "name"), numbers("bytes", "Bytes", (row) => row.bytes, bytes, { estimated }),
    numbers("pageable", "Not pinned", (row) => row.pageable, bytes, { estimated, help: "Bytes whose host memory was pageable, which is slower" }),
    numbers("rate", "Rate", (row) => (row.untimed === 0 && row.seconds > 0 ? row.bytes / row.seconds : null), rate, { estimated }),
  ];
  const about = "The device's time, summed over the ranks.";
  return [
    panel("gpu-kernels", "GPU kernels", about, kernels.length === 0 ? empty("The chosen ranks launched no kernel.")
      : table({ id: "gpu-kernels", rows: kernels, sort: "-seconds", page: 10, columns: [texts("name", "Kernel", (row) => row.name, "name"), ...times] }),
    pooled(pools), leftOut(data.left_out, "GPU kernels"), unfollowed(choice, "thread", "function", "region")),
    panel("gpu-copies", "GPU copies", about, copies.length === 0 ? empty("The chosen ranks copied nothing.")
      : table({ id: "gpu-copies", rows: copies, sort: "-seconds", columns: [...moved, ...times] })),
  ];
}

/** @param {GpuDevice} device */
function deviceName({ name, index, pci_bus_id: bus }) {
  return `${name ?? "GPU"} (${bus ?? index})`;
}

/**
 * @param {Context} context
 * @param {GpuActivity} gpu
 */
function byRank({ data, choice }, { ranks, devices }) {
  /** @type {Map<number, string[]>} */
  const used = new Map();
  for (const device of devices) device.ranks.forEach((rank) => entry(used, rank, () => []).push(deviceName(device)));
  const rows = rankTimes(data, { ...choice, region: null }).filter(({ index }) => ranks.blocked[index] !== null).map((time) => {
    const blocked = ranks.blocked[time.index] ?? 0;
    return { ...time, blocked, rest: Math.max(time.compute - blocked, 0), inMPI: time.wall - time.compute };
  });
  if (rows.length === 0) return panel("gpu-ranks", "Time by rank", null, empty("None of the chosen ranks was seen to use a GPU."));
  const full = largest(rows, (row) => row.wall);
  const culprits = new Set(data.report.culprits?.map((culprit) => culprit.rank));
  return panel("gpu-ranks", "Time by rank", "The bar is the host's time. Kernels and copies run on the device, beside it.",
    partsLegend(data, rows, ["gpu", "Waiting for the GPU"]),
    table({
      id: "gpu-ranks", rows, sort: "rank", page: 12, mark: (row) => culprits.has(row.rank) && "is-culprit", columns: [
        {
          id: "rank", title: "Rank", kind: "text", value: (row) => row.rank,
          cell: (row) => [link({ ranks: String(row.rank) }, String(row.rank)), culprits.has(row.rank) && badge("▲ culprit", "alert")],
        },
        texts("host", "Host", (row) => data.report.hosts[data.ranks.host[row.index]].name),
        texts("device", "GPU", (row) => used.get(row.rank)?.join(", ") ?? "none"),
        {
          id: "bar", title: `Time, from 0 to ${seconds(full)}`, kind: "name",
          cell: (row) => stackedBar(data, row, full, false, row.compute - row.rest),
        },
        numbers("rest", "CPU", (row) => (row.timed ? row.rest : null), seconds), numbers("blocked", "For the GPU", (row) => row.blocked, seconds),
        numbers("mpi", "In MPI", (row) => (row.timed ? row.inMPI : null), seconds),
        numbers("kernels", "Kernels", (row) => ranks.kernels[row.index], seconds), numbers("copies", "Copies", (row) => ranks.copies[row.index], seconds),
      ],
    }));
}

/**
 * @param {Choice} choice
 * @param {GpuDevice[]} devices
 */
function deviceList(choice, devices) {
  const rows = devices.filter((device) => device.ranks.some((rank) => choice.has[rank]));
  return rows.length > 0 && panel("gpu-devices", "Devices", "Busy is the share of the wall time in which a device ran anything for any of its ranks.",
    table({
      id: "gpu-devices", rows, sort: "host", page: 10, columns: [
        texts("host", "Host", (row) => row.host), texts("name", "GPU", deviceName, "name"),
        { id: "ranks", title: "Used by", kind: "text", cell: (row) => link({ ranks: listRanks(row.ranks), host: null }, nameRanks(row.ranks)) },
        { id: "busy", title: "Busy", value: (row) => row.busy_share, cell: (row) => figure(row.busy_share, percent, row.estimated) },
        { id: "bar", title: "", kind: "bar", cell: (row) => bar(row.busy_share ?? 0, "gpu", row.estimated) },
      ],
    }), rows.some((row) => row.estimated && row.ranks.length > 1) && remark("For a shared device, it is the sum of its ranks' shares, which can overlap."));
}

/** @param {Context} context */
export function gpuView(context) {
  const { gpu } = context.data;
  return gpu && [kernelsAndCopies(context, gpu), byRank(context, gpu), timeline(context), deviceList(context.choice, gpu.devices)];
}
