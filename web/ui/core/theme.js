// Light or dark: the system's choice, until the reader makes their own.
import { fill, h } from "./dom.js";

const KEY = "gprof-mpi-theme";

/** Applies the theme, and returns the button that changes it. */
export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @type {string | null} */
  let chosen = null;
  const other = () => ((chosen ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const apply = () => {
    document.documentElement.dataset.theme = other() === "dark" ? "light" : "dark";
    fill(button, other() === "dark" ? "Dark theme" : "Light theme");
  };
  /** @param {() => void} act */
  const withStorage = (act) => {
    try {
      act();
    } catch {
      // Some browsers give a file no storage. The choice then lasts as long as the page.
    }
    apply();
  };
  const onclick = () => withStorage(() => {
    chosen = other();
    localStorage.setItem(KEY, chosen);
  });
  const button = h("button", { type: "button", id: "theme", onclick });
  system.addEventListener("change", apply);
  withStorage(() => (chosen = localStorage.getItem(KEY)));
  return button;
}
