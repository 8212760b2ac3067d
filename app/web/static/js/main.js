// Signing in, the site picker and the tabs.
import * as api from "./api.js";
import { $, ask, field, fill, h, message, options, toast } from "./dom.js";
import { startMap } from "./map/map.js";
import { emit, on, refresh, state } from "./state.js";
import { toggleTheme } from "./theme.js";
import { view as locate } from "./views/locate.js";
import { view as models } from "./views/models.js";
import { view as surveys } from "./views/surveys.js";
import { view as train } from "./views/train.js";

const VIEWS = { surveys, train, models, locate };
const LINK = "#sign-in=";

function showView() {
  const name = Object.keys(VIEWS).find((each) => location.hash === `#${each}`) ?? "surveys";
  for (const [each, view] of Object.entries(VIEWS)) view.hidden = each !== name;
  for (const tab of $("nav").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  $("#panel").scrollTop = 0;
  emit("view", name);
}

async function newSite() {
  const name = h("input", { required: true, maxLength: 64, pattern: "[^.\\/ ][^\\/]*", autofocus: true });
  const hint = h(
    "p.muted",
    "An area with its own surveys and models. Its first upload creates it. The name may have no slash.",
  );
  if (!(await ask("New site", [field("Name", name), hint], "Continue"))) return;
  await refresh(name.value.trim());
  location.hash = "surveys";
}

function askForKey(error) {
  fill($("#sign-in-error"), error && message(error.message)).hidden = !error;
  $("#sign-in").hidden = false;
  $("#sign-in").elements.key.focus();
}

async function enter() {
  await refresh();
  $("#sign-in").hidden = true;
  $("#shell").hidden = false;
  fill($("#panel"), Object.values(VIEWS));
  addEventListener("hashchange", showView);
  // The command line, or a colleague, may have changed things meanwhile.
  document.onvisibilitychange = () => document.hidden || refresh().catch(toast);
  showView();
  startMap();
}

async function signInWithKey(event) {
  event.preventDefault();
  const { key, remember } = event.target.elements;
  await api.request("GET", "sites", { key: key.value.trim() });
  api.storeKey(key.value.trim(), remember.checked);
  await enter();
}

async function start() {
  if (location.hash.startsWith(LINK)) {
    const code = location.hash.slice(LINK.length);
    history.replaceState(null, "", location.pathname);
    try {
      api.storeKey((await api.post("sign-in", { key: code })).key, false);
    } catch (error) {
      if (!api.storedKey()) throw error;
    }
  }
  return api.storedKey() ? enter() : askForKey();
}

on("data", () => {
  const names = new Set([...state.sites.map(({ name }) => name), state.site]);
  fill(
    $("#site"),
    options(
      [...names].map((name) => [name, name]),
      state.site,
    ),
  );
  document.title = `${state.site} · Cellfix`;
});
$("#site").onchange = (event) => refresh(event.target.value).catch(toast);
$("#new-site").onclick = () => newSite().catch(toast);
$("#theme").onclick = toggleTheme;
$("#sign-out").onclick = api.signOut;
$("#sign-in").onsubmit = (event) => signInWithKey(event).catch(askForKey);
addEventListener("hashchange", () => location.hash.startsWith(LINK) && location.reload()); // pasted into this tab
// A file that misses a drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.target.type === "file" || event.preventDefault());
}
start().catch(askForKey);
