"""Rehearse on a survey: locate windows of each fold of tracks with a map made from the other folds."""

from typing import NamedTuple

import numpy as np

from models.arrays import Bools, Floats
from models.distortions import distorted_images
from models.estimates import capped_mean_error_m
from models.image import Image
from models.progress import Progress, span
from models.splits import folds, is_surveyed_twice
from models.standard.evidence import Tables, gather
from models.standard.learning import Example
from models.standard.mapping import Mapper
from models.standard.motion import Motion
from models.standard.radio_map import RadioMap
from models.standard.sectors import Sectors
from models.standard.serving import tuning_of
from models.standard.smoother import Smoother, Visits, train_smoother
from models.standard.tuning import DEPARTURES, Tuning
from models.survey import Survey
from models.training import training_device

SMOOTHER_SCANS = 6000
TUNING_EVERY = 4  # Departures are tried on every fourth window,
DEPARTURE_GAIN = 0.97  # and must cut the error to this share.
HOLE_SHARE = 0.12  # Of the scans, cut out of one map to rehearse leaving the surveyed area,
HOLE_WINDOWS = 0.03  # for this share of the windows.


class _Round(NamedTuple):
    radio: RadioMap
    motion: Motion
    windows: list[tuple[Image, Floats]]


class Budget(NamedTuple):
    folds: int
    windows: int
    smoother_steps: int
    epochs: int


class Tuned(NamedTuple):
    tuning: Tuning
    departures: list[str]  # from the defaults
    error_m: float


class Rehearsal:
    def __init__(
        self, survey: Survey, mapped: Survey, sectors: Sectors, budget: Budget, seed: int, progress: Progress
    ) -> None:
        """Train the smoother on the folds, and draw distorted windows. Maps are made from `mapped`, the same scans."""
        self._sectors, self._square_m, random = sectors, float(survey.grid.square_m), np.random.default_rng(seed)
        fold = folds(survey, budget.folds)
        helds = [fold == one for one in np.unique(fold)]
        sizes = [budget.windows * held.sum() // len(survey) for held in helds]
        mappers = [Mapper(mapped.select(~held), sectors) for held in helds]
        # On ground surveyed once, every held scan lies in a gap of the map. That can set a cautious radius, but what
        # it would teach is wrong for a device on the surveyed ground.
        self.is_lifelike = is_surveyed_twice(survey, fold)
        if self.is_lifelike:
            visits = (
                known.visits(Mapper(mapped.select(held), sectors), SMOOTHER_SCANS // len(helds))
                for known, held in zip(mappers, helds, strict=True)
            )
            all_visits = Visits(*map(np.concatenate, zip(*visits, strict=True)))
            self.smoother = train_smoother(
                all_visits, budget.smoother_steps, training_device(), span(progress, 0.1, 0.5)
            )
        else:
            self.smoother = Smoother()

        helds.append(_hole(survey, random))
        sizes.append(round(HOLE_WINDOWS * budget.windows))
        mappers.append(Mapper(mapped.select(~helds[-1]), sectors))
        self._rounds: list[_Round] = []
        for known, held, size in zip(mappers, helds, sizes, strict=True):
            windows = list(distorted_images(survey.select(held), size, random))
            self._rounds.append(_Round(known.radio_map(self.smoother), known.motion(), windows))
            progress(0.5 + 0.5 * len(self._rounds) / len(helds), None)

    def examples(self, tuning: Tuning, every: int = 1) -> list[list[Example]]:
        """Those of each fold, and last those from outside the map."""
        by_round = []
        for radio, motion, windows in self._rounds:
            tables = Tables(self._sectors, radio, motion, tuning, self._square_m)
            tried = ((gather(tables, image), at) for image, at in windows[::every])
            by_round.append([(evidence, truth) for evidence, truth in tried if evidence])
        return by_round

    def tune(self) -> Tuned:
        tuning = tuning_of(Tuning()._asdict())
        taken: list[str] = []
        best_m = self._error_m(tuning)
        for name, changes in DEPARTURES.items() if self.is_lifelike else ():
            trial = tuning_of(tuning._asdict() | changes)
            if (error_m := self._error_m(trial)) < DEPARTURE_GAIN * best_m:
                tuning, taken, best_m = trial, [*taken, name], error_m
        return Tuned(tuning, taken, best_m)

    def _error_m(self, tuning: Tuning) -> float:
        examples = [example for fold in self.examples(tuning, TUNING_EVERY)[:-1] for example in fold]
        answers = [(evidence.xy, np.exp(4 * evidence.journey[:, 0]), truth) for evidence, truth in examples]
        return capped_mean_error_m(answers) if answers else np.inf


def _hole(survey: Survey, random: np.random.Generator) -> Bools:
    distance_m = np.hypot(*(survey.xy - survey.xy[random.integers(len(survey))]).T)
    return np.asarray(np.argsort(np.argsort(distance_m, kind="stable")) <= HOLE_SHARE * len(survey))
