// Trying a model: on a pasted window, or on every window of a file.
import * as api from "../api.js";
import { button, dropZone, empty, field, fill, h, note, options } from "../dom.js";
import { count, percent, shortId } from "../format.js";
import { chooseLayer, reframe, setReplaying } from "../map/layers.js";
import { fit, keepInView, show } from "../map/map.js";
import { on, pick, pickedModel, state } from "../state.js";
import { answerHint, explain } from "./answer.js";
import { readingOptions } from "./reading.js";
import { player, trackFeatures, windowAt } from "./replay.js";

const MOST_REPLAYED = 5000;
const EXAMPLE = `{"scans": [{"cells": [
  {"earfcn": 1300, "pci": 452, "rsrp": -98},
  {"earfcn": 1300, "pci": 146, "rsrp": -99}
]}]}`;

const model = h("select", { onchange: () => pick({ modelId: model.value }) });
const confidence = h(
  "select",
  { onchange: () => repeat?.() },
  options(
    [0.5, 0.68, 0.9, 0.95, 0.99].map((p) => [p, percent(p)]),
    0.9,
  ),
);
const text = h("textarea", { rows: 5, placeholder: EXAMPLE, spellcheck: false });
const ownSurvey = button("Replay the latest survey", replayLatestSurvey, "link");
const reading = readingOptions();
const sources = {
  "Replay a file": h(
    "div.stack",
    dropZone("Drop a log to replay", "GPS is optional. The file is not stored.", ([file]) => replay(file)),
    h("div.row.top", h("div.grow", reading.box), ownSurvey),
  ),
  "Paste a window": h(
    "div.stack",
    field("A /locate request, its scans, or a modem's reply", text),
    button("Locate", locatePasted, "primary"),
  ),
};
const switches = Object.keys(sources).map((name) => h("button", { onclick: () => chooseSource(name) }, name));
const [playback, result] = [h("div.stack"), h("div.stack")];
const form = h(
  "div.card",
  h("div.segments", switches),
  Object.values(sources),
  h("div.pair.uneven", field("Model", model), field("Confidence", confidence)),
);
const nothing = empty(
  "No model to try",
  "Locating needs a model, and this site has none yet.",
  "Train a model",
  "#train",
);

export const view = h("section.stack", nothing, form, playback, result);

let drawn = { replay: [], answer: [] };
let latest = 0;
let repeat; // the last attempt, to run again with another model or confidence
let modelId;
let wasInView = false;

const hasDrawn = () => drawn.replay.length + drawn.answer.length > 0;

function chooseSource(name) {
  for (const [each, source] of Object.entries(sources)) source.hidden = each !== name;
  for (const each of switches) each.ariaPressed = each.textContent === name;
}

function draw(changes) {
  drawn = { ...drawn, ...changes };
  show("replay", view.hidden ? [] : drawn.replay);
  show("answer", view.hidden ? [] : drawn.answer, answerHint);
  setReplaying(!view.hidden && hasDrawn());
}

/** Clears the last attempt. The function returned tells whether this one is still the latest. */
function begin(again) {
  const turn = ++latest;
  repeat = again;
  fill(playback);
  fill(result);
  draw({ replay: [], answer: [] });
  return () => turn === latest;
}

const choices = () => ({ site: state.site, model_id: pickedModel().id, confidence: +confidence.value });

function showFailure(message, tone = "error") {
  fill(result, note(message, tone));
  draw({ answer: [] });
}

async function showAnswer(scans, isLatest, truth) {
  try {
    const { card, features, position } = await explain(
      { scans, ...choices() },
      pickedModel().report.options.square_m,
      truth,
    );
    if (!isLatest()) return;
    fill(result, card);
    draw({ answer: features });
    keepInView(position);
  } catch (error) {
    if (isLatest()) showFailure(error.message);
  }
}

function pastedScans() {
  const pasted = text.value.trim();
  if (!pasted) throw new Error("Paste a window first. Replaying a file puts one here, as an example.");
  if (!/^[[{]/.test(pasted)) return [{ modem: pasted }];
  const parsed = JSON.parse(pasted);
  return [parsed.scans ?? parsed].flat();
}

async function locatePasted() {
  const isLatest = begin(locatePasted);
  try {
    await showAnswer(pastedScans(), isLatest);
    fit(drawn.answer, 17);
    result.scrollIntoView({ block: "nearest", behavior: "smooth" });
  } catch (error) {
    showFailure(error instanceof SyntaxError ? `This is not valid JSON: ${error.message}` : error.message);
  }
}

async function replayLatestSurvey() {
  const [{ id, name }] = state.surveys;
  const caveat = "If the model was trained on this survey, these errors flatter it. Its report gives the honest ones.";
  await replay(new File([await api.request("GET", api.path`surveys/${id}/export`)], name ?? "Latest survey"), caveat);
}

async function replay(file, caveat) {
  const isLatest = begin(() => replay(file, caveat));
  fill(playback, h("div.card", h("h3", file.name), h("progress")));
  try {
    const located = await api.post("locate/track", {
      file,
      query: { ...choices(), ...(caveat ? {} : reading.query()), cells: true, limit: MOST_REPLAYED },
    });
    if (!isLatest()) return;
    const scans = located.features;
    const showScan = (index) => {
      const { properties } = scans[index];
      const window = windowAt(scans, index);
      text.value = `{"scans": [\n${window.map((scan) => JSON.stringify(scan)).join(",\n")}\n]}`;
      if (properties.refused) return showFailure(properties.refused, "warning");
      return showAnswer(window, isLatest, properties.true_lat == null ? null : properties);
    };
    const cut =
      located.scans > scans.length &&
      `These are the first ${count(scans.length)} of ${count(located.scans)} scans. For all, run cellfix locate.`;
    const notes = [caveat, cut, ...located.warnings].map((each) => each && note(each, "warning"));
    const { controls, shown } = player(scans, showScan);
    fill(playback, h("div.card", h("h3", file.name), controls, notes));
    draw({ replay: trackFeatures(scans) });
    fit(drawn.replay);
    await shown;
    if (!isLatest()) return;
    // Over a whole track, the squares and the radius would be too small to see.
    const near = drawn.answer.filter(({ properties }) => properties.kind !== "square");
    fit(near, 16);
    playback.scrollIntoView({ block: "start", behavior: "smooth" });
  } catch (error) {
    if (isLatest()) fill(playback, note(error.message, "error"));
  }
}

function render() {
  const picked = pickedModel();
  [nothing.hidden, form.hidden, ownSurvey.hidden] = [Boolean(picked), !picked, !state.surveys.length];
  fill(
    model,
    options(
      state.models.map(({ id, active }) => [id, shortId(id) + (active ? " (active)" : "")]),
      picked?.id,
    ),
  );
  if (picked?.id === modelId) return;
  modelId = picked?.id;
  if (picked && repeat && !view.hidden) repeat();
  else begin();
}

chooseSource("Replay a file");
on("site", () => begin());
on("data pick", render);
on("view", (name) => {
  if (name === "locate") chooseLayer("tracks");
  else if (hasDrawn() && wasInView) reframe();
  wasInView = name === "locate";
  draw();
});
