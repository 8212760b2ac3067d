// Measured errors as a table and a chart. A series is {name, tone, dash, errors}, with `errors` as in a report.
import { chartBox, draw } from "../charts.js";
import { h, note, table } from "../dom.js";
import { bareMetres, metres, percent, plural } from "../format.js";

export function errorTable(series) {
  if (!series.length) return note("Every window was refused, so there is no error to measure.", "warning");
  const row = ({ name, errors }) => [
    name,
    ...["median_m", "mean_m", "p90_m", "p95_m"].map((key) => bareMetres(errors[key])),
    percent(errors.square_accuracy),
  ];
  return table(["Error, m", "Median", "Mean", "p90", "p95", "Square"], series.map(row));
}

export function errorChart(series) {
  if (!series.length) return null;
  const lines = series.map(({ errors: { cdf }, ...look }) => ({
    ...look,
    x: cdf.map((p) => p.error_m),
    y: cdf.map((p) => p.share),
  }));
  // Far enough for every curve's bulk, but not so far that one long tail flattens the others.
  const p90s = series.map(({ errors }) => errors.p90_m);
  const reach = 1.2 * Math.min(Math.max(...p90s), 3 * Math.min(...p90s));
  const share = { title: "Share of windows", range: [0, 1.02], tickformat: ".0%" };
  return draw(
    chartBox("Share of windows within each error"),
    lines,
    { title: "Error, m", range: [0, reach], hoverformat: ".0f" },
    share,
  );
}

export function windowChart(series) {
  const lines = series.map(({ errors: { by_window_length: points }, ...look }) => ({
    ...look,
    mode: "lines+markers",
    x: points.map((p) => p.scans),
    y: points.map((p) => p.mean_m),
  }));
  const error = { title: "Mean error, m", rangemode: "tozero", hoverformat: ".0f" };
  return draw(chartBox("Mean error by window length"), lines, { title: "Scans in the window" }, error);
}

export const radiusTable = (radius) =>
  table(
    ["Confidence asked", "Held the truth", "Median radius"],
    radius.map((r) => [percent(r.confidence), percent(r.coverage), metres(r.median_m)]),
  );

export const windowsNote = (windows, refusedShare, series) =>
  h(
    "p.muted.small",
    `${plural(windows, "window")}, ${percent(refusedShare)} refused.`,
    series.length > 0 && [
      " “Fine” is the model's answer, and “Coarse” its first step.",
      series.some(({ name }) => name.startsWith("WKNN")) && " WKNN averages the surveyed scans that are most alike.",
      " “Square” is how often the best square was the true one.",
    ],
  );
