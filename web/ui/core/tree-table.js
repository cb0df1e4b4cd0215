// A table whose rows open into further rows.
import { whole } from "../model/format.js";
import { h } from "./dom.js";
import { rowOf, sortedRows, table } from "./table.js";

/**
 * @template Row
 * @param {Table<Row>} spec
 * @param {(row: Row) => Row[]} childrenOf
 * @param {(row: Row) => boolean} startsOpen
 */
export function treeTable(spec, childrenOf, startsOpen) {
  const mostOpen = 60; // so that deep recursion does not fill the page
  const indent = (/** @type {number} */ depth) => ({ "margin-left": `min(${depth * 12}px, 60%)` });
  /** @type {(rows: Row[], depth: number, n: number) => HTMLElement[]} */
  const drawSome = (rows, depth, n) => {
    if (rows.length <= n + 1) return rows.flatMap((row) => draw(row, depth));
    const onclick = () => {
      const next = drawSome(rows.slice(n), depth, 4 * n);
      last.replaceWith(...next);
      next[0].querySelector("a")?.focus({ preventScroll: true });
    };
    const last = h("tr", { "data-depth": depth }, h("td", { colspan: spec.columns.length },
      h("button", { type: "button", class: "quiet", onclick, style: indent(depth + 2) }, `${whole(rows.length - n)} more`)));
    return [...drawSome(rows.slice(0, n), depth, n), last];
  };
  /** @type {(row: Row, depth: number) => HTMLElement[]} */
  const draw = (row, depth) => {
    const line = rowOf(spec, row);
    const children = childrenOf(row);
    const below = () => drawSome(sortedRows({ ...spec, rows: children }), depth + 1, 10);
    let open = children.length > 0 && depth < mostOpen && startsOpen(row);
    const toggle = () => {
      open = !open;
      button.setAttribute("aria-expanded", String(open));
      if (open) line.after(...below());
      else while (Number(line.nextElementSibling?.getAttribute("data-depth")) > depth) line.nextElementSibling?.remove();
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === (open ? "ArrowLeft" : "ArrowRight") && toggle();
    const button = h("button", {
      type: "button", class: "twist", disabled: children.length === 0, "aria-label": "Open or close", "aria-expanded": String(open),
      onclick: toggle, onkeydown, style: indent(depth),
    });
    line.dataset.depth = String(depth);
    line.cells[0].prepend(button);
    return open ? [line, ...below()] : [line];
  };
  return table({ page: 30, ...spec }, sortedRows(spec), (row) => draw(row, 0));
}
