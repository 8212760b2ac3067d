// GeoJSON shapes around a position. They are small enough to treat the Earth as flat.

const METRES_PER_DEGREE = 111_320;

export const collection = (features) => ({ type: "FeatureCollection", features });
export const feature = (type, coordinates, properties = {}) => ({
  type: "Feature",
  geometry: { type, coordinates },
  properties,
});

function ring({ lat, lon }, reachM, corners) {
  const reach = reachM / METRES_PER_DEGREE;
  const corner = (_, i) => {
    const angle = (2 * Math.PI * ((i % corners) + 0.5)) / corners;
    return [lon + (reach * Math.cos(angle)) / Math.cos((lat * Math.PI) / 180), lat + reach * Math.sin(angle)];
  };
  return [Array.from({ length: corners + 1 }, corner)];
}

export const circle = (centre, radiusM, properties) => feature("Polygon", ring(centre, radiusM, 64), properties);
export const square = (centre, sideM, properties) =>
  feature("Polygon", ring(centre, sideM / Math.SQRT2, 4), properties);

/** [west, south, east, north], or null when nothing has a position. */
export function boundsOf(features) {
  let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
  const visit = (coordinates) => {
    if (typeof coordinates[0] !== "number") return coordinates.forEach(visit);
    const [lon, lat] = coordinates;
    [west, south, east, north] = [Math.min(west, lon), Math.min(south, lat), Math.max(east, lon), Math.max(north, lat)];
  };
  features.forEach(({ geometry }) => visit(geometry?.coordinates ?? []));
  return west <= east ? [west, south, east, north] : null;
}
