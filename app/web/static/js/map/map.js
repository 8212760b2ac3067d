// The map itself. Everything here may be called before it has loaded, or where it never will.
import * as api from "../api.js";
import { $, fill, toast } from "../dom.js";
import { metres } from "../format.js";
import { mapClass } from "../libraries.js";
import { on } from "../state.js";
import { boundsOf, collection } from "./geometry.js";
import { SOURCES, streetsPaint, styleLayers } from "./style.js";

const { promise: ready, resolve } = Promise.withResolvers();
const withMap = (action) => void ready.then(action);
const shown = {};
const hints = {};
let look = {};
let failure;

export async function startMap() {
  try {
    if (!document.createElement("canvas").getContext("webgl2")) throw new Error("This browser has no WebGL.");
    const source = ([id, tolerance]) => [id, { type: "geojson", data: collection([]), tolerance, buffer: 16 }];
    const style = {
      version: 8,
      sources: Object.fromEntries(Object.entries(SOURCES).map(source)),
      layers: styleLayers(look),
    };
    const flat = { dragRotate: false, touchPitch: false, maxPitch: 0 };
    const map = new (await mapClass())({ container: "map", style, attributionControl: false, maxZoom: 20, ...flat });
    map.touchZoomRotate.disableRotation();
    map.on("mousemove", (event) => showHint(map, event.point));
    map.on("click", (event) => showHint(map, event.point));
    map.on("mouseout", hideHint);
    map.on("movestart", hideHint);
    map.on("move", () => showScale(map));
    map.on("dataloading", () => ($("#map").ariaBusy = true));
    map.on("idle", () => ($("#map").ariaBusy = false));
    map.on("error", ({ sourceId, error }) =>
      toast(sourceId === "streets" ? new Error("The street map could not be loaded.") : error),
    );
    map.once("load", () => resolve(map));
  } catch (error) {
    failure = `${error.message} The map cannot be drawn, but everything else works.`;
    setStatus(null);
  }
}

export function setStatus(text) {
  fill($("#map-status"), failure ?? text).hidden = !(failure ?? text);
}

/** Replaces a source's features. `hint` turns a feature's properties into its tooltip. */
export function show(source, features, hint) {
  hints[source] = hint;
  if (shown[source] === features) return;
  shown[source] = features;
  withMap((map) => map.getSource(source).setData(collection(features)));
}

export function restyle(changes) {
  look = { ...look, ...changes };
  withMap((map) => {
    const repaint = (id, paint) => Object.entries(paint).forEach((entry) => map.setPaintProperty(id, ...entry));
    for (const { id, filter, paint } of styleLayers(look)) {
      map.setFilter(id, filter);
      repaint(id, paint);
    }
    if (map.getLayer("streets")) repaint("streets", streetsPaint());
  });
}

export function fit(features, maxZoom = 17.5) {
  const bounds = boundsOf(features);
  if (!bounds) return;
  withMap((map) => {
    // Clear of the layer bar above, and of the legend below.
    const { clientWidth, clientHeight } = map.getContainer();
    const side = Math.min(70, clientWidth / 8);
    const [top, bottom] = [Math.min(70, clientHeight / 5), Math.min(130, clientHeight / 3.5)];
    map.fitBounds(bounds, { padding: { top, bottom, left: side, right: side }, maxZoom, animate: false });
  });
}

export function keepInView(position) {
  withMap((map) => {
    const { x, y } = map.project(position);
    const { clientWidth, clientHeight } = map.getContainer();
    // The edges lie under the controls.
    if (Math.abs(x / clientWidth - 0.5) > 0.45 || Math.abs(y - clientHeight / 2) > clientHeight / 2 - 48)
      map.jumpTo({ center: position });
  });
}

function showHint(map, { x, y }) {
  const near = map.queryRenderedFeatures([
    [x - 2, y - 2],
    [x + 2, y + 2],
  ]);
  const text = near.map(({ source, properties }) => hints[source]?.(properties)).find(Boolean);
  const tooltip = Object.assign(fill($("#tooltip"), text), { hidden: !text });
  const { clientWidth, clientHeight } = map.getContainer();
  tooltip.style.left = tooltip.style.top = 0; // measure it unsqueezed
  tooltip.style.left = `${Math.min(x + 14, clientWidth - tooltip.offsetWidth - 6)}px`;
  tooltip.style.top = `${Math.min(y + 14, clientHeight - tooltip.offsetHeight - 6)}px`;
}

const hideHint = () => ($("#tooltip").hidden = true);

function showScale(map) {
  const y = map.getContainer().clientHeight / 2;
  const mostM = map.unproject([0, y]).distanceTo(map.unproject([100, y]));
  const decade = 10 ** Math.floor(Math.log10(mostM));
  const lengthM = [5, 2, 1].map((step) => step * decade).find((length) => length <= mostM);
  $("#scale").hidden = map.getZoom() < 3; // it would differ too much across the view
  fill($("#scale"), metres(lengthM)).style.width = `${(100 * lengthM) / mostM}px`;
}

/** The only request that leaves the service, and only on this click. */
async function toggleStreets(map) {
  const { tile_url, tile_attribution } = await api.get("map/settings");
  const wanted = !map.getLayer("streets");
  if (wanted && !tile_url) throw new Error("This service has no street map. Its operator can set CELLFIX_TILE_URL.");
  if (wanted) {
    const source = { type: "raster", tiles: [tile_url], tileSize: 256, maxzoom: 19 };
    map.addLayer({ id: "streets", type: "raster", source, paint: streetsPaint() }, map.getLayersOrder()[0]);
  } else {
    map.removeLayer("streets");
    map.removeSource("streets");
  }
  $("#streets").ariaPressed = wanted;
  fill($("#attribution"), wanted && tile_attribution);
}

on("theme", () => restyle());
$("#streets").onclick = () => ready.then(toggleStreets).catch(toast);
$("#zoom-in").onclick = () => withMap((map) => map.zoomIn());
$("#zoom-out").onclick = () => withMap((map) => map.zoomOut());
$("#fit").onclick = () => fit(shown.tracks ?? []);
