// One tooltip for the whole page.
import { fill, h } from "./dom.js";

const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });

export function hideTip() {
  tip.hidden = true;
}

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {Tip | undefined} content
 */
export function showTip({ clientX, clientY }, content) {
  if (!content) return;
  const { title, rows } = content;
  if (!tip.isConnected) document.body.append(tip);
  fill(tip, h("strong", {}, title), rows.map((row) => row && h("div", {}, h("span", {}, row[0]), h("span", {}, row[1]))));
  tip.hidden = false;
  const below = clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(4, below ? clientY + 16 : clientY - tip.offsetHeight - 12)}px`;
}
