"""Hold scans out by whole tracks. Neighbouring scans repeat each other, so any finer split leaks."""

from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from models.arrays import Bools, Floats, Ints, groups, starts_of
from models.survey import Survey
from models.windows import WINDOW_SCANS

Split = Literal["tracks", "time-blocks"]

HELD_OUT_SHARE = 0.25
BLOCK_SCANS = 15
REVISIT_M = 30  # A scan this close to one of another track is on ground surveyed twice.
MIN_REVISITED = 0.2  # With less of it, held-out tracks would only measure places that nobody surveyed.


def hold_out(survey: Survey) -> tuple[Bools, Split]:
    """The validation scans: the latest tracks or, where those would show nothing, blocks of time."""
    rank = _track_ranks(survey)
    ends = starts_of(np.bincount(rank))[1:-1]
    if len(ends):
        held = rank > np.abs(ends - (1 - HELD_OUT_SHARE) * len(survey)).argmin()
        if _resurveyed(survey, held).mean() >= MIN_REVISITED:
            return held, "tracks"
    return _time_blocks(survey, round(1 / HELD_OUT_SHARE)) == 2, "time-blocks"


def folds(survey: Survey, count: int) -> Ints:
    """Each scan's fold, of `count` or fewer: tracks that are close in time share one."""
    rank = _track_ranks(survey)
    sizes = np.bincount(rank)
    middles = np.cumsum(sizes) - sizes / 2
    fold = rank if len(sizes) <= count else groups((middles * count // len(survey))[rank])[0]
    if fold.max() > 0:
        revisited = sum(np.isfinite(_gaps_m(survey, fold == one)).sum() for one in range(fold.max() + 1))
        if revisited >= MIN_REVISITED * len(survey):
            return fold
    return _time_blocks(survey, count)


def is_surveyed_twice(survey: Survey, fold: Ints) -> bool:
    """Whether the folds are of tracks that cover the same ground, and so show what a later visit will find."""
    if len(groups(survey.tracks.track, fold)[1]) > len(groups(survey.tracks.track)[1]):
        return False
    return bool(sum(_resurveyed(survey, fold == one).sum() for one in np.unique(fold)) >= MIN_REVISITED * len(survey))


def _track_ranks(survey: Survey) -> Ints:
    """Each scan's track, numbered by when it began. Tracks without times come first."""
    track, first_scan = groups(survey.tracks.track)
    began_s = np.nan_to_num(survey.tracks.time_s[first_scan], nan=-np.inf)
    return np.argsort(np.argsort(began_s, kind="stable"))[track]


def _gaps_m(survey: Survey, held: Bools) -> Floats:
    """From each held scan to the nearest other; infinite beyond REVISIT_M."""
    return np.asarray(cKDTree(survey.xy[~held]).query(survey.xy[held], distance_upper_bound=REVISIT_M)[0])


def _resurveyed(survey: Survey, held: Bools) -> Bools:
    """Which held scans lie where others were taken. A stay surveys its own square, and not the next."""
    track, first_scan = groups(survey.tracks.track[held])
    moved_m = np.hypot(*(survey.xy[held] - survey.xy[held][first_scan[track]]).T)
    is_stay = (np.bincount(track) >= WINDOW_SCANS) & (np.bincount(track, moved_m > survey.grid.square_m) == 0)
    return np.asarray(_gaps_m(survey, held) < np.where(is_stay[track], survey.grid.square_m / 2, np.inf))


def _time_blocks(survey: Survey, count: int) -> Ints:
    return np.arange(len(survey)) // min(BLOCK_SCANS, max(1, len(survey) // (2 * count))) % count
