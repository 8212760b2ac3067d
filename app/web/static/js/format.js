// Numbers, times and ids as people read them.

const MISSING = "–";

export const count = (n) => n.toLocaleString("en");
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
// Near the ends it takes a decimal, so that "nearly all" does not read as "all".
export const percent = (share) =>
  share == null ? MISSING : `${+(share * 100).toFixed(Math.abs(share - 0.5) > 0.49 ? 1 : 0)}%`;
export const shortId = (id) => id.slice(-8);
export const words = (name) => name.replaceAll(/[-_]/g, " ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const duration = (s) => (s < 90 ? `${Math.max(1, Math.round(s))} s` : `${Math.round(s / 60)} min`);

/** For a table whose head gives the unit. */
export const bareMetres = (m) => (m == null ? MISSING : count(+m.toFixed(m < 10 ? 1 : 0)));

export function metres(m) {
  if (m == null) return MISSING;
  return m >= 1000 ? `${+(m / 1000).toFixed(1)} km` : `${bareMetres(m)} m`;
}

export function cellName({ pci, earfcn, eci }) {
  if (pci == null) return `ECI ${eci}`;
  return earfcn == null ? `PCI ${pci}` : `PCI ${pci} · EARFCN ${earfcn}`;
}
