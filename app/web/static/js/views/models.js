// The site's models: their reports side by side, activation, and scoring on a new file.
import * as api from "../api.js";
import { ask, badge, button, dropZone, empty, field, figures, fill, h, note, options, table } from "../dom.js";
import { count, metres, plural, shortId, when } from "../format.js";
import { chooseLayer } from "../map/layers.js";
import { activeModel, on, pick, pickedModel, refresh, state } from "../state.js";
import { readingOptions } from "./reading.js";
import { errorChart, errorTable, radiusTable, windowChart, windowsNote } from "./report.js";

export const view = h("section.stack");

let rivalId = "";
let latestRender = 0;
const reports = new Map(); // a model never changes

async function reportOf({ id }) {
  if (!reports.has(id)) reports.set(id, (await api.get(api.path`models/${id}`)).report);
  return reports.get(id);
}

function chooser(picked) {
  const row = (model) => {
    const radio = h("input", {
      type: "radio",
      name: "model",
      checked: model === picked,
      onchange: () => pick({ modelId: model.id }),
    });
    const name = h(
      "div",
      h("div.row", shortId(model.id), model.active && badge("Active", "good")),
      h("div.muted.small", when(model.created_at)),
    );
    return [
      h("label.check", radio, name),
      ...["median_m", "mean_m", "p90_m"].map((key) => metres(model.report.errors.fine?.[key])),
    ];
  };
  return h("div.card", table([plural(state.models.length, "model"), "Median", "Mean", "p90"], state.models.map(row)));
}

function heading(model, { errors, data, options: { effort, square_m }, validation, notes }) {
  const route = api.path`models/${model.id}`;
  const activate = () => api.post(`${route}/activate`).then(() => refresh());
  const remove = async () => {
    const body = h("p", `Model ${shortId(model.id)} and its report go for good. The surveys stay.`);
    if (await ask("Delete this model?", body, "Delete", "danger")) await api.remove(route).then(() => refresh());
  };
  const isOlder = model.created_at < activeModel()?.created_at;
  const actions = [
    button("Delete", remove, "quiet.danger"),
    button(isOlder ? "Roll back to this" : "Activate", activate, "primary"),
  ];
  return h(
    "article.card",
    h(
      "div",
      h("div.row", h("h2.grow", `Model ${shortId(model.id)}`), model.active && badge("Active", "good")),
      h(
        "p.muted.small",
        `${model.recipe}, ${effort} · ${plural(data.scans, "scan")} · ${plural(data.cells, "cell")} · ${count(data.squares)} squares of ${square_m} m`,
      ),
      h("p.muted.small", "Id ", h("code.id", model.id)),
    ),
    figures(
      [
        ["Median error", metres(errors.fine?.median_m)],
        ["90% within", metres(errors.fine?.p90_m)],
        ["WKNN's median", metres(errors.wknn?.median_m)],
      ],
      "large",
    ),
    validation.note && note(validation.note, validation.split === "tracks" ? "plain" : "warning"),
    notes.map((text) => note(text)),
    !model.active && h("div.row.end", actions),
  );
}

function seriesOf(errors, rival, rivalErrors) {
  return [
    { name: "Fine", tone: "accent", errors: errors.fine },
    { name: "Coarse", tone: "second", errors: errors.coarse },
    { name: "WKNN baseline", tone: "muted", dash: "dot", errors: errors.wknn },
    { name: rival && `Model ${shortId(rival.id)}`, tone: "estimate", errors: rivalErrors?.fine },
  ].filter((series) => series.errors);
}

function comparison(model) {
  const others = state.models
    .filter((other) => other !== model)
    .map(({ id, created_at }) => [id, `${shortId(id)}, ${when(created_at)}`]);
  const onchange = ({ target }) => {
    rivalId = target.value;
    render();
  };
  return (
    others.length > 0 &&
    field("Compare with", h("select", { onchange }, options([["", "No other model"], ...others], rivalId)))
  );
}

function scoring(model, rival) {
  const [reading, result] = [readingOptions(), h("div.stack")];
  const score = async ([file]) => {
    fill(result, h("progress"));
    try {
      const [own, other] = await Promise.all(
        [model, rival].map(
          (each) => each && api.post(api.path`models/${each.id}/evaluate`, { file, query: reading.query() }),
        ),
      );
      const series = seriesOf(own.errors, rival, other?.errors);
      fill(
        result,
        h("h3", file.name),
        errorChart(series),
        errorTable(series),
        windowsNote(own.windows, own.refused_share, series),
      );
    } catch (error) {
      fill(result, note(error.message, "error"));
    }
  };
  const hint = `A newer geotagged log shows whether the ${rival ? "models still hold" : "model still holds"}. It is not stored.`;
  return h("div.card", h("h3", "Check for drift"), dropZone("Drop a file to score", hint, score), reading.box, result);
}

async function render() {
  const turn = ++latestRender;
  const model = pickedModel();
  if (!model)
    return fill(
      view,
      empty(
        "No models yet",
        "Each training job makes a model, with a report on its accuracy.",
        "Train a model",
        "#train",
      ),
    );
  const rival = state.models.find(({ id }) => id === rivalId && id !== model.id);
  try {
    const [report, rivalReport] = await Promise.all([reportOf(model), rival && reportOf(rival)]);
    if (turn !== latestRender) return;
    const series = seriesOf(report.errors, rival, rivalReport?.errors);
    fill(
      view,
      state.models.length > 1 && chooser(model),
      heading(model, report),
      h(
        "div.card",
        h("h3", "Error on held-out tracks"),
        comparison(model),
        errorChart(series),
        errorTable(series),
        windowsNote(report.validation.windows, report.refused_share, series),
        rival &&
          note(
            "Each model was measured on its own held-out tracks. To compare them on the same ones, score a file below.",
          ),
      ),
      series.length > 0 && h("div.card", h("h3", "Does the radius hold?"), radiusTable(report.radius)),
      series.length > 0 && h("div.card", h("h3", "Error by window length"), windowChart(series)),
      scoring(model, rival),
    );
  } catch (error) {
    if (turn === latestRender) fill(view, note(error.message, "error"), button("Try again", render));
  }
}

on("data pick", render);
on("view", (name) => name === "models" && chooseLayer("error"));
