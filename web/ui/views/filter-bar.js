// The controls of the filter that all views share.
import { fill, h } from "../core/dom.js";
import { FILTER, navigate, param } from "../core/url.js";
import { functionNames } from "../model/filter.js";
import { count, threadName, whole } from "../model/format.js";

export function clearFilter() {
  navigate(Object.fromEntries(FILTER.map((name) => [name, null])));
}

/**
 * Returns the bar, and a function that brings it up to date.
 * @param {Data} data
 */
export function filterBar(data) {
  /** @type {Map<string, HTMLInputElement | HTMLSelectElement>} */
  const controls = new Map();
  /** @type {(name: string, label: string, control: HTMLInputElement | HTMLSelectElement, resolve?: (text: string) => string) => Child} */
  const field = (name, label, control, resolve = (text) => text) => {
    control.id = `filter-${name}`;
    control.addEventListener("change", () => navigate({ [name]: resolve(control.value) || null }));
    control.addEventListener("keydown", (event) => {
      if (/** @type {KeyboardEvent} */ (event).key === "Escape") control.value = param(name) ?? "";
    });
    controls.set(name, control);
    return h("label", { class: "field" }, label, control);
  };
  /** @type {(options: [string, string][], least: number, why: string) => HTMLSelectElement} */
  const select = (options, least, why) => h("select", { disabled: options.length < least, title: options.length < least && why },
    h("option", { value: "" }, "all"), options.map(([value, text]) => h("option", { value }, text)));

  const names = [...functionNames(data)];
  const containing = (/** @type {string} */ text) => names.filter((name) => name.toLowerCase().includes(text.trim().toLowerCase()));
  const complete = (/** @type {string} */ text) => {
    const found = containing(text);
    if (names.includes(text) || text.trim() === "") return text.trim() && text;
    return found.length === 1 ? found[0] : found.find((name) => name.toLowerCase() === text.trim().toLowerCase()) ?? text;
  };
  const suggestions = h("datalist", { id: "function-names" });
  const suggest = () => fill(suggestions, containing(functionInput.value).slice(0, 50).map((value) => h("option", { value })));
  const textField = { type: "text", placeholder: "all", autocomplete: "off", spellcheck: "false" };
  const functionInput = h("input", { ...textField, list: "function-names", oninput: suggest, onfocus: suggest });

  const compare = h("input", { type: "checkbox", id: "filter-compare", onchange: () => navigate({ compare: compare.checked ? "1" : null }) });
  const clear = h("button", { type: "button", id: "filter-clear", onclick: clearFilter }, "Clear");
  // Typed ranks count only once the field is left, which may be by a click on one of these.
  const oninput = () => (compare.disabled = clear.disabled = false);
  const chosen = h("output", { id: "filter-count" });
  const element = h("div", { class: "filter", role: "search", "aria-label": "Filter" },
    field("ranks", "Ranks", h("input", { ...textField, placeholder: "all, or 0,4-7", title: "0,4-7 takes these ranks, and !3 all but rank 3", oninput })),
    field("host", "Host", select(data.report.hosts.map((host) => [host.name, host.name]), 2, "All ranks ran on one host")),
    field("thread", "Thread", select(data.threads.all.map((thread) => [String(thread), threadName(thread)]), 2, "Each rank had one thread")),
    field("function", "Function", functionInput, complete), suggestions,
    field("region", "Region", select(data.regions.map((name) => [name, name]), 1, "The program marks no region with MPI_Pcontrol")),
    h("label", { class: "field", title: "Choose some ranks, and see how they differ from the others" }, compare, "Compare with the rest"),
    h("span", { class: "end" }, chosen, clear));

  const update = (/** @type {Context} */ { choice, rest }) => {
    for (const [name, control] of controls) {
      control.value = param(name) ?? "";
      control.classList.toggle("set", param(name) !== null);
    }
    compare.checked = rest !== null;
    compare.disabled = !choice.narrowed;
    clear.disabled = FILTER.every((name) => param(name) === null);
    fill(chosen, choice.narrowed && `${whole(choice.ranks.length)} of `, count(data.ranks.rank.length, "rank"));
  };
  return { element, update };
}
