// The page of a comparison.
import { h } from "../../core/dom.js";
import { table } from "../../core/table.js";
import { badge, code, emptyState, figure, panel, partialResult, remark, switcher, tile, toolbar } from "../../core/widgets.js";
import { count, percent, seconds, signedSeconds, titleCase } from "../../model/format.js";
import { withTotals } from "../../model/stacks.js";
import { STACK_TABS, drawStacks } from "../code.js";
import { EFFICIENCIES, THREADED } from "../overview.js";
import { startShell } from "../shell.js";
import { SOURCES } from "../sources.js";
import { hotspotChanges, mpiChanges, ratio, significanceKey, threadChanges } from "./tables.js";

/**
 * @param {string} letter
 * @param {diff.Side} side
 * @param {Maybe} wall
 */
function sideTile(letter, { result, status, ranks, runs }, wall) {
  return tile(`${letter}: ${result}`, figure(wall, seconds), [`${status}, ${count(ranks, "rank")}`, runs.length > 1 && `, median of ${runs.length} runs`]);
}

/** @param {diff.Comparison} c */
function figures(c) {
  /** @type {{name: string, help?: string, pair: diff.Pair, format: (value: number) => string}[]} */
  const rows = [
    { name: "Wall time", pair: c.wall_seconds, format: seconds }, { name: "MPI_Init", pair: c.init_seconds, format: seconds },
    { name: "MPI_Finalize", pair: c.finalize_seconds, format: seconds },
    ...EFFICIENCIES.map(([id, name, help]) => ({ name, help, pair: c.efficiency[id], format: percent })),
  ];
  const { threads } = c.efficiency;
  if (threads.a !== null || threads.b !== null) rows.push({ name: THREADED[1][1], help: THREADED[1][2], pair: threads, format: percent });
  return panel("figures", "The runs in figures", null, table({
    id: "figures", rows, columns: [
      { id: "name", title: "", kind: "name", cell: (row) => h("span", { title: row.help }, row.name) },
      { id: "a", title: "A", cell: (row) => figure(row.pair.a, row.format) }, { id: "b", title: "B", cell: (row) => figure(row.pair.b, row.format) },
      { id: "ratio", title: "B/A", cell: (row) => ratio(row.pair) },
    ],
  }), c.scaling && remark(`The speed-up is ${c.scaling.speedup.toFixed(2)}×. Scaling efficiency is ${percent(c.scaling.strong_efficiency)} for the same `,
    `work in all (strong), or ${percent(c.scaling.weak_efficiency)} for the same work on each rank (weak).`), significanceKey());
}

/** @param {diff.Setting[]} settings */
function setup(settings) {
  const differs = (/** @type {diff.Setting} */ each) => each.changed || (each.a === null) !== (each.b === null);
  const same = settings.filter((each) => !differs(each) && each.a !== null).map((each) => each.name);
  return panel("setup", "Set-up", null,
    settings.filter(differs).map(({ name, a, b }) => h("div", { class: "setting" }, h("h3", {}, titleCase(name)),
      h("p", {}, h("small", {}, "A "), code(a ?? "n/a")), h("p", {}, h("small", {}, "B "), code(b ?? "n/a")))),
    same.length > 0 && remark(`The same in both: ${same.join(", ")}.`));
}

/** @param {DiffData} data */
function summary({ comparison: c }) {
  const wall = c.wall_seconds;
  return [
    h("section", { class: "panel lead" }, h("p", { id: "conclusion" }, c.conclusion), h("div", { class: "tiles" },
      sideTile("A", c.a, wall.a), sideTile("B", c.b, wall.b),
      tile("B over A", ratio({ a: wall.a, b: wall.b, ratio: wall.ratio }), wall.significant ? "more than noise" : "not shown to be more than noise"),
      tile("Noise", figure(wall.noise, seconds, true), "how large a change had to be"),
      c.gate && tile("Gate", titleCase(c.gate.outcome), c.gate.message))),
    c.causes.length > 0 && panel("causes", "What differs", "The likeliest explanation comes first. Causes overlap, so their times do not add up.",
      c.causes.map((cause) => h("article", { class: "finding" },
        h("h3", {}, titleCase(cause.kind), cause.seconds !== null && h("small", {}, figure(cause.seconds, signedSeconds, true), " in B")),
        h("p", {}, cause.message)))),
    h("div", { class: "pair" }, figures(c), setup(c.setup)),
    c.notes.length > 0 && panel("limits", "What this comparison cannot show", null, h("ul", {}, c.notes.map((note) => h("li", {}, note.message)))),
  ];
}

/** @param {DiffData} data */
function codeChanges(data) {
  const { tree, self: [a, b], recorded } = data;
  const title = "Code in B against A";
  if (!a || !b) {
    return panel("code", title, null, emptyState(`${a ? "B was" : b ? "A was" : "The runs were"} not sampled.`, "Run both without ", code("--no-sample"), "."));
  }
  const tab = switcher("tab", "Form", STACK_TABS);
  const time = switcher("time", "Time", [["all", "All time"], ["outside", "Outside MPI"]]);
  const over = recorded[0] === recorded[1] ? null : switcher("over", "Ranks", [["sum", "Sum over ranks"], ["mean", "Mean of a rank"]]);
  const [base, own] = [a, b].map((self, side) => withTotals(tree, Float64Array.from(self, (s, frame) =>
    (time.value === "all" || tree.kinds[tree.function[frame]] !== "mpi" ? s / (over?.value === "mean" ? recorded[side] : 1) : 0))));
  return [
    panel("code", title, "Sampled CPU time. Colour shows every difference; the table of hotspots says which are more than noise.",
      toolbar(tab.element, time.element, over?.element),
      own.sum + base.sum > 0 ? drawStacks(tab.value, { tree, own, base, names: ["A", "B"], estimated: false, linked: false })
        : emptyState("Neither run has a sample here.", "Run for longer, or raise ", code("--sample-rate"), ".")),
    hotspotChanges(data),
  ];
}

/** @param {DiffData} data */
export function startDiff(data) {
  const { a, b, significant, region } = data.comparison;
  const notes = [a.problem && `A: ${a.problem}`, b.problem && `B: ${b.problem}`, region && `Only the region "${region}" is compared.`];
  startShell({
    subject: [h("h1", {}, `A: ${a.result}  ·  B: ${b.result}`), significant ? badge("significant difference", "alert") : badge("no significant difference")],
    version: data.version,
    views: [
      { id: "overview", name: "Overview", draw: summary },
      { id: "code", name: "Code", draw: codeChanges },
      { id: "mpi", name: "MPI", draw: mpiChanges },
      { id: "threads", name: "Threads", draw: threadChanges },
      ...SOURCES.flatMap(({ id, name, drawChanges }) => (drawChanges && id in data.comparison ? [{ id, name, draw: drawChanges }] : [])),
    ],
    draw: (view) => [partialResult(notes), view.draw(data)],
  });
}
