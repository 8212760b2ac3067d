// Uploading surveys, and how each was read.
import * as api from "../api.js";
import { ask, badge, button, dropZone, empty, figures, fill, h, note, save, table } from "../dom.js";
import { capital, count, plural, when, words } from "../format.js";
import { chooseLayer } from "../map/layers.js";
import { on, pick, refresh, state } from "../state.js";
import { readingOptions } from "./reading.js";

const FIRST_SHOWN = 50;

const reading = readingOptions();
const uploads = h("div.stack");
const list = h("div.stack");
let shown = FIRST_SHOWN;

export const view = h(
  "section.stack",
  dropZone("Drop survey files here", "or click to choose. App exports, CSV or JSON; zips too.", upload, true),
  reading.box,
  uploads,
  list,
);

async function upload(files) {
  const query = { site: state.site, ...reading.query() };
  const rows = files.map((file) =>
    uploads.appendChild(h("div.card", h("h3", file.name), h("p.muted.small", "Waiting"))),
  );
  for (const [i, file] of files.entries()) await uploadOne(file, query, rows[i]);
}

async function uploadOne(file, query, row) {
  const [bar, status] = [h("progress", { value: 0 }), h("p.muted.small", "Uploading")];
  const finish = (message) =>
    fill(
      row,
      h(
        "div.row",
        h("h3.grow", file.name),
        button("Dismiss", () => row.remove(), "quiet"),
      ),
      message,
    );
  const onProgress = (share) => {
    bar.value = share;
    if (share < 1) return;
    bar.removeAttribute("value");
    fill(status, "Reading and storing");
  };
  fill(row, h("h3", file.name), bar, status);
  try {
    const survey = await api.post("surveys", { query, file, onProgress });
    const known = state.surveys.some(({ id }) => id === survey.id);
    await refresh();
    if (known) finish(note(`Already uploaded, as ${nameOf(survey)}. Nothing was added.`));
    else row.remove();
  } catch (error) {
    finish(note(error.message, "error"));
  }
}

const nameOf = (survey) => survey.name ?? `Survey ${survey.id}`;
const total = (counts) => Object.values(counts).reduce((sum, n) => sum + n, 0);

function leftOut(summary, unit, counts, lines = {}) {
  const reason = (name) => [
    capital(words(name)),
    lines[name] &&
      h("div.muted.small", `Lines: ${lines[name].join(", ")}`, counts[name] > lines[name].length && ", …"),
  ];
  const rows = Object.entries(counts).map(([name, n]) => [reason(name), count(n)]);
  return rows.length > 0 && h("details", h("summary", summary), table(["Reason", unit], rows));
}

function card(survey) {
  const picked = survey.id === state.surveyId;
  const route = api.path`surveys/${survey.id}`;
  const showAlone = () => {
    pick({ surveyId: picked ? null : survey.id });
    chooseLayer("tracks");
  };
  const download = async () => save(await api.request("GET", `${route}/export`), `survey-${survey.id}.csv`);
  const remove = async () => {
    const body = h(
      "p",
      `The scans of ${nameOf(survey)} go for good, unless another survey has them. Trained models stay.`,
    );
    if (!(await ask("Delete this survey?", body, "Delete", "danger"))) return;
    await api.remove(route);
    await refresh();
  };
  return h(
    `article.card.${picked ? "chosen" : "plain"}`,
    h(
      "div",
      h("div.row", h("h3.grow", nameOf(survey)), badge(survey.format)),
      h("p.muted.small", `Uploaded ${when(survey.created_at)}`),
    ),
    figures(["tracks", "scans", "readings", "cells"].map((name) => [capital(name), count(survey[name])])),
    survey.warnings.map((warning) => note(warning, "warning")),
    leftOut(`${plural(total(survey.skipped), "row")} skipped`, "Rows", survey.skipped, survey.skipped_lines),
    leftOut(`${plural(total(survey.flagged), "scan")} flagged, and left out of training`, "Scans", survey.flagged),
    h(
      "div.row",
      h("div.grow", button(picked ? "Show all" : "Show on map", showAlone)),
      button("Export", download, "quiet"),
      button("Delete", remove, "quiet.danger"),
    ),
  );
}

function render() {
  const { surveys, models } = state;
  if (!surveys.length) {
    const how = "Walk or drive the area with an app that logs LTE cells and GPS, then drop its export above.";
    return fill(list, empty("No surveys yet", `${how} Several passes, on different days, make a better model.`));
  }
  const more = () => {
    shown = Infinity;
    render();
  };
  fill(
    list,
    h(
      "div.row",
      h("h2.grow", plural(surveys.length, "survey")),
      !models.length && h("a.button.primary", { href: "#train" }, "Next: train"),
    ),
    surveys.slice(0, shown).map(card),
    surveys.length > shown && button("Show the older ones", more),
  );
}

on("data pick", render);
on("site", () => fill(uploads));
on("view", (name) => name === "surveys" && chooseLayer("tracks"));
