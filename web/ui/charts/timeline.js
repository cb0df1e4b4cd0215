// The ranks over time.
import { svg } from "../core/dom.js";
import { emptyState, figure, ignoredFilter, panel, poolingRemark, remark } from "../core/widgets.js";
import { seconds } from "../model/format.js";
import { getOrCreate, largest, sum } from "../model/numbers.js";
import { poolsOf } from "../model/pools.js";
import { listRanks, nameRanks } from "../model/rank-list.js";
import { PARTS, wallOf } from "../model/times.js";
import { partsLegend, swatch } from "./bars.js";
import { area, bottomAxis, chart, chartImage, linear, rectangle } from "./chart.js";
import { partsTip } from "./rank-chart.js";

const MOST_LANES = 32;

/**
 * Returns the mean seconds of each lane's ranks in each step.
 * @param {Context} context
 * @param {Pools} pools
 * @param {number} steps
 * @param {Strip} [strip]
 */
function lanesOf({ data, choice }, pools, steps, strip) {
  const culprits = new Set(data.report.culprits.map((culprit) => culprit.rank).filter((rank) => pools.binOf(rank) < 0));
  let { width } = pools;
  const lanesAt = () => sum(choice.ranks.keys(), (i) => Number(Math.floor(choice.ranks[i] / width) !== Math.floor(choice.ranks[i - 1] / width)));
  while (lanesAt() > MOST_LANES) width *= 2;
  /** @type {Map<number, {ranks: number[], cells: (Parts & {busy: number})[], culprit: boolean}>} */
  const lanes = new Map();
  const laneOf = new Map(choice.ranks.map((rank) => {
    const lane = getOrCreate(lanes, culprits.has(rank) ? -1 - rank : Math.floor(rank / width), () => (
      { ranks: [], cells: Array.from({ length: steps }, () => ({ compute: 0, waiting: 0, transfer: 0, mpi: 0, busy: 0 })), culprit: culprits.has(rank) }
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
    lane.cells[rows.step[row]].busy += scale * (strip?.busy[row] ?? 0);
  });
  return [...lanes.values()];
}

/**
 * @param {Context} context
 * @param {Strip} [strip]
 */
export function timeline(context, strip) {
  const { data, choice } = context;
  if (data.timeline.bin.length === 0) {
    return panel("timeline", "Timeline", null, emptyState("There is no timeline.", "It starts when MPI_Init returns, and no rank got that far."));
  }
  const step = data.bin_seconds;
  const steps = largest(data.timeline.step, (each) => each) + 1;
  const pools = poolsOf(data, choice, data.timeline);
  const lanes = lanesOf(context, pools, steps, strip);
  const barHeight = Math.max(12, Math.min(38, Math.floor(250 / lanes.length)));
  const stripHeight = strip ? Math.ceil(barHeight / 2.5) : 0;
  const height = barHeight + 2 + (strip ? stripHeight + 4 : 0);
  const draw = (/** @type {number} */ width) => {
    const label = (/** @type {number[]} */ ranks) => (ranks.length === 1 ? `${ranks[0]}` : `${ranks[0]}–${ranks.at(-1)}`);
    const x = linear(steps * step, 48 + 7 * largest(lanes, (lane) => label(lane.ranks).length), width - 20);
    const edge = (/** @type {number} */ i) => Math.round(x.at(i * step));
    const outlines = PARTS.map((part, p) => lanes.map(({ cells }, lane) => cells.map((cell, i) => {
      // A step in which the ranks end is cut short, not left part empty.
      const all = wallOf(cell) || 1;
      const end = PARTS.slice(0, p + 1).reduce((below, each) => below + cell[each], 0);
      const length = (edge(i + 1) - edge(i)) * (all > 0.99 * step ? 1 : all / step);
      return rectangle(edge(i), lane * height + barHeight * (1 - end / all), length, (barHeight * cell[part]) / all);
    }).join("")).join(""));
    const stripOutline = lanes.map(({ cells }, lane) =>
      cells.map((cell, i) => rectangle(edge(i), lane * height + barHeight + 1, edge(i + 1) - edge(i), (stripHeight * cell.busy) / step)).join("")).join("");
    const bottom = lanes.length * height;
    return chartImage(width, bottom + 44, "Each rank's compute, waiting and transfer over time.", {
      itemAt(px, py) {
        const lane = lanes[Math.floor(py / height)];
        const i = Math.floor(((px - x.from) / (x.to - x.from)) * steps);
        return lane && { ranks: lane.ranks, i, cell: lane.cells[i] }; // a lane's label has no cell
      },
      tip: ({ ranks, i, cell }) => cell && {
        title: `${nameRanks(ranks)}, ${seconds(i * step)} to ${seconds((i + 1) * step)}`,
        rows: [...partsTip(data, cell, pools.estimated), !!strip && [[swatch(strip.colour), strip.name], figure(cell.busy, seconds, pools.estimated)]],
      },
      click: ({ ranks }) => ({ ranks: listRanks(ranks) }),
    },
    PARTS.map((part, p) => area(outlines[p], part, pools.estimated)), strip && area(stripOutline, strip.colour, pools.estimated),
    svg("g", { class: "axis", "text-anchor": "end" },
      lanes.map(({ ranks, culprit }, lane) =>
        svg("text", { class: culprit && "culprit", x: x.from - 8, y: lane * height + barHeight / 2 + 4 }, culprit && "▲ ", label(ranks))),
      svg("text", { class: "title", "text-anchor": "middle", transform: `translate(12 ${Math.max(bottom / 2, 16)}) rotate(-90)` }, "Rank")),
    bottomAxis(x, bottom, "Time since MPI_Init", seconds));
  };
  const several = lanes.length < choice.ranks.length;
  return panel("timeline", "Timeline",
    `Each step of ${seconds(step)} is divided by how it was spent. ${several ? "A row is the mean of its ranks; click one to open it up." : ""}`,
    partsLegend(data, lanes.flatMap((lane) => lane.cells), strip && [strip.colour, `${strip.name}, below each rank`]), chart(draw), poolingRemark(pools),
    data.report.job.region && remark("The timeline is of the whole run, not of the region."),
    data.report.waiting?.estimated && remark("Waiting is estimated from a sample of the calls, which does not tell when it was. So MPI is not split here."),
    ignoredFilter(choice, "thread", "function", "region"));
}
