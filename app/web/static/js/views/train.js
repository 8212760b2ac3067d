// Starting a job, and following it.
import * as api from "../api.js";
import { chartBox, draw } from "../charts.js";
import { badge, button, empty, field, fill, h, note, options, table, toast } from "../dom.js";
import { capital, duration, percent, plural, shortId, when, words } from "../format.js";
import { chooseLayer } from "../map/layers.js";
import { on, pick, refresh, state, storedSite } from "../state.js";

const POLL_MS = 700;
const STAGES = {
  scans: "Reading the scans",
  validation: "Training without held-out tracks",
  report: "Measuring on held-out tracks",
  model: "Training on every track",
  publish: "Storing the model",
};
const TONES = { running: "good", succeeded: "good", failed: "error" };

const effort = h(
  "select",
  options(
    [
      ["quick", "Quick"],
      ["normal", "Normal"],
      ["thorough", "Thorough"],
    ],
    "normal",
  ),
);
const recipe = h(
  "select",
  options([
    ["standard", "Standard"],
    ["paper", "Paper (slow, for study)"],
  ]),
);
const numbers = {
  square_m: h("input", { type: "number", step: "any", placeholder: "15" }),
  epochs: h("input", { type: "number", placeholder: "By effort" }),
  seed: h("input", { type: "number", placeholder: "0" }),
};
const material = h("p.muted");
const startButton = h("button.primary", "Start training");
const form = h(
  "form.card",
  { onsubmit: start },
  h("div", h("h2", "Train a model"), material),
  h("div.pair", field("Effort", effort), field("Square width, m", numbers.square_m)),
  h(
    "details",
    h("summary", "More options"),
    h("div.pair", field("Recipe", recipe), field("Epochs", numbers.epochs), field("Seed", numbers.seed)),
  ),
  startButton,
);
const nothing = empty(
  "Nothing to train on",
  "A model learns from the site's surveys, and it has none yet.",
  "Upload a survey",
  "#surveys",
);

// The buttons outlive each update, or a click could land between two of them.
const [status, outcome] = [h("div.stack"), h("div.stack")];
const losses = chartBox("Training loss by step");
const dotted = h("p.muted.small", "Dotted: the first run, without the held-out tracks.");
const cancel = button("Cancel training", () => api.post(api.path`train/${job.id}/cancel`));
const card = h("article.card", { hidden: true }, status, losses, dotted, outcome, cancel);
const earlier = h("div.stack");

export const view = h("section.stack", nothing, card, form, earlier);

let job = null;
let following = 0;
const isLive = () => ["queued", "running"].includes(job?.state);

async function start(event) {
  event.preventDefault();
  const chosen = Object.entries(numbers).filter(([, input]) => input.value !== "");
  const choices = { effort: effort.value, ...Object.fromEntries(chosen.map(([name, input]) => [name, +input.value])) };
  startButton.disabled = true;
  await api.post("train", { json: { site: state.site, recipe: recipe.value, options: choices } }).then(follow, toast);
  startButton.disabled = false;
}

/** Shows the site's newest job until it ends, or until another call takes over. */
async function follow() {
  const turn = ++following;
  const jobs = storedSite() ? (await api.get("train", { site: state.site, limit: 20 })).items : [];
  if (turn !== following) return;
  job = jobs[0];
  showEarlier(jobs.slice(1));
  const wasLive = isLive();
  while (job) {
    const latest = await api
      .get(api.path`train/${job.id}`)
      .catch((error) => (error.status === 404 ? null : { ...job, notice: error.message }));
    if (turn !== following) return;
    job = latest;
    if (!isLive()) break;
    render();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (turn !== following) return;
  }
  if (wasLive) await refresh();
  render();
}

function render() {
  nothing.hidden = state.surveys.length > 0;
  form.hidden = !nothing.hidden || isLive();
  fill(
    material,
    `On the ${plural(storedSite()?.scans ?? 0, "scan")} of this site. The latest tracks are held out to measure it.`,
  );
  card.hidden = !job;
  if (!job) return;

  const stage = job.stage ? (STAGES[job.stage] ?? capital(words(job.stage))) : "Waiting for a worker";
  const left = job.eta_s != null && `, about ${duration(job.eta_s)} left`;
  fill(
    status,
    h(
      "div",
      h("div.row", h("h2.grow", isLive() ? "Training" : "Latest job"), stateBadge(job)),
      h("p.muted.small", `${when(job.created_at)} · ${recipeOf(job)}`),
    ),
    isLive() &&
      h(
        "div",
        h("progress", { value: job.progress, ariaLabel: "Progress" }),
        h("div.row.small", h("span.grow", stage), h("span.muted", percent(job.progress), left)),
      ),
    job.notice && note(job.notice, "warning"),
  );
  const openReport = h(
    "a.button.primary",
    { href: "#models", onclick: () => pick({ modelId: job.model_id }) },
    "See the report",
  );
  fill(
    outcome,
    job.error && note(job.error, "error"),
    job.not_activated_reason && note(job.not_activated_reason, "warning"),
    job.model_id &&
      h(
        "div.row",
        h("p.grow", `Made model ${shortId(job.model_id)}`, job.activated && " and activated it", "."),
        openReport,
      ),
  );
  cancel.hidden = !isLive();
  const lines = lossLines(job.history);
  losses.hidden = !lines.length;
  dotted.hidden = lines.every(({ dash }) => dash === "solid");
  draw(losses, lines, { title: "Step" }, { title: "Loss", hoverformat: ".3f" });
}

/** A colour for each localizer. The newest stage is solid, and an earlier one dotted. */
function lossLines(history) {
  return [...Map.groupBy(history, ({ stage, localizer }) => `${stage} ${localizer}`).values()].map((points) => {
    const [{ stage, localizer }] = points;
    return {
      name: capital(localizer),
      x: points.map(({ step }) => step),
      y: points.map(({ loss }) => loss),
      tone: { fine: "accent", coarse: "second" }[localizer] ?? "estimate",
      dash: stage === history.at(-1).stage ? "solid" : "dot",
    };
  });
}

const stateBadge = (each) => badge(capital(each.state), TONES[each.state]);
const recipeOf = (each) => `${each.recipe}, ${each.options.effort}`;

function showEarlier(jobs) {
  const row = (each) => [
    [when(each.created_at), each.error && h("div.muted.small", each.error)],
    recipeOf(each),
    stateBadge(each),
  ];
  fill(
    earlier,
    jobs.length > 0 && h("div.card", h("h3", "Earlier jobs"), table(["Started", "Recipe", "State"], jobs.map(row))),
  );
}

on("data", render);
on("site", () => {
  job = null;
  follow().catch(toast);
});
on("view", (name) => {
  if (name !== "train") return;
  chooseLayer("coverage");
  follow().catch(toast);
});
