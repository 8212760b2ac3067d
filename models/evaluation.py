"""How well a model locates geotagged tracks."""

from typing import Any, NamedTuple

import numpy as np

from models.arrays import Floats, Ints, groups, means
from models.errors import NotHereError
from models.estimates import estimate, geometric_median
from models.grid import Grid
from models.model import Model
from models.radius import radius_m
from models.scans import Tracks
from models.windows import WINDOW_SCANS, first_scans

MAX_WINDOWS = 2000
SHORTER_LENGTHS = (1, 5, 15)
SHORTER_EVERY = 5  # Shorter windows are tried at every fifth of the places.
CONFIDENCES = (0.5, 0.68, 0.9, 0.95, 0.99)
AREAS_ACROSS = 8


class Guesses(NamedTuple):
    """One method's answers, in metres; NaN where it refused."""

    position: Floats  # [windows, 2]
    best: Floats  # [windows, 2] a point in its likeliest square


class Trial(NamedTuple):
    truth: Floats  # [windows, 2]
    guesses: dict[str, Guesses]
    radii_m: Floats  # [windows, CONFIDENCES]

    def errors_m(self, method: str) -> Floats:
        return np.asarray(np.hypot(*(self.guesses[method].position - self.truth).T))


def spread_over(tracks: Tracks, most: int = MAX_WINDOWS) -> Ints:
    """The newest scans of evenly spaced windows."""
    count = min(most, len(tracks))
    return np.arange(count) * len(tracks) // max(count, 1)


def try_model(model: Model, tracks: Tracks, newest: Ints, length: int = WINDOW_SCANS) -> Trial:
    guesses = {method: Guesses(*np.full((2, len(newest), 2), np.nan)) for method in ("coarse", "fine")}
    radii_m = np.full((len(newest), len(CONFIDENCES)), np.nan)
    for index, ends in enumerate(zip(first_scans(tracks, length)[newest], newest, strict=True)):
        [outcome] = model.score([tracks.window(*ends)])
        if not isinstance(outcome, NotHereError):
            scores, _ = outcome
            position, signs = estimate(scores)
            coarse, fine = guesses.values()
            coarse.position[index], fine.position[index] = geometric_median(scores.xy, scores.coarse), position
            coarse.best[index], fine.best[index] = scores.xy[scores.coarse.argmax()], scores.xy[scores.fine.argmax()]
            radii_m[index] = [radius_m(model.radius, signs, confidence) for confidence in CONFIDENCES]
    return Trial(model.grid.to_metres(tracks.lat[newest], tracks.lon[newest]), guesses, radii_m)


def try_lengths(model: Model, tracks: Tracks) -> dict[int, Trial]:
    """A trial for each length of window."""
    newest = spread_over(tracks)
    shorter = {length: try_model(model, tracks, newest[::SHORTER_EVERY], length) for length in SHORTER_LENGTHS}
    return shorter | {WINDOW_SCANS: try_model(model, tracks, newest)}


def evaluate(model: Model, tracks: Tracks) -> dict[str, Any]:
    return summarise(try_lengths(model, tracks), model.grid)


def summarise(trials: dict[int, Trial], grid: Grid) -> dict[str, Any]:
    """Errors and radii, over the windows that were answered."""
    full = trials[WINDOW_SCANS]
    error_m = full.errors_m("fine")
    answered = ~np.isnan(error_m)
    radius = [
        {
            "confidence": confidence,
            "coverage": _share(error_m[answered] <= radii),
            "median_m": _metres(np.median(radii)),
        }
        for confidence, radii in zip(CONFIDENCES, full.radii_m[answered].T, strict=True)
        if len(radii)
    ]
    errors = {method: _errors(trials, method, grid) for method in full.guesses if answered.any()}
    return {"windows": len(error_m), "refused_share": _share(~answered), "errors": errors, "radius": radius}


def _errors(trials: dict[int, Trial], method: str, grid: Grid) -> dict[str, Any]:
    full = trials[WINDOW_SCANS]
    answered = ~np.isnan(full.errors_m("fine"))
    error_m, truth = full.errors_m(method)[answered], full.truth[answered]
    is_right = (grid.squares_at(full.guesses[method].best[answered]) == grid.squares_at(truth)).all(axis=1)
    shares = np.linspace(0, 1, 51)
    by_length = {length: trial.errors_m(method)[~np.isnan(trial.errors_m("fine"))] for length, trial in trials.items()}
    return {
        **_middle(error_m),
        **{f"p{percent}_m": _metres(np.percentile(error_m, percent)) for percent in (67, 90, 95)},
        "square_accuracy": _share(is_right),
        "cdf": [{"error_m": _metres(np.quantile(error_m, share)), "share": round(share, 2)} for share in shares],
        "by_window_length": [
            {"scans": length, **_middle(errors)} for length, errors in by_length.items() if len(errors)
        ],
        "by_place": _by_place(truth, error_m, grid),
    }


def _by_place(truth: Floats, error_m: Floats, grid: Grid) -> list[dict[str, Any]]:
    width_m = max(np.ptp(truth, axis=0).max() / AREAS_ACROSS, grid.square_m)
    area, example = groups(*np.floor(truth / width_m).T)
    averages = means(area, np.column_stack((truth, error_m)), len(example))
    rows = zip(*grid.to_degrees(averages[:, :2]), np.bincount(area).tolist(), averages[:, 2], strict=True)
    return [
        {"lat": round(float(lat), 6), "lon": round(float(lon), 6), "windows": windows, "mean_m": _metres(mean_m)}
        for lat, lon, windows, mean_m in rows
    ]


def _middle(error_m: Floats) -> dict[str, float]:
    return {"median_m": _metres(np.median(error_m)), "mean_m": _metres(error_m.mean())}


def _metres(value: Any) -> float:
    return round(float(value), 1)


def _share(flags: Any) -> float:
    return round(float(flags.sum() / max(len(flags), 1)), 3)
