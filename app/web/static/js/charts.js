// Line charts that follow the theme and the width of their box.
import { fill, h, toast } from "./dom.js";
import { plotly } from "./libraries.js";
import { on } from "./state.js";
import { colour } from "./theme.js";

const contents = new WeakMap();
const resizes = new ResizeObserver((entries) => entries.forEach(({ target }) => paint(target)));

on("theme", () => document.querySelectorAll(".plot").forEach(paint));

/** The legend is not Plotly's, which in a narrow panel takes a row for each line and half the height. */
export function chartBox(description) {
  const box = h("div.plot", { role: "img", ariaLabel: description });
  resizes.observe(box);
  return h("div.chart", h("div.row.small.muted"), box);
}

/** `lines` are {name, x, y, tone, dash}; `xaxis` and `yaxis` are Plotly's. The last line of a name gives its key. */
export function draw(chart, lines, xaxis, yaxis) {
  const [legend, box] = chart.children;
  const key = ({ name, tone, dash }) =>
    h("span.key", h(`i.stroke.${dash ?? "solid"}`, { style: { color: `var(--${tone})` } }), name);
  fill(legend, [...new Map(lines.map((line) => [line.name, line])).values()].map(key));
  contents.set(box, { lines, xaxis, yaxis });
  paint(box);
  return chart;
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
  const axis = { gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true, ticklabelstandoff: 3 };
  const titled = ({ title, ...rest }) => ({
    ...axis,
    ...rest,
    title: { text: title, standoff: 6, font: { size: 11 } },
  });
  const layout = {
    width: box.clientWidth,
    height: box.clientHeight,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: getComputedStyle(box).fontFamily, size: 11, color: colour("muted") },
    paper_bgcolor: colour("surface"),
    plot_bgcolor: colour("surface"),
    showlegend: false,
    hovermode: "x unified",
    xaxis: titled(xaxis),
    yaxis: titled(yaxis),
  };
  Plotly.react(box, traces, layout, { displayModeBar: false });
}
