// Who sends how much to whom.
import { legend } from "../../charts/bars.js";
import { area, bands, bottomAxis, chart, chartImage, leftAxis, rectangle } from "../../charts/chart.js";
import { h, svg } from "../../core/dom.js";
import { numbers, table } from "../../core/table.js";
import { emptyState, figure, panel, poolingRemark, remark, switcher, toolbar } from "../../core/widgets.js";
import { chosenSites } from "../../model/calls.js";
import { bytes, whole } from "../../model/format.js";
import { getOrCreate, largest } from "../../model/numbers.js";
import { poolsOf } from "../../model/pools.js";

/** @typedef {{from: number, to: number, messages: number, bytes: number}} Flow */

const MOST_CELLS = 128;
const SHADES = 5;

/**
 * @param {Map<number, Flow>} flows
 * @param {number} key
 * @param {Flow} flow
 */
function addFlow(flows, key, flow) {
  const sum = getOrCreate(flows, key, () => ({ from: flow.from, to: flow.to, messages: 0, bytes: 0 }));
  sum.messages += flow.messages;
  sum.bytes += flow.bytes;
}

/**
 * An axis of cells that covers some bins. A cell is a power of two of ranks, and no less than a bin.
 * @param {number[]} ranks the first of each bin
 * @param {number} width of a bin
 * @param {number} size of the job
 */
function axisOf(ranks, width, size) {
  const [low, high] = [ranks.reduce((a, b) => Math.min(a, b)), largest(ranks, (rank) => rank)];
  const each = Math.max(width, 2 ** Math.ceil(Math.log2((high - low + 1) / MOST_CELLS)));
  const first = Math.floor(low / each);
  const start = (/** @type {number} */ cell) => (first + cell) * each;
  return {
    each, start, cells: Math.floor(high / each) - first + 1, cellOf: (/** @type {number} */ rank) => Math.floor(rank / each) - first,
    name: (/** @type {number} */ cell) => (each === 1 ? `${start(cell)}` : `${start(cell)}-${Math.min(start(cell + 1), size) - 1}`),
  };
}

/**
 * @param {Context} context
 * @param {Flow[]} flows from bin to bin
 * @param {Pools} pools
 * @param {"bytes" | "messages"} measure
 */
function heatMap({ data, choice }, flows, { width: binWidth, estimated }, measure) {
  const size = data.report.job.ranks;
  const rankOf = (/** @type {number} */ bin) => (bin < 0 ? -1 - bin : bin * binWidth);
  const rows = axisOf(choice.ranks, binWidth, size);
  const columns = axisOf(choice.narrowed ? flows.map((flow) => rankOf(flow.to)) : [0, size - 1], binWidth, size);
  /** @type {Map<number, Flow>} */
  const cells = new Map();
  for (const flow of flows) {
    const [from, to] = [rows.cellOf(rankOf(flow.from)), columns.cellOf(rankOf(flow.to))];
    addFlow(cells, from * columns.cells + to, { from, to, messages: flow.messages, bytes: flow.bytes });
  }
  // The shades are a factor apart, which is as small as covers the values, from 1.25 up to 10.
  const most = largest(cells.values(), (cell) => cell[measure]);
  const range = largest(cells.values(), (cell) => cell[measure] && most / cell[measure]);
  const factor = [1.25, 1.5, 2, 4].find((each) => each ** SHADES > range) ?? 10;
  const shadeOf = (/** @type {number} */ value) => (value > 0 ? Math.max(1, SHADES - Math.floor(Math.log(most / value) / Math.log(factor))) : 1);
  const format = measure === "bytes" ? bytes : whole;
  const shades = [...new Set([...cells.values()].map((cell) => shadeOf(cell[measure])))].sort();

  const draw = (/** @type {number} */ width) => {
    const left = 70;
    const side = Math.min(width - left - 12, 640);
    const x = bands(columns.cells, left, left + Math.min(side, 120 * columns.cells), 44);
    const y = bands(rows.cells, 6, 6 + Math.min(side, 120 * rows.cells, Math.max(x.band, 24) * rows.cells), 22);
    const gap = Math.min(x.band, y.band) > 9 ? 1 : 0;
    const outlines = Array.from({ length: SHADES + 1 }, () => "");
    for (const cell of cells.values()) {
      outlines[shadeOf(cell[measure])] += rectangle(x.from + cell.to * x.band, y.from + cell.from * y.band, x.band - gap, y.band - gap);
    }
    return chartImage(width, y.to + 44, "Messages from each rank to each other. The table has the same figures.", {
      itemAt: (px, py) =>
        (px >= x.from && px < x.to ? cells.get(Math.floor((py - y.from) / y.band) * columns.cells + Math.floor((px - x.from) / x.band)) : undefined),
      tip: (cell) => ({
        title: `From ${rows.name(cell.from)} to ${columns.name(cell.to)}`,
        rows: [["Bytes", figure(cell.bytes, bytes, estimated)], ["Messages", figure(cell.messages, whole, estimated)]],
      }),
      click: (cell) => ({ ranks: rows.name(cell.from) }),
    },
    svg("path", { class: "field-of-cells", d: rectangle(x.from, y.from, x.to - x.from, y.to - y.from) }),
    outlines.map((outline, shade) => area(outline, `transfer heat-${shade}`, estimated)),
    leftAxis(y, x, "Sender's rank", (cell) => String(rows.start(cell)), false),
    bottomAxis(x, y.to, "Receiver's rank", (cell) => String(columns.start(cell))));
  };
  const folded = data.report.notes.some((note) => note.kind === "folded-peers" || note.kind === "folded-calls");
  const scale = legend([["field-of-cells", folded ? "none, or not listed" : "none"],
    ...shades.map((shade) => /** @type {[string, string]} */ ([`transfer heat-${shade}`, `up to ${format(most / factor ** (SHADES - shade))}`]))]);
  return h("div", {}, scale, chart(draw),
    rows.each * columns.each > 1 && remark(`A cell adds up ${whole(rows.each)} × ${whole(columns.each)} ranks. Click one to see its senders.`));
}

/** @param {Context} context */
export function traffic(context) {
  const { data, choice } = context;
  const sent = data.traffic;
  const pools = poolsOf(data, choice, sent);
  const sites = chosenSites(data, choice);
  const size = data.report.job.ranks;
  /** @type {Map<number, Flow>} */
  const pairs = new Map();
  sent.bin.forEach((from, row) => {
    const weight = sites[sent.site[row]] && pools.weight(row);
    const to = sent.peer[row];
    if (weight) addFlow(pairs, from * 2 * (size + 1) + to, { from, to, messages: weight * sent.messages[row], bytes: weight * sent.bytes[row] });
  });
  if (pairs.size === 0) {
    return panel("traffic", "Traffic", null, sent.bin.length > 0
      ? emptyState("No point-to-point message passes the filter.", "A message counts for the rank and call that sent it.")
      : emptyState("No point-to-point message was recorded.", "Collectives have no single receiver. Their bytes are under Functions and Message sizes."));
  }
  const rows = [...pairs.values()];
  const { estimated, width } = pools;
  const measure = switcher("measure", "Measure", [["bytes", "Bytes"], ["messages", "Messages"]]);
  /** @type {(id: "from" | "to", title: string) => Column<Flow>} */
  const end = (id, title) => ({
    id, title, kind: "text", value: (row) => (row[id] < 0 ? -1 - row[id] : row[id] * width),
    cell: ({ [id]: bin }) => (bin < 0 ? `${-1 - bin}` : width === 1 ? `${bin}` : `${bin * width}–${Math.min((bin + 1) * width, size) - 1}`),
  });
  return panel("traffic", "Traffic", "The point-to-point messages that the chosen ranks sent.", toolbar(measure.element),
    h("div", { class: "pair wide-first" }, heatMap(context, rows, pools, measure.value === "bytes" ? "bytes" : "messages"), h("div", {}, table({
      id: "traffic", rows, sort: `-${measure.value}`, page: 16, columns: [
        end("from", "From"), end("to", "To"), numbers("messages", "Messages", (row) => row.messages, whole, { estimated }),
        numbers("bytes", "Bytes", (row) => row.bytes, bytes, { estimated }),
        numbers("mean", "Mean size", (row) => row.bytes / row.messages, bytes, { estimated }),
      ],
    }))), poolingRemark(pools));
}
