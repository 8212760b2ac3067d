// A located file: its two tracks for the map, and a player that steps through its windows.
import { figures, h } from "../dom.js";
import { count, metres, percent } from "../format.js";
import { feature } from "../map/geometry.js";

const FRAME_MS = 120;

export function trackFeatures(scans) {
  const tagged = scans.map(({ properties }) => properties).filter(({ true_lat }) => true_lat != null);
  const line = (track) =>
    feature(
      "LineString",
      track.map((p) => [p.true_lon, p.true_lat]),
      { kind: "truth" },
    );
  const estimates = scans.filter(({ geometry }) => geometry).map(({ geometry }) => geometry.coordinates);
  return [
    ...[...Map.groupBy(tagged, ({ track }) => track).values()].map(line),
    feature("MultiPoint", estimates, { kind: "estimate" }),
  ];
}

/** The scans of the window that ends at `newest`, as /locate takes them. */
export const windowAt = (scans, newest) =>
  scans
    .slice(newest + 1 - scans[newest].properties.window_scans, newest + 1)
    .map(({ properties: { time, cells } }) => (time ? { time, cells } : { cells }));

function summary(scans) {
  const scored = scans.map(({ properties }) => properties).filter(({ error_m }) => error_m != null);
  const errors = Float64Array.from(scored, ({ error_m }) => error_m).sort();
  const held = scored.filter(({ error_m, radius_m }) => error_m <= radius_m).length;
  const scores = [
    ["Median error", metres(errors[errors.length >> 1])],
    ["Within the radius", percent(held / scored.length)],
  ];
  return figures([
    ["Located", `${count(scans.filter(({ geometry }) => geometry).length)} of ${count(scans.length)}`],
    ...(scored.length ? scores : []),
  ]);
}

/** Calls `showScan(index)` for one scan at a time, always the latest one asked for. `shown` awaits the first. */
export function player(scans, showScan) {
  const slider = h("input.grow", { type: "range", min: 0, max: scans.length - 1, ariaLabel: "Scan", oninput: run });
  const play = h("button.play", { onclick: () => setPlaying(!playing) }, "Play");
  const place = h("span.muted.small");
  let [playing, running, shown] = [false, false, -1];

  function setPlaying(value) {
    playing = value;
    play.textContent = playing ? "Pause" : "Play";
    if (playing && slider.value === slider.max) slider.value = 0;
    run();
  }

  async function run() {
    if (running) return;
    running = true;
    while (playing || shown !== slider.valueAsNumber) {
      if (shown === slider.valueAsNumber) slider.stepUp();
      shown = slider.valueAsNumber;
      place.textContent = `Scan ${count(shown + 1)}`;
      await Promise.all([showScan(shown), playing && new Promise((resolve) => setTimeout(resolve, FRAME_MS))]);
      if (slider.value === slider.max || !slider.checkVisibility()) setPlaying(false);
    }
    running = false;
  }

  const fullest = Math.max(...scans.slice(0, 100).map(({ properties }) => properties.window_scans));
  slider.value = scans.findIndex(({ properties }) => properties.window_scans === fullest);
  return { controls: [summary(scans), h("div.row", play, slider, place)], shown: run() };
}
