"""The two ways to cut a survey into windows for training, picking the epoch and testing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, groups, ranges
from models.errors import UntrainableError
from models.paper.lesson import Lesson, newest_scans, thinned, visits
from models.paper.pictures import DEVIATION_COLUMN, Frame, Pictures
from models.paper.settings import Settings
from models.scans import RSRQ
from models.splits import hold_out
from models.survey import Survey
from models.windows import WINDOW_SCANS, first_scans


class Problem(NamedTuple):
    """Windows are named by their newest scans."""

    survey: Survey
    cut: Survey  # the same scans, with a new track wherever a window may not reach back
    training: Ints
    validation: Ints
    test: Ints
    as_published: bool

    def scans_of(self, newest: Ints) -> Ints:
        first = first_scans(self.cut.tracks)[newest]
        return np.unique(ranges(first, newest - first + 1))

    @property
    def known(self) -> Ints:
        """The scans for a method that picks no epoch: the paper's 80%."""
        return self.scans_of(np.concatenate((self.training, self.validation)))

    @property
    def picking(self) -> Ints:
        return self.test if self.as_published else self.validation

    def lesson(self, training: Ints) -> Lesson:
        xy = self.survey.xy
        return Lesson.of(self.survey.grid, xy[training], xy[self.picking], pick_by_accuracy=self.as_published)

    def in_order(self, training: Ints) -> Ints:
        """As a lesson wants its inputs. The test windows come last."""
        return np.concatenate((training, self.test) if self.as_published else (training, self.validation, self.test))

    def pictures(self, settings: Settings) -> Pictures:
        frame = Frame.of(self.survey.select(self.scans_of(self.training)), settings)
        newest = self.in_order(self.training)
        pictures = frame.pictures(self.cut, newest)
        if self.as_published:
            deviation = _deviation_by_square(self.survey, frame.cells)[newest]
            pictures[:, :, DEVIATION_COLUMN::3] = deviation.round()[:, None]
        return pictures


def held_out(survey: Survey, most_windows: int) -> Problem:
    """Test on the latest tracks, and pick the epoch on the latest of the others."""
    is_test, _ = hold_out(survey)
    part = 2 * is_test.astype(np.int64)
    part[~is_test] = hold_out(survey.select(~is_test))[0]
    cut = _with_tracks(survey, np.cumsum(np.diff(groups(survey.tracks.track, part)[0], prepend=-1) != 0))
    newest = newest_scans(cut)
    return _problem(survey, cut, [newest[part[newest] == one] for one in range(3)], most_windows, as_published=False)


def as_published(survey: Survey, most_windows: int, seed: int) -> Problem:
    """Disjoint windows within each square, shuffled into 60/20/20. A visit too short for a window makes a short one."""
    place, length = visits(survey)
    cut = _with_tracks(survey, np.cumsum(place % WINDOW_SCANS == 0))
    newest = np.flatnonzero(place % WINDOW_SCANS == np.minimum(length, WINDOW_SCANS) - 1)
    shuffled = np.random.default_rng(seed).permutation(newest)
    parts = np.split(shuffled, [len(newest) * 3 // 5, len(newest) * 4 // 5])
    return _problem(survey, cut, parts, most_windows, as_published=True)


def _problem(survey: Survey, cut: Survey, parts: list[Ints], most_windows: int, as_published: bool) -> Problem:
    if not all(map(len, parts)):
        raise UntrainableError("Too little data to split into training, validation and test. Use a longer survey.")
    training, validation, test = (thinned(part, most_windows) for part in parts)
    return Problem(survey, cut, training, validation, test, as_published)


def _with_tracks(survey: Survey, track: Ints) -> Survey:
    return replace(survey, tracks=replace(survey.tracks, track=track))


def _deviation_by_square(survey: Survey, cells: Ints) -> Floats:
    """Equation 1 as it is written, over all of a square's data: [scans, cells]. It gives the label away."""
    square, example = groups(*survey.grid.squares_at(survey.xy).T)
    rsrq = survey.tracks.readings[:, RSRQ]
    used = np.isin(survey.cell, cells) & ~np.isnan(rsrq)
    slot = square[survey.tracks.scan_of_reading[used]] * len(cells) + np.searchsorted(cells, survey.cell[used])
    count, total, squared = (np.bincount(slot, rsrq[used] ** power, len(example) * len(cells)) for power in range(3))
    variance = (squared - total**2 / np.maximum(count, 1)) / np.maximum(count, 1)
    deviation: Floats = np.sqrt(variance.clip(0), dtype=np.float32).reshape(len(example), -1)[square]
    return deviation
