// All ranks side by side, for a job with more than a table shows.
import { svg } from "../core/dom.js";
import { figure } from "../core/widgets.js";
import { seconds } from "../model/format.js";
import { largest } from "../model/numbers.js";
import { listRanks, nameRanks } from "../model/rank-list.js";
import { PARTS, meanParts, wallOf } from "../model/times.js";
import { PART_NAMES, isEstimate, swatch } from "./bars.js";
import { area, bands, bottomAxis, chart, chartImage, leftAxis, linear, rectangle } from "./chart.js";

/**
 * Cuts a list into groups of one length. An item that must not vanish in a mean gets a group of its own.
 * @template T
 * @param {T[]} list
 * @param {number} most groups, besides those
 * @param {(item: T) => boolean} alone
 */
function groups(list, most, alone) {
  const length = 2 ** Math.max(0, Math.ceil(Math.log2(list.length / most)));
  /** @type {T[][]} */
  const all = [];
  list.forEach((item, i) => {
    if (i % length === 0 || alone(item) || alone(list[i - 1])) all.push([]);
    all[all.length - 1].push(item);
  });
  return all;
}

/**
 * The lines of a tooltip for some times.
 * @param {Data} data
 * @param {Parts} parts
 * @param {boolean} [estimated] whether all of them are
 * @returns {Tip["rows"]}
 */
export function partsTip(data, parts, estimated = false) {
  return PARTS.map((part) => parts[part] > 0 && [[swatch(part), PART_NAMES[part]], figure(parts[part], seconds, estimated || isEstimate(data, part))]);
}

/**
 * @param {Data} data
 * @param {RankTime[]} times in the order of the table
 * @param {Set<number>} culprits
 */
export function rankChart(data, times, culprits) {
  const [top, bottom] = [18, 190];
  const unpooled = new Set(data.unpooled);
  return chart((width) => {
    const columns = groups(times, (width - 80) / 4, (time) => unpooled.has(time.rank))
      .map((group) => ({ ranks: group.map((time) => time.rank), parts: meanParts(group) }));
    const x = bands(columns.length, 70, width - 10, 56);
    const y = linear(largest(columns, (column) => wallOf(column.parts)), bottom, top);
    const outlines = PARTS.map((part, p) => columns.map(({ parts }, i) => {
      const end = PARTS.slice(0, p + 1).reduce((all, each) => all + parts[each], 0);
      return rectangle(x.at(i) - x.band / 2, y.at(end), x.band - (x.band > 6 ? 1 : 0), bottom - y.at(parts[part]));
    }).join(""));
    const title = `Rank, in the table's order${columns.length < times.length ? " (a column is the mean of several)" : ""}`;
    return chartImage(width, bottom + 44, "The time of every rank. The table below has the same figures.", {
      itemAt: (px) => columns[Math.floor((px - x.from) / x.band)],
      tip: ({ ranks, parts }) => ({ title: nameRanks(ranks), rows: partsTip(data, parts) }),
      click: ({ ranks }) => ({ ranks: listRanks(ranks) }),
    },
    leftAxis(y, x, "Time", seconds), PARTS.map((part, p) => area(outlines[p], part, isEstimate(data, part))),
    columns.map(({ ranks }, i) => ranks.some((rank) => culprits.has(rank)) && svg("path", { class: "area more", d: `M${x.at(i)} 14l-6 -10h12z` })),
    bottomAxis(x, bottom, title, (i) => String(columns[i].ranks[0])));
  });
}
