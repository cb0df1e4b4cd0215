// The ranks over time.
import { partsLegend, swatch } from "./bars.js";
import { area, bottomAxis, box, chart, linear, picture } from "./chart.js";
import { svg } from "./dom.js";
import { seconds } from "./format.js";
import { entry, largest, sum } from "./numbers.js";
import { poolsOf } from "./pools.js";
import { partsTip } from "./rank-chart.js";
import { listRanks, nameRanks } from "./rank-list.js";
import { PARTS, wallOf } from "./times.js";
import { showTip } from "./tooltip.js";
import { go } from "./url.js";
import { empty, figure, panel, pooled, remark, unfollowed } from "./widgets.js";

const MOST_LANES = 32;

/**
 * Returns the mean seconds of each lane's ranks in each step.
 * @param {Context} context
 * @param {import("./pools.js").Pools} pools
 * @param {number} steps
 */
function lanesOf({ data, choice }, pools, steps) {
  const culprits = new Set(data.report.culprits?.map((culprit) => culprit.rank).filter((rank) => pools.binOf(rank) < 0));
  let { width } = pools;
  const lanesAt = () => sum(choice.ranks.keys(), (i) => Number(Math.floor(choice.ranks[i] / width) !== Math.floor(choice.ranks[i - 1] / width)));
  while (lanesAt() > MOST_LANES) width *= 2;
  /** @type {Map<number, {ranks: number[], cells: (Parts & {gpu: number})[], culprit: boolean}>} */
  const lanes = new Map();
  const laneOf = new Map(choice.ranks.map((rank) => {
    const lane = entry(lanes, culprits.has(rank) ? -1 - rank : Math.floor(rank / width), () => (
      { ranks: [], cells: Array.from({ length: steps }, () => ({ compute: 0, waiting: 0, transfer: 0, mpi: 0, gpu: 0 })), culprit: culprits.has(rank) }
    ));
    lane.ranks.push(rank);
    return [pools.binOf(rank), lane];
  }));
  const rows = data.timeline;
  rows.bin.forEach((bin, row) => {
    const lane = laneOf.get(bin);
    if (!lane) return;
    const scale = (pools.weight(row) * data.bin_seconds) / 1000 / lane.ranks.length;
    for (const part of PARTS) lane.cells[rows.step[row]][part] += scale * rows[part][row];
    lane.cells[rows.step[row]].gpu += scale * rows.gpu[row];
  });
  return [...lanes.values()];
}

/** @param {Context} context */
export function timeline(context) {
  const { data, choice } = context;
  if (data.timeline.bin.length === 0) {
    return panel("timeline", "Timeline", null, empty("There is no timeline.", "It starts when MPI_Init returns, and no rank got that far."));
  }
  const step = data.bin_seconds;
  const steps = largest(data.timeline.step, (each) => each) + 1;
  const pools = poolsOf(data, choice, data.timeline);
  const lanes = lanesOf(context, pools, steps);
  const room = Math.max(12, Math.min(38, Math.floor(250 / lanes.length)));
  const strip = data.timeline.gpu.some(Boolean) ? Math.ceil(room / 2.5) : 0;
  const height = room + 2 + (strip && strip + 4);
  const draw = (/** @type {number} */ width) => {
    const label = (/** @type {number[]} */ ranks) => (ranks.length === 1 ? `${ranks[0]}` : `${ranks[0]}–${ranks.at(-1)}`);
    const x = linear(steps * step, 48 + 7 * largest(lanes, (lane) => label(lane.ranks).length), width - 20);
    const edge = (/** @type {number} */ i) => Math.round(x.at(i * step));
    const outlines = PARTS.map((part, p) => lanes.map(({ cells }, lane) => cells.map((cell, i) => {
      // A step in which the ranks end is cut short, not left part empty.
      const all = wallOf(cell) || 1;
      const end = PARTS.slice(0, p + 1).reduce((below, each) => below + cell[each], 0);
      const length = (edge(i + 1) - edge(i)) * (all > 0.99 * step ? 1 : all / step);
      return box(edge(i), lane * height + room * (1 - end / all), length, (room * cell[part]) / all);
    }).join("")).join(""));
    const busy = lanes.map(({ cells }, lane) =>
      cells.map(({ gpu }, i) => box(edge(i), lane * height + room + 1, edge(i + 1) - edge(i), (strip * gpu) / step)).join("")).join("");
    const laneAt = (/** @type {number} */ py) => lanes[Math.floor(py / height)];
    const bottom = lanes.length * height;
    return picture(width, bottom + 44, "Each rank's compute, waiting and transfer over time.", {
      hover(px, py, event) {
        const i = Math.floor(((px - x.from) / (x.to - x.from)) * steps);
        const cell = laneAt(py)?.cells[i];
        if (!cell) return;
        showTip(event, `${nameRanks(laneAt(py).ranks)}, ${seconds(i * step)} to ${seconds((i + 1) * step)}`,
          [...partsTip(data, cell, pools.estimated), strip > 0 && [[swatch("gpu"), "GPU busy"], figure(cell.gpu, seconds, pools.estimated)]]);
      },
      click: (_, py) => laneAt(py) && go({ ranks: listRanks(laneAt(py).ranks) }),
    },
    PARTS.map((part, p) => area(outlines[p], part, pools.estimated)), area(busy, "gpu", pools.estimated),
    svg("g", { class: "axis", "text-anchor": "end" },
      lanes.map(({ ranks, culprit }, lane) =>
        svg("text", { class: culprit && "culprit", x: x.from - 8, y: lane * height + room / 2 + 4 }, culprit && "▲ ", label(ranks))),
      svg("text", { class: "title", "text-anchor": "middle", transform: `translate(12 ${Math.max(bottom / 2, 16)}) rotate(-90)` }, "Rank")),
    bottomAxis(x, bottom, "Time since MPI_Init", seconds));
  };
  const several = lanes.length < choice.ranks.length;
  return panel("timeline", "Timeline",
    `Each step of ${seconds(step)} is divided by how it was spent. ${several ? "A row is the mean of its ranks; click one to open it up." : ""}`,
    partsLegend(data, lanes.flatMap((lane) => lane.cells), strip > 0 && ["gpu", "GPU busy, below each rank"]), chart(draw), pooled(pools),
    data.report.job.region && remark("The timeline is of the whole run, not of the region."),
    data.report.waiting?.estimated && remark("Waiting is estimated from a sample of the calls, which does not tell when it was. So MPI is not split here."),
    unfollowed(choice, "thread", "function", "region"));
}
