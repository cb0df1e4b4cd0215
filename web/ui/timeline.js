// The ranks over time.
import { isEstimate, partsLegend } from "./bars.js";
import { area, bottomAxis, box, chart, linear, picture } from "./chart.js";
import { svg } from "./dom.js";
import { seconds } from "./format.js";
import { entry, largest } from "./numbers.js";
import { poolsOf } from "./pools.js";
import { partsTip, stretches } from "./rank-chart.js";
import { listRanks, nameRanks } from "./rank-list.js";
import { PARTS, wallOf } from "./times.js";
import { showTip } from "./tooltip.js";
import { go } from "./url.js";
import { empty, panel, pooled, unfollowed } from "./widgets.js";

const MOST_LANES = 32;

/**
 * Returns the mean seconds of each lane's ranks in each step.
 * @param {Context} context
 * @param {import("./pools.js").Pools} pools
 * @param {number} steps
 */
function lanesOf({ data, choice }, pools, steps) {
  /** @type {Map<number, number[]>} */
  const bins = new Map();
  for (const rank of choice.ranks) entry(bins, pools.binOf(rank), () => []).push(rank);
  const culprits = new Set(data.report.culprits?.map((culprit) => culprit.rank));
  /** @type {Map<number, number>} */
  const laneOf = new Map();
  const lanes = stretches([...bins], MOST_LANES + data.apart.length, ([bin]) => bin < 0 && culprits.has(-1 - bin)).map((group, lane) => {
    group.forEach(([bin]) => laneOf.set(bin, lane));
    const ranks = group.flatMap(([, members]) => members).sort((a, b) => a - b);
    const cells = Array.from({ length: steps }, () => ({ compute: 0, waiting: 0, transfer: 0, mpi: 0 }));
    return { ranks, cells, culprit: ranks.length === 1 && culprits.has(ranks[0]) };
  });
  const rows = data.timeline;
  rows.bin.forEach((bin, row) => {
    const lane = lanes[laneOf.get(bin) ?? -1];
    if (!lane) return;
    const scale = (pools.weight(row) * data.bin_seconds) / 1000 / lane.ranks.length;
    for (const part of PARTS) lane.cells[rows.step[row]][part] += scale * rows[part][row];
  });
  return lanes;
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
  const height = Math.max(14, Math.min(40, Math.floor(260 / lanes.length)));
  const draw = (/** @type {number} */ width) => {
    const label = (/** @type {number[]} */ ranks) => (ranks.length === 1 ? `${ranks[0]}` : `${ranks[0]}–${ranks.at(-1)}`);
    const x = linear(steps * step, 48 + 7 * largest(lanes, (lane) => label(lane.ranks).length), width - 20);
    const edge = (/** @type {number} */ i) => Math.round(x.at(i * step));
    const outlines = PARTS.map((part, p) => lanes.map(({ cells }, lane) => cells.map((cell, i) => {
      // A step in which the ranks end is cut short, not left part empty.
      const all = wallOf(cell) || 1;
      const room = height - 2;
      const end = PARTS.slice(0, p + 1).reduce((sum, each) => sum + cell[each], 0);
      const length = (edge(i + 1) - edge(i)) * (all > 0.99 * step ? 1 : all / step);
      return box(edge(i), lane * height + room * (1 - end / all), length, (room * cell[part]) / all);
    }).join("")).join(""));
    const laneAt = (/** @type {number} */ py) => lanes[Math.floor(py / height)];
    const bottom = lanes.length * height;
    return picture(width, bottom + 44, "Each rank's compute, waiting and transfer over time.", {
      hover(px, py, event) {
        const i = Math.floor(((px - x.from) / (x.to - x.from)) * steps);
        const cell = laneAt(py)?.cells[i];
        if (cell) showTip(event, `${nameRanks(laneAt(py).ranks)}, ${seconds(i * step)} to ${seconds((i + 1) * step)}`, partsTip(data, cell));
      },
      click: (_, py) => laneAt(py) && go({ ranks: listRanks(laneAt(py).ranks) }),
    },
    PARTS.map((part, p) => area(outlines[p], part, pools.estimated || isEstimate(data, part))),
    svg("g", { class: "axis", "text-anchor": "end" },
      lanes.map(({ ranks, culprit }, lane) =>
        svg("text", { class: culprit && "culprit", x: x.from - 8, y: (lane + 0.5) * height + 3 }, culprit && "▲ ", label(ranks))),
      svg("text", { class: "title", "text-anchor": "middle", transform: `translate(12 ${Math.max(bottom / 2, 16)}) rotate(-90)` }, "Rank")),
    bottomAxis(x, bottom, "Time since MPI_Init", seconds));
  };
  const several = lanes.length < choice.ranks.length;
  return panel("timeline", "Timeline",
    `Each step of ${seconds(step)} is divided by how it was spent. ${several ? "A row is the mean of its ranks; click one to open it up." : ""}`,
    partsLegend(data, lanes.flatMap((lane) => lane.cells)), chart(draw), pooled(pools), unfollowed(choice, "thread", "function", "region"));
}
