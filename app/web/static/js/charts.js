// Line charts that follow the theme and the width of their box.
import { h, toast } from "./dom.js";
import { plotly } from "./libraries.js";
import { on } from "./state.js";
import { colour } from "./theme.js";

const contents = new WeakMap();
const resizes = new ResizeObserver((entries) => entries.forEach(({ target }) => paint(target)));

on("theme", () => document.querySelectorAll(".chart").forEach(paint));

export function chartBox(description) {
  const box = h("div.chart", { role: "img", ariaLabel: description });
  resizes.observe(box);
  return box;
}

/** `lines` are {name, x, y, tone, dash}; `xaxis` and `yaxis` are Plotly's. */
export function draw(box, lines, xaxis, yaxis) {
  contents.set(box, { lines, xaxis, yaxis });
  paint(box);
  return box;
}

async function paint(box) {
  const Plotly = await plotly().catch(toast);
  if (!Plotly || !box.clientWidth || !contents.has(box)) return;
  const { lines, xaxis, yaxis } = contents.get(box);
  const traces = lines.map(({ tone, dash, ...line }) => ({
    mode: "lines",
    ...line,
    line: { color: colour(tone), dash, width: 2 },
  }));
  const axis = { gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true };
  const titled = ({ title, ...rest }) => ({
    ...axis,
    ...rest,
    title: { text: title, standoff: 6, font: { size: 11 } },
  });
  const layout = {
    width: box.clientWidth,
    height: box.clientHeight,
    margin: { l: 8, r: 8, t: 24, b: 8 },
    font: { family: getComputedStyle(box).fontFamily, size: 11, color: colour("muted") },
    paper_bgcolor: colour("surface"),
    plot_bgcolor: colour("surface"),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { size: 11 } },
    hovermode: "x unified",
    xaxis: titled(xaxis),
    yaxis: titled(yaxis),
  };
  Plotly.react(box, traces, layout, { displayModeBar: false });
}
