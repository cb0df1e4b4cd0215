// Charts over the classes of message sizes. Class c holds the sizes of c bits.
import { svg } from "../core/dom.js";
import { binary, seconds } from "../model/format.js";
import { area, bands, bottomAxis, chart, chartImage, leftAxis, linear, logarithmic, rectangle } from "./chart.js";

/** @typedef {{name: string, colour: string, points: Map<number, number>}} Series seconds by class */

const [TOP, BOTTOM] = [12, 220];

/** @param {number} size a class */
function smallestSize(size) {
  return size === 0 ? 0 : 2 ** (size - 1);
}

/** @param {number} size a class */
export function sizeClassName(size) {
  return size <= 1 ? binary(smallestSize(size)) : `${binary(smallestSize(size))} to <${binary(2 ** size)}`;
}

/**
 * @param {string} title of the vertical axis
 * @param {Series[]} series each with at least one point
 * @param {(values: number[]) => Scale} scale
 * @param {(one: Series, at: (size: number) => number, y: Scale, band: number) => Child} draw
 */
function sizeChart(title, series, scale, draw) {
  const classes = series.flatMap((one) => [...one.points.keys()]);
  const first = Math.min(...classes);
  const y = scale(series.flatMap((one) => [...one.points.values()]));
  return chart((width) => {
    const x = bands(Math.max(...classes) - first + 1, 76, width - 12, 56);
    return chartImage(width, BOTTOM + 44, `${title} by message size. The table below has the same figures.`, {
      itemAt: (px) => classes.find((size) => size === first + Math.floor((px - x.from) / x.band)),
      tip: (size) => ({ title: sizeClassName(size), rows: series.map((one) => one.points.has(size) && [one.name, seconds(one.points.get(size) ?? 0)]) }),
    },
    leftAxis(y, x, title, seconds), series.map((one) => draw(one, (size) => x.at(size - first), y, x.band)),
    bottomAxis(x, BOTTOM, "Message size, from", (i) => binary(smallestSize(first + i))));
  });
}

/**
 * @param {Series} series
 * @param {boolean} estimated
 */
export function timeBars(series, estimated) {
  return sizeChart("Time in calls", [series], (values) => linear(Math.max(...values), BOTTOM, TOP), ({ points, colour }, at, y, band) => {
    const width = Math.min(band * 0.8, 48);
    return area([...points].map(([size, s]) => rectangle(at(size) - width / 2, y.at(s), width, BOTTOM - y.at(s))).join(""), colour, estimated);
  });
}

/** @param {Series[]} series of positive times */
export function perCallLines(series) {
  return sizeChart("Time per call (log scale)", series, (values) => logarithmic(values, BOTTOM, TOP), ({ points, colour }, at, y) => {
    const sorted = [...points].sort(([a], [b]) => a - b);
    return svg("g", { class: `series ${colour}` },
      svg("polyline", { points: sorted.map(([size, s]) => `${at(size)},${y.at(s)}`).join(" ") }),
      sorted.map(([size, s]) => svg("circle", { cx: at(size), cy: y.at(s), r: 3.5 })));
  });
}
