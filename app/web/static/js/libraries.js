// Plotly and MapLibre, both from the one script that the `plotly` Python package installs.
import { h } from "./dom.js";

let loading;

export function plotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The chart library did not load. Reload the page."));
    document.head.append(h("script", { src: "static/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

/** MapLibre's Map class. Plotly does not export it, so it is taken from a throwaway plot. */
export async function mapClass() {
  const Plotly = await plotly();
  const plot = h("div");
  const style = { version: 8, sources: {}, layers: [] };
  await Plotly.newPlot(plot, [{ type: "scattermap" }], { map: { style }, width: 10, height: 10 });
  const { constructor } = plot._fullLayout.map._subplot.map;
  Plotly.purge(plot);
  return constructor;
}
