"""The windows that the networks learn from, and the squares that are their classes."""

from typing import NamedTuple, Self

import numpy as np

from models.arrays import Floats, Ints, groups
from models.errors import UntrainableError
from models.grid import Grid
from models.survey import Survey
from models.windows import WINDOW_SCANS

MAX_SQUARES = 20_000  # Each is a row in two dense layers: 80 MB in all.


class Lesson(NamedTuple):
    """Inputs come as one array: the training windows, then those on which the epoch is picked, then any others."""

    squares: Ints  # [classes, 2]
    centres: Floats
    label: Ints  # [training windows] each one's class
    truth: Floats  # [picking windows, 2]
    square_m: float
    pick_by_accuracy: bool  # or else by metres

    @classmethod
    def of(cls, grid: Grid, training_xy: Floats, picking_xy: Floats, pick_by_accuracy: bool = False) -> Self:
        squares = grid.squares_at(training_xy)
        label, example = groups(*squares.T)
        if len(example) < 2 or not len(picking_xy):
            raise UntrainableError(
                "Too little data: once some is set aside to pick the best epoch, the rest has no two squares to tell "
                "apart. Upload a longer survey, or lower options.square_m."
            )
        if len(example) > MAX_SQUARES:
            raise UntrainableError(
                f"The scans cover {len(example):,} squares, and the paper recipe's limit is {MAX_SQUARES:,}. "
                "Raise options.square_m, or use the standard recipe."
            )
        squares = squares[example]
        return cls(squares, grid.centres_of(squares), label, picking_xy, grid.square_m, pick_by_accuracy)

    @property
    def picking(self) -> slice:
        return slice(len(self.label), len(self.label) + len(self.truth))

    def merit(self, chosen: Ints) -> tuple[float, float]:
        """How good an epoch is, from the class that it chose for each picking window. More is better."""
        offset = self.centres[chosen] - self.truth
        accuracy = float((np.abs(offset).max(axis=1) <= self.square_m / 2).mean())
        return accuracy * self.pick_by_accuracy, -float(np.hypot(*offset.T).mean())


def visits(survey: Survey) -> tuple[Ints, Ints]:
    """A visit is a track's unbroken run in one square. Gives each scan's place in its visit, from 0, and the length."""
    key = np.column_stack((survey.tracks.track, survey.grid.squares_at(survey.xy)))
    first = np.flatnonzero(np.concatenate(([True], np.diff(key, axis=0).any(axis=1))))
    length = np.diff(first, append=len(survey))
    return np.arange(len(survey)) - np.repeat(first, length), np.repeat(length, length)


def newest_scans(survey: Survey) -> Ints:
    """Where windows end. A visit that fills a window is cut into whole ones; on the move the window slides."""
    place, length = visits(survey)
    return np.flatnonzero((length < WINDOW_SCANS) | (place % WINDOW_SCANS == WINDOW_SCANS - 1))


def thinned(indices: Ints, most: int) -> Ints:
    count = min(most, len(indices))
    return indices[np.arange(count) * len(indices) // max(count, 1)]
