// Light or dark: the system's choice, until the user makes another.
import { h } from "./dom.js";
import { emit } from "./state.js";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

root.dataset.theme = localStorage.getItem("cellfix.theme") ?? "system";
prefersDark.onchange = () => emit("theme");

export const isDark = () => (root.dataset.theme === "system" ? prefersDark.matches : root.dataset.theme === "dark");

export function toggleTheme() {
  root.dataset.theme = isDark() === prefersDark.matches ? (isDark() ? "light" : "dark") : "system";
  localStorage.setItem("cellfix.theme", root.dataset.theme);
  emit("theme");
}

/** A colour of the style sheet as rgb(), for the map and the charts, which cannot read CSS variables. */
export function colour(name) {
  const probe = document.body.appendChild(h("i", { style: { color: `var(--${name})` } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
