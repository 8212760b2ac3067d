// How each source is drawn, bottom to top.
import { colour, isDark } from "../theme.js";

// How far each may be simplified, in pixels. Much more would drop whole squares.
export const SOURCES = { tracks: 0.8, squares: 0.05, marks: 0, replay: 0.4, answer: 0.05 };

const kind = (name) => ["==", ["get", "kind"], name];
const byZoom = (far, near) => ["interpolate", ["linear"], ["zoom"], 12, far, 17, near];

/**
 * `tracks` says which are lit: "all", a survey's id, or null. With `backdrop`, the others are drawn faintly.
 * `ramp` colours squares by `ramp.property`.
 */
export function styleLayers({ tracks, ramp, backdrop = true }) {
  const [accent, estimate, faint, surface] = ["accent", "estimate", "faint", "surface"].map(colour);
  const lit = tracks === "all" || ["in", tracks ?? "", ["get", "surveys"]];
  const graded = ramp ? gradient(ramp, faint) : faint;
  const dot = (fill, radius, stroke = 0) => ({
    "circle-color": fill,
    "circle-radius": radius,
    "circle-stroke-color": surface,
    "circle-stroke-width": stroke,
  });
  const line = (stroke, width, opacity = 1) => ({ "line-color": stroke, "line-width": width, "line-opacity": opacity });
  const isPoint = ["==", ["geometry-type"], "Point"];
  const layers = [
    ["tracks", "line", backdrop && ["!", lit], line(faint, byZoom(1, 2), 0.7)],
    ["tracks", "circle", backdrop && ["all", kind("track"), isPoint], dot(["case", lit, accent, faint], byZoom(1.5, 3))],
    ["tracks", "line", lit, line(accent, byZoom(1.5, 2.2), 0.6)],
    ["tracks", "circle", kind("start"), dot(accent, ["step", ["zoom"], 5, 10, 0])],
    ["tracks", "circle", ["all", kind("flagged"), lit], dot(colour("error"), 4, 1)],
    ["squares", "fill", true, { "fill-color": graded, "fill-opacity": 0.9, "fill-antialias": false }],
    ["squares", "line", ["<", ["zoom"], 14], line(graded, 2.5)], // keeps squares visible from far away
    ["marks", "circle", true, dot(estimate, 7, 2)],
    ["replay", "line", kind("truth"), line(accent, 1.8, 0.8)],
    ["replay", "circle", kind("estimate"), { ...dot(estimate, byZoom(1.6, 2.6)), "circle-opacity": 0.7 }],
    ["answer", "fill", kind("radius"), { "fill-color": estimate, "fill-opacity": 0.1 }],
    ["answer", "fill", kind("square"), { "fill-color": colour("second"), "fill-opacity": ["get", "opacity"] }],
    ["answer", "line", kind("radius"), line(estimate, 1.5)],
    ["answer", "circle", kind("truth"), dot(accent, 7, 2)],
    ["answer", "circle", kind("estimate"), dot(estimate, 7, 2)],
  ];
  return layers.map(([source, type, filter, paint], i) => ({ id: `${source}-${i}`, source, type, filter, paint }));
}

function gradient({ property, stops, colours }, missing) {
  const steps = stops.flatMap((stop, i) => [stop, colours[i]]);
  return ["case", ["==", ["get", property], null], missing, ["interpolate", ["linear"], ["get", property], ...steps]];
}

/** Streets are toned down, and in the dark turned over, so that the data stands out. */
export const streetsPaint = () => ({
  "raster-saturation": -0.75,
  "raster-brightness-min": isDark() ? 0.75 : 0.15,
  "raster-brightness-max": isDark() ? 0.02 : 1,
  "raster-hue-rotate": isDark() ? 180 : 0,
});
