// Reads the page's data, and starts the report or the comparison that they describe.
import { emptyState } from "./core/widgets.js";
import { startDiff } from "./views/diff/diff.js";
import { startReport } from "./views/report.js";

/** @returns {Promise<Data | DiffData>} */
async function readData() {
  const holder = /** @type {HTMLScriptElement} */ (document.getElementById("data"));
  if (holder.type === "application/json") return JSON.parse(holder.text);
  const text = atob(holder.text);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

readData().then(
  (data) => ("comparison" in data ? startDiff(data) : startReport(data)),
  (error) => document.body.append(emptyState("This report cannot be read.",
    `The file is damaged, or the browser is from before 2023 (${error}). Copy or write the file again, or try a newer browser.`)),
);
