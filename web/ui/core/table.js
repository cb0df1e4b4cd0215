// Sortable tables, which show their rows a page at a time.
import { whole } from "../model/format.js";
import { append, fill, h } from "./dom.js";
import { link, param } from "./url.js";
import { figure } from "./widgets.js";

/**
 * A column of figures.
 * @template Row
 * @param {string} id
 * @param {string} title
 * @param {(row: Row) => Maybe} value
 * @param {(value: number) => string} format
 * @param {{estimated?: boolean | ((row: Row) => boolean), help?: string}} more
 * @returns {Column<Row>}
 */
export function numbers(id, title, value, format, { estimated, help } = {}) {
  return { id, title, help, value, cell: (row) => figure(value(row), format, typeof estimated === "function" ? estimated(row) : estimated) };
}

/**
 * A column of words.
 * @template Row
 * @param {string} id
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {"text" | "name"} kind
 * @returns {Column<Row>}
 */
export function texts(id, title, value, kind = "text") {
  return { id, title, kind, value, cell: (row) => h("span", { class: kind === "name" && "symbol", title: value(row) }, value(row)) };
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @param {Table<Row>} spec
 */
function sortOf({ id, columns, sort = "" }) {
  for (const text of [param(`sort-${id}`) ?? "", sort]) {
    const column = columns.find((each) => each && each.id === text.replace(/^-/, ""));
    if (column && column.value) return { id: column.id, value: column.value, down: text.startsWith("-") };
  }
  return null;
}

/**
 * Returns a table's rows in the order that it shows. What was not measured comes last.
 * @template Row
 * @param {Table<Row>} spec
 */
export function sortedRows(spec) {
  const sort = sortOf(spec);
  if (!sort) return spec.rows;
  const values = spec.rows.map(sort.value);
  return spec.rows.map((_, i) => i).sort((i, j) => {
    const a = values[i];
    const b = values[j];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (sort.down ? -1 : 1) * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b)));
  }).map((i) => spec.rows[i]);
}

/**
 * @template Row
 * @param {Table<Row>} spec
 */
function headOf(spec) {
  const sort = sortOf(spec);
  return h("thead", {}, h("tr", {}, spec.columns.map((column) => {
    if (!column) return null;
    const current = sort?.id === column.id;
    const down = current ? !sort.down : !column.kind && column.id !== "rank";
    const order = current && (sort.down ? "descending" : "ascending");
    const title = column.value ? link({ [`sort-${spec.id}`]: (down ? "-" : "") + column.id }, column.title, { "data-key": spec.id + column.id }) : column.title;
    return h("th", { scope: "col", class: `is-${column.kind ?? "number"}`, title: column.help, "aria-sort": order }, title);
  })));
}

/**
 * @template Row
 * @param {Table<Row>} spec
 * @param {Row} row
 */
export function rowOf({ columns, mark }, row) {
  return h("tr", { class: mark?.(row) },
    columns.map((column) => column && h("td", { class: `is-${column.kind ?? "number"}`, "data-column": column.id }, column.cell(row))));
}

/**
 * Adds items to a parent a page at a time, and returns the control that asks for more.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {number} page
 * @param {(item: Item) => Child} draw
 */
export function paged(parent, items, page, draw) {
  let shown = 0;
  const position = h("span");
  const showMore = () => {
    const next = Math.min(items.length, shown + (shown > 0 ? 4 * page : items.length <= page * 1.25 ? items.length : page));
    append(parent, items.slice(shown, next).map(draw));
    shown = next;
    fill(position, `${whole(shown)} of ${whole(items.length)}`);
    if (shown === items.length && control.contains(document.activeElement)) {
      parent.lastElementChild?.setAttribute("tabindex", "-1"); // the button goes, and the keyboard carries on from here
      /** @type {HTMLElement} */ (parent.lastElementChild).focus({ preventScroll: true });
    }
    control.hidden = shown === items.length;
  };
  const control = h("p", { class: "pager" }, position, h("button", { type: "button", onclick: showMore }, "Show more"));
  showMore();
  return control;
}

/**
 * @template Row
 * @param {Table<Row>} spec
 * @param {(row: Row) => Child} draw
 */
export function table(spec, rows = sortedRows(spec), draw = (row) => rowOf(spec, row)) {
  const body = h("tbody");
  const more = paged(body, rows, spec.page ?? 20, draw);
  return [h("div", { class: "scroller" }, h("table", { "data-table": spec.id }, headOf(spec), body)), more];
}
