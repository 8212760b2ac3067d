// What the views and the map share: the chosen site, its surveys and models, and what is picked among them.
import * as api from "./api.js";

export const state = { sites: [], site: null, surveys: [], models: [], surveyId: null, modelId: null };

// Events: "site" (another was chosen), "data" (its lists were loaded), "pick", "view" and "theme".
const bus = new EventTarget();
export const on = (names, listener) =>
  names.split(" ").forEach((name) => bus.addEventListener(name, (event) => listener(event.detail)));
export const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));

export const storedSite = () => state.sites.find((site) => site.name === state.site);
export const activeModel = () => state.models.find((model) => model.active);
export const pickedModel = () =>
  state.models.find((model) => model.id === state.modelId) ?? activeModel() ?? state.models[0];

export function pick(choice) {
  Object.assign(state, choice);
  emit("pick");
}

let latestLoad = 0;

/** Loads the lists again: of `wanted`, else of the site in view, else of the one last visited. */
export async function refresh(wanted) {
  const load = ++latestLoad;
  const sites = await api.all("sites");
  const names = sites.map(({ name }) => name);
  const last = localStorage.getItem("cellfix.site");
  const site = wanted ?? state.site ?? (names.includes(last) ? last : (names[0] ?? "default"));
  const list = (route) => (names.includes(site) ? api.all(route, { site }) : []);
  const [surveys, models] = await Promise.all([list("surveys"), list("models")]);
  if (load !== latestLoad) return;

  const moved = site !== state.site;
  if (!moved && JSON.stringify([sites, surveys, models]) === JSON.stringify([state.sites, state.surveys, state.models]))
    return;
  Object.assign(state, { sites, site, surveys, models });
  if (!surveys.some(({ id }) => id === state.surveyId)) state.surveyId = null;
  localStorage.setItem("cellfix.site", site);
  if (moved) emit("site");
  emit("data");
}
