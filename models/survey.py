"""Tracks made ready for training: projected, with their cells worked out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.arrays import Bools, Floats, Ints, groups, ranges
from models.cell_survey import survey_cells
from models.cells import CellTable
from models.errors import UntrainableError
from models.grid import Grid
from models.image import UNTIMED_INTERVAL_S
from models.scans import Tracks

MIN_SCANS = 30
MAX_SQUARES = 1_000_000
MAX_REACH_M = 500_000  # From the site's middle. Out there the projection stretches distances by 0.1%.


@dataclass(frozen=True)
class Survey:
    """All of a site's training scans, or a part of them that shares the whole's grid and cell table."""

    tracks: Tracks
    grid: Grid
    table: CellTable
    xy: Floats  # [scans, 2] metres
    operator: Ints  # [scans]
    cell: Ints  # [readings]

    @classmethod
    def of(cls, tracks: Tracks, square_m: float, grid: Grid | None = None) -> Self:
        grid = grid or Grid.around(tracks.lat, tracks.lon, square_m)
        xy = grid.to_metres(tracks.lat, tracks.lon)
        table, cell, operator = survey_cells(tracks, xy)
        return cls(tracks, grid, table, xy, operator, cell)

    def __len__(self) -> int:
        return len(self.tracks)

    def select(self, scans: Ints | Bools) -> Self:
        start = self.tracks.start
        cell = self.cell[ranges(start[:-1][scans], np.diff(start)[scans])]
        return replace(
            self, tracks=self.tracks.select(scans), xy=self.xy[scans], operator=self.operator[scans], cell=cell
        )

    @property
    def clock_s(self) -> Floats:
        """Each scan's time, made up at a steady rate for tracks that have none."""
        return np.where(np.isnan(self.tracks.time_s), np.arange(len(self)) * UNTIMED_INTERVAL_S, self.tracks.time_s)

    @property
    def is_fresh(self) -> Bools:
        """False for a scan that repeats the one before: phones report more often than they measure."""
        tracks, scan = self.tracks, self.tracks.scan_of_reading
        counts = np.diff(tracks.start)
        earlier = tracks.readings[np.arange(len(scan)) - counts[scan]]
        differs = ((tracks.readings != earlier) & ~(np.isnan(tracks.readings) & np.isnan(earlier))).any(axis=1)
        fresh: Bools = np.bincount(scan, differs, len(self)) > 0
        fresh[1:] |= (np.diff(counts) != 0) | (np.diff(tracks.track) != 0)
        fresh[0] = True
        return fresh


def require_trainable(tracks: Tracks, square_m: float) -> None:
    """Raise UntrainableError, with what to do about it, unless the tracks can give a model."""
    if len(tracks) < MIN_SCANS:
        raise UntrainableError(
            f"Too little data: training needs at least {MIN_SCANS} usable scans, and the site has {len(tracks)}. "
            "Flagged scans do not count. Upload a longer survey."
        )
    grid = Grid.around(tracks.lat, tracks.lon, square_m)
    xy = grid.to_metres(tracks.lat, tracks.lon)
    reach_m = np.hypot(*xy.T).max()
    if not reach_m <= MAX_REACH_M:
        raise UntrainableError(
            f"Some scans lie {reach_m / 1000:,.0f} km from the site's middle, and the limit is "
            f"{MAX_REACH_M // 1000} km. Give each area a site of its own, or delete the survey that is out of place."
        )
    squares = len(groups(*grid.squares_at(xy).T)[1])
    if squares == 1 or np.ptp(xy, axis=0).max() < square_m:
        raise UntrainableError(
            f"All the scans fit in one square of {square_m:g} m, so there are no places to tell apart. "
            "Survey a wider area, or lower options.square_m."
        )
    if squares > MAX_SQUARES:
        raise UntrainableError(
            f"The scans cover {squares:,} squares, and the limit is {MAX_SQUARES:,}. "
            "Raise options.square_m, or split the site."
        )
