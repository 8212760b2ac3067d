"""One run: a method trained with one seed, and scored on the test windows."""

import time
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch

from models.evaluation import Guesses, try_model
from models.experiments.baselines import BASELINES, guesses_of
from models.experiments.protocols import Problem, as_published, held_out
from models.model import Model
from models.options import Options
from models.paper.learning import train_localizers
from models.paper.settings import Settings
from models.pipeline import fit_model
from models.progress import Progress
from models.scans import Tracks
from models.survey import Survey, require_trainable

# Rough seconds for a thousand windows on one core. Only their ratios matter: they share out a study's progress.
RUN_S = {"standard": 25.0}  # Any other method spends about 1 outside its epochs.
EPOCH_S = {"mlp": 0.05, "cnn": 30.0, "paper": 80.0}
SMALLEST_SHARE = 0.06  # Of an epoch at 224 x 224: what smaller images do not save.


class Run(NamedTuple):
    method: str
    options: Options
    as_published: bool
    most_windows: int  # in each of training, validation and test


def expected_cost(run: Run) -> float:
    """Methods differ thousands of times over, so a count of runs says nothing of the time left."""
    settings, epoch_s = Settings.of(run.options), EPOCH_S.get(run.method, 0)
    if run.method != "mlp":
        epoch_s *= SMALLEST_SHARE + (1 - SMALLEST_SHARE) * (settings.image_size / 224) ** 2
    if run.method == "paper" and settings.fingerprint == "united-branch":
        epoch_s *= 2
    return RUN_S.get(run.method, 1) + settings.epochs * epoch_s


def perform(run: Run, tracks: Tracks, progress: Progress) -> list[dict[str, Any]]:
    """A row of results for each of the method's localizers."""
    require_trainable(tracks, run.options.square_m)
    survey, seed = Survey.of(tracks, run.options.square_m), run.options.seed
    problem = as_published(survey, run.most_windows, seed) if run.as_published else held_out(survey, run.most_windows)
    torch.manual_seed(seed)
    began_s = time.process_time()
    guesses = _guesses(run, problem, progress)
    cpu_s = round(time.process_time() - began_s, 1)
    return [{"localizer": name, **_scored(problem, each), "cpu_s": cpu_s} for name, each in guesses.items()]


def _guesses(run: Run, problem: Problem, progress: Progress) -> dict[str, Guesses]:
    settings, options = Settings.of(run.options), run.options
    if run.method == "paper":
        lesson = problem.lesson(problem.training)
        probabilities = train_localizers(problem.pictures(settings), lesson, settings, progress)[1]
        coarse, fine = probabilities[-len(problem.test) :].swapaxes(0, 1)
        return {"coarse": guesses_of(lesson, coarse), "fine": guesses_of(lesson, fine)}
    if run.method == "standard":
        known = Survey.of(problem.survey.tracks.select(problem.known), options.square_m, problem.survey.grid)
        own_options = Options(options.square_m, options.seed, options.effort)
        model = Model.load(fit_model(known, "standard", own_options, progress))
        return {"fine": try_model(model, problem.cut.tracks, problem.test).guesses["fine"]}
    return {"": BASELINES[run.method](problem, settings, progress)}


def _scored(problem: Problem, guesses: Guesses) -> dict[str, Any]:
    """A refused window is in the wrong square, and has no error in metres."""
    grid, truth = problem.survey.grid, problem.survey.xy[problem.test]
    answered = ~np.isnan(guesses.position[:, 0])
    error_m = np.hypot(*(guesses.position - truth)[answered].T)
    is_right = (grid.squares_at(guesses.best[answered]) == grid.squares_at(truth[answered])).all(axis=1)
    measures = (np.median(error_m), error_m.mean(), np.percentile(error_m, 90)) if len(error_m) else ()
    metres = zip_longest(("median_m", "mean_m", "p90_m"), (round(float(value), 1) for value in measures))
    return {
        "square_accuracy": round(float(is_right.sum() / len(truth)), 4),
        **dict(metres),
        "refused_share": round(float(1 - answered.mean()), 4),
        "training_windows": len(problem.training),
        "test_windows": len(truth),
    }
