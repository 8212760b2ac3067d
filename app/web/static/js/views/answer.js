// One located window: its figures, its fingerprint image and its likeliest squares, in the panel and on the map.
import * as api from "../api.js";
import { figures, h, note, table } from "../dom.js";
import { cellName, metres, percent, plural } from "../format.js";
import { circle, feature, square } from "../map/geometry.js";

const SQUARES_ON_MAP = 60;
const SQUARES_LISTED = 5;

/** Resolves to the card that shows the answer to a /locate request, and its features for the map. */
export async function explain(request, squareM, truth) {
  const json = { ...request, top_k: SQUARES_ON_MAP };
  const [answer, image] = await Promise.all([api.post("locate", { json }), api.post("locate/image", { json })]);
  return { position: answer.position, card: card(answer, image, truth), features: features(answer, squareM, truth) };
}

function card({ position, radius_m, confidence, grid, warnings }, image, truth) {
  const bar = (p) => [
    h("span.bar", { style: { width: `${Math.ceil((90 * p) / grid[0].probability)}px` } }),
    h("span.share", `${(100 * p).toFixed(1)}%`),
  ];
  return h(
    "article.card",
    figures([
      ["Position", `${position.lat.toFixed(5)}, ${position.lon.toFixed(5)}`],
      [`Radius, ${percent(confidence)}`, metres(radius_m)],
      ...(truth ? [["True error", metres(truth.error_m)]] : []),
    ]),
    h("h3", "Fingerprint"),
    fingerprint(image),
    h(
      `div.columns.${image.cells.length > 9 ? "many" : "few"}`,
      image.cells.map((cell) => h("span", { title: cellName(cell) }, String(cell.pci ?? cell.eci))),
    ),
    h(
      "p.muted.small",
      `${plural(image.cells.length, "cell")}, by PCI. Each has three columns: RSSI, RSRP, and the deviation of RSRQ. The newest scan is at the bottom.`,
    ),
    table(
      ["Likeliest squares", "Probability"],
      grid.slice(0, SQUARES_LISTED).map((each) => [each.square, bar(each.probability)]),
    ),
    warnings.map((warning) => note(warning, "warning")),
  );
}

function fingerprint({ pixels }) {
  const canvas = h("canvas.fingerprint", {
    width: pixels[0].length,
    height: pixels.length,
    role: "img",
    ariaLabel: "The window's image",
  });
  const context = canvas.getContext("2d");
  pixels.forEach((row, y) =>
    row.forEach((value, x) => {
      const heat = Math.min(1, value / (x % 3 === 2 ? 8 : 100)); // a level is dBm + 150; a deviation is a few dB
      context.fillStyle = value ? `hsl(${265 - 215 * heat} 65% ${22 + 42 * heat}%)` : "#10151c";
      context.fillRect(x, y, 1, 1);
    }),
  );
  return canvas;
}

function features({ position, radius_m, grid }, squareM, truth) {
  const shade = ({ probability }) => ({
    kind: "square",
    probability,
    opacity: 0.85 * Math.sqrt(probability / grid[0].probability),
  });
  return [
    circle(position, radius_m, { kind: "radius" }),
    ...grid.filter(({ probability }) => probability > 0.001).map((each) => square(each, squareM, shade(each))),
    feature("Point", [position.lon, position.lat], { kind: "estimate" }),
    ...(truth ? [feature("Point", [truth.true_lon, truth.true_lat], { kind: "truth" })] : []),
  ];
}

export const answerHint = ({ kind, probability }) =>
  ({ estimate: "Located here", truth: "True position", square: `Probability ${(100 * probability).toFixed(1)}%` })[
    kind
  ];
