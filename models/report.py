"""A model's report: its errors on held-out tracks beside a baseline, and where to survey next."""

from itertools import starmap
from typing import Any

import numpy as np

from models.arrays import Bools, Floats, groups
from models.evaluation import SHORTER_EVERY, Guesses, Trial, spread_over, summarise, try_lengths
from models.model import Coverage, Model
from models.splits import Split
from models.survey import Survey
from models.windows import WINDOW_SCANS
from models.wknn import Wknn

SPLIT_NOTES = {
    "tracks": "Measured on the latest whole tracks, by a model trained without them. The served model was then "
    "made from every track.",
    "time-blocks": "No later track revisits the surveyed ground, so blocks of time were held out. That shows how well "
    "the model fills gaps within one recording. It cannot show what another day, device or direction does to the "
    "errors: survey the area again to learn that.",
}
SUGGESTIONS = 10  # For each of the two reasons.
SUGGESTION_GAP_M = 60.0
CONFUSED_FACTOR = 3  # A square is confused when its error is this many times the median, and over two squares.


def measure(model: Model, survey: Survey, held: Bools, split: Split) -> tuple[dict[str, Any], Coverage]:
    """The measured part of the report, for a model that was trained without the `held` scans."""
    later, baseline = survey.select(held), Wknn(survey.select(~held))
    trials, newest = try_lengths(model, later.tracks), spread_over(later.tracks)
    for length, trial in trials.items():
        positions = baseline.locate(later, newest if length == WINDOW_SCANS else newest[::SHORTER_EVERY], length)
        trial.guesses["wknn"] = Guesses(positions, positions)

    report = summarise(trials, survey.grid)
    report["validation"] = {"split": split, "windows": report.pop("windows"), "note": SPLIT_NOTES[split]}
    coverage = cover(survey, trials[WINDOW_SCANS])
    report["survey_next"] = _survey_next(survey, coverage, report["errors"].get("fine", {}).get("median_m", 0))
    return report, coverage


def describe_data(survey: Survey) -> dict[str, Any]:
    time_s = survey.tracks.time_s
    return {
        "scans": len(survey),
        "tracks": len(np.unique(survey.tracks.track)),
        "cells": len(survey.table.pci),
        "squares": len(groups(*survey.grid.squares_at(survey.xy).T)[1]),
        "newest_time_s": None if np.isnan(time_s).all() else float(np.nanmax(time_s)),
    }


def cover(survey: Survey, trial: Trial | None = None) -> Coverage:
    error_m, truth = (trial.errors_m("fine"), trial.truth) if trial else (np.empty(0), np.empty((0, 2)))
    answered = ~np.isnan(error_m)
    squares = survey.grid.squares_at(np.concatenate((survey.xy, truth[answered])))
    square, example = groups(*squares.T)
    surveyed, tried, size = square[: len(survey)], square[len(survey) :], len(example)
    tracks = np.bincount(surveyed[groups(surveyed, survey.tracks.track)[1]], minlength=size)
    windows = np.bincount(tried, minlength=size)
    mean_m = np.bincount(tried, error_m[answered], size) / np.where(windows, windows, np.nan)
    return Coverage(squares[example], tracks, np.bincount(surveyed, minlength=size), mean_m)


def _survey_next(survey: Survey, coverage: Coverage, median_m: float) -> list[dict[str, Any]]:
    grid, error_m = survey.grid, np.nan_to_num(coverage.error_m)
    centres = grid.centres_of(coverage.squares)
    confused = _spaced(centres, error_m * (error_m > max(CONFUSED_FACTOR * median_m, 2 * grid.square_m)))
    # One square seen once may be GPS noise beside a busy road. Many together are a gap in the survey.
    block = groups(*np.floor(centres / max(SUGGESTION_GAP_M, 4 * grid.square_m)).T)[0]
    once = coverage.tracks == 1
    lonely = _spaced(
        centres, once * np.bincount(block, once)[block] / np.bincount(block, coverage.tracks)[block] ** 0.5
    )

    reasons = dict.fromkeys(lonely, "seen by only one track")
    reasons |= {square: f"often confused: {error_m[square]:.0f} m of error on held-out windows" for square in confused}
    chosen = list(dict.fromkeys(confused + lonely))
    described = starmap(grid.describe, coverage.squares[chosen].tolist())
    return [{**about, "reason": reasons[square]} for square, about in zip(chosen, described, strict=True)]


def _spaced(xy: Floats, need: Floats) -> list[int]:
    """The neediest points, but none beside another."""
    chosen: list[int] = []
    while len(chosen) < SUGGESTIONS and need.max() > 0:
        chosen.append(int(need.argmax()))
        need = need * (np.hypot(*(xy - xy[chosen[-1]]).T) > SUGGESTION_GAP_M)
    return chosen
