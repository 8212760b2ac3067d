// The layers that a user can choose, their legends, and keeping the map in step with the site.
import * as api from "../api.js";
import { $, button, fill, h, options, save } from "../dom.js";
import { capital, cellName, metres, plural, when, words } from "../format.js";
import { on, pickedModel, state } from "../state.js";
import { collection, feature } from "./geometry.js";
import { fit, restyle, setStatus, show } from "./map.js";

const COOL = ["#46327e", "#365c8d", "#1f998a", "#6ccd5a", "#f4e225"];
const HOT = ["#2a9d8f", "#9ccf7c", "#f2cf5b", "#f0803c", "#c4243c"];
const NOTHING = [];

const LAYERS = {
  tracks: {
    label: "Tracks",
    title: "Surveyed tracks",
    keys: [
      ["accent", "Track"],
      ["error", "Flagged scan"],
    ],
  },
  coverage: {
    label: "Coverage",
    title: "Tracks in each square",
    ramp: { property: "tracks", stops: [1, 2, 4, 8, 16], colours: COOL },
    hint: (p) => `${plural(p.tracks, "track")}, ${plural(p.scans, "scan")}\n${plural(p.cells, "cell")} heard`,
  },
  signal: {
    label: "Signal",
    title: "Median RSRP, dBm",
    ramp: { property: "rsrp", stops: [-120, -105, -90, -75, -60], colours: COOL },
    hint: (p) => `${cellName(p)}\n${p.rsrp == null ? "No RSRP" : `${p.rsrp} dBm`}, ${plural(p.readings, "reading")}`,
  },
  error: {
    label: "Error",
    title: "Held-out error, m",
    ofModel: true,
    ramp: { property: "error_m", stops: [5, 15, 30, 60, 120], colours: HOT },
    keys: [["faint", "Not tested"]],
    hint: (p) => `${p.error_m == null ? "Not tested" : `Error ${metres(p.error_m)}`}\n${plural(p.tracks, "track")}`,
  },
  "survey-next": {
    label: "Survey next",
    title: "Where to survey next",
    ofModel: true,
    keys: [["estimate", "Tap or hover for the reason"]],
    hint: (p) => capital(p.reason),
    none: "The model found no weak places.",
  },
};

let chosen = "tracks";
let replaying = false;
let latestDraw = 0;
let fitted;
let answers = new Map();
let surveysSeen;

export function chooseLayer(name) {
  chosen = name;
  redraw();
}

/** While an answer is on the map, the tracks step back and the legend explains the answer. */
export function setReplaying(value) {
  if (value === replaying) return;
  replaying = value;
  redraw();
}

/** Brings the site back into view, after a replay that may have led far from it. */
export function reframe() {
  fitted = null;
  redraw();
}

function cached(route, query) {
  const key = JSON.stringify([route, query]);
  const forget = (error) => {
    answers.delete(key);
    throw error;
  };
  if (!answers.has(key)) answers.set(key, api.get(route, query).catch(forget));
  return answers.get(key);
}

const ofSite = (name, query) => cached(api.path`sites/${state.site}/map/${name}`, query);

function featuresOf(name) {
  if (LAYERS[name].ofModel) return cached(api.path`models/${pickedModel().id}/map/${name}`);
  return ofSite(name, name === "signal" && $("#cell").value ? JSON.parse($("#cell").value) : undefined);
}

/** From far away a track is too short to draw, so a dot at its start stands in for it. */
function withStarts(tracks) {
  const lines = tracks.features.filter(({ geometry }) => geometry.type === "MultiLineString");
  const start = ({ geometry, properties }) =>
    feature("Point", geometry.coordinates[0][0], { ...properties, kind: "start" });
  return (tracks.drawn ??= [...tracks.features, ...lines.map(start)]);
}

function trackHint(p) {
  if (p.kind === "flagged") return `Flagged: ${words(p.flag)}\nLeft out of training`;
  return [p.name && `Track ${p.name}`, plural(p.scans, "scan"), p.start && when(p.start)].filter(Boolean).join("\n");
}

async function redraw() {
  const draw = ++latestDraw;
  const [name, layer] = [chosen, LAYERS[chosen]];
  for (const tab of $("#layers").children) tab.ariaPressed = tab.value === name;
  $("#cell").hidden = name !== "signal" || !state.surveys.length;
  $("#legend").hidden = true;
  for (const source of ["squares", "marks"]) show(source, NOTHING);
  if (!state.surveys.length) show("tracks", NOTHING);
  if (layer.ofModel && !pickedModel()) return setStatus("Train a model to see this layer.");
  if (!layer.ofModel && !state.surveys.length) return setStatus(replaying ? null : "Surveyed tracks will appear here.");

  setStatus("Loading…");
  try {
    const [tracks, { features }, cells] = await Promise.all([
      state.surveys.length ? ofSite("tracks").then(withStarts) : NOTHING,
      featuresOf(name),
      name === "signal" && ofSite("cells"),
    ]);
    if (draw !== latestDraw) return;
    const lit = name === "tracks" && !replaying;
    // One cell covers only part of the site, so the tracks show where that part lies.
    const backdrop = !layer.ramp || (name === "signal" && $("#cell").value !== "");
    restyle({ tracks: lit ? (state.surveyId ?? "all") : null, ramp: layer.ramp, backdrop });
    show("tracks", tracks, lit ? trackHint : null);
    if (name !== "tracks") show(layer.ramp ? "squares" : "marks", features, layer.hint);
    if (cells) offerCells(cells.cells);
    frame(tracks.length ? tracks : features);
    showLegend(name, features);
    setStatus(features.length ? null : (layer.none ?? "Nothing to show here."));
  } catch (error) {
    if (draw === latestDraw) setStatus(error.message);
  }
}

/** Moves the map only when its subject changes: the site's surveys, or the one picked. */
function frame(features) {
  const subject = `${surveysSeen} ${state.surveyId}`;
  if (subject === fitted) return;
  fitted = subject;
  const tracks = features.filter(({ properties }) => properties.flag !== "jump");
  fit(tracks.filter(({ properties }) => !state.surveyId || properties.surveys.includes(state.surveyId)));
}

function offerCells(cells) {
  const option = ({ pci, earfcn, eci, readings }) => [
    JSON.stringify(pci == null ? { eci } : { pci, earfcn }),
    `${cellName({ pci, earfcn, eci })} (${plural(readings, "reading")})`,
  ];
  fill($("#cell"), options([["", "Strongest cell"], ...cells.map(option)], $("#cell").value));
}

function showLegend(name, features) {
  const answer = {
    title: "Answer",
    keys: [
      ["estimate", "Located"],
      ["accent", "True"],
      ["second", "Likely"],
    ],
  };
  const { title, ramp, keys } = name === "tracks" && replaying ? answer : LAYERS[name];
  const download = () => save(new Blob([JSON.stringify(collection(features))]), `${state.site}-${name}.geojson`);
  const key = ([tone, label]) => h("span.key", h("i", { style: { background: `var(--${tone})` } }), label);
  fill(
    $("#legend"),
    h("div.row", h("strong.grow", title)),
    ramp && h("div.ramp", { style: { background: `linear-gradient(90deg, ${ramp.colours})` } }),
    ramp &&
      h(
        "div.ticks",
        ramp.stops.map((stop) => h("span", String(stop))),
      ),
    keys && h("div.row.muted", keys.map(key)),
    title !== answer.title && h("div.wide-only", button("Download GeoJSON", download, "link")),
  ).hidden = false;
}

fill(
  $("#layers"),
  Object.entries(LAYERS).map(([value, { label }]) => h("button", { value, onclick: () => chooseLayer(value) }, label)),
);
$("#cell").onchange = redraw;
on("pick", redraw);
on("data", () => {
  const surveys = `${state.site} ${state.surveys.map(({ id, scans }) => [id, scans])}`;
  if (surveys !== surveysSeen) {
    [answers, surveysSeen] = [new Map(), surveys];
    offerCells([]);
  }
  redraw();
});
