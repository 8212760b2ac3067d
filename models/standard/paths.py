"""How the surveyors moved: smoothed positions, headings and speeds, from fixes alone."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, starts_of
from models.compiled import compiled

LINK_S = 15.0  # Between fixes further apart than this, or than LINK_M, the path is unknown.
LINK_M = 200.0
DEAD_BAND_M = 8.0  # A fix this close to the last one is jitter, not movement.
CHORD_M = 10.0  # A heading is that of the chord from this far behind to this far ahead.
SAMPLE_M = 2.0


class Points(NamedTuple):
    """Points on the surveyed paths. The heading is a unit vector, or zero where it is unknown."""

    track: Ints
    xy: Floats
    heading: Floats
    speed_mps: Floats  # NaN where unknown

    @classmethod
    def joined(cls, parts: list["Points"]) -> "Points":
        return cls._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def select(self, rows: Ints) -> "Points":
        return Points(self.track[rows], self.xy[rows], self.heading[rows], self.speed_mps[rows])


def trace(track: Ints, time_s: Floats, fixes: Floats) -> tuple[Points, Points]:
    """One point for each scan, and points every SAMPLE_M along the paths between the scans."""
    xy = _despiked(track, time_s, fixes)
    step_s, step_m = np.diff(time_s), np.hypot(*np.diff(xy, axis=0).T)
    linked = (np.diff(track) == 0) & (step_s <= LINK_S) & (step_m <= np.minimum(LINK_M, 30 + 45 * step_s))
    bounds = starts_of(np.bincount(np.concatenate(([0], np.cumsum(~linked)))))

    scans = Points(track, xy, np.zeros_like(xy), np.full(len(xy), np.nan))
    samples = [scans.select(np.arange(0))]
    for run in np.flatnonzero(np.diff(bounds) > 1):
        rows = np.arange(bounds[run], bounds[run + 1])
        time = time_s[rows]
        corners = rows[_corners(xy[rows])]
        if len(corners) == 1:
            scans.speed_mps[rows] = 0 if time[-1] - time[0] >= 5 else np.nan
            continue
        arc_m = np.concatenate(([0], np.cumsum(np.hypot(*np.diff(xy[corners], axis=0).T))))
        before, after = np.maximum(time - 1, time[0]), np.minimum(time + 1, time[-1])
        arc_before, arc_now, arc_after = np.interp([before, time, after], time_s[corners], arc_m)
        scans.speed_mps[rows] = (arc_after - arc_before) / np.maximum(after - before, 1e-3)
        scans.heading[rows] = _along(xy[corners], arc_m, arc_now)[1]

        at_m = np.arange(0, arc_m[-1], SAMPLE_M)
        speed_mps = np.interp(np.interp(at_m, arc_m, time_s[corners]), time, scans.speed_mps[rows])
        samples.append(Points(np.full(len(at_m), track[rows[0]]), *_along(xy[corners], arc_m, at_m), speed_mps))
    return scans, Points.joined(samples)


def _despiked(track: Ints, time_s: Floats, fixes: Floats) -> Floats:
    """The median of five fixes, where they come quickly. It leaves steady motion as it is."""
    middle = 2 + np.flatnonzero((track[4:] == track[:-4]) & (time_s[4:] - time_s[:-4] <= 8))
    xy = fixes.copy()
    xy[middle] = np.median(fixes[middle[:, None] + np.arange(-2, 3)], axis=1)
    return xy


@compiled
def _corners(xy: Floats) -> Ints:
    kept = [0]
    for index in range(1, len(xy)):
        if np.hypot(xy[index, 0] - xy[kept[-1], 0], xy[index, 1] - xy[kept[-1], 1]) >= DEAD_BAND_M:
            kept.append(index)
    return np.array(kept)


def _along(corners: Floats, arc_m: Floats, at_m: Floats) -> tuple[Floats, Floats]:
    """Positions and headings at some distances along a line."""
    distances_m = at_m + np.array([[-CHORD_M], [0], [CHORD_M]])
    behind, here, ahead = np.stack([np.interp(distances_m, arc_m, axis) for axis in corners.T], axis=-1)
    return here, unit(ahead - behind)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]
    return scaled
