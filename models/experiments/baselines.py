"""The rivals of section 8.5, with KNN and WKNN. Each gives its guesses for the test windows."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

from models.arrays import Floats, Ints
from models.estimates import geometric_median
from models.evaluation import Guesses
from models.experiments.protocols import Problem
from models.paper.hardware import memory_kept
from models.paper.learning import learn, outputs
from models.paper.lesson import Lesson, thinned
from models.paper.networks import Perceptron, Resizer
from models.paper.pictures import Frame
from models.paper.settings import Settings
from models.progress import Progress
from models.scans import RSRP, RSRQ, RSSI
from models.training import training_device
from models.windows import WINDOW_SCANS
from models.wknn import NEIGHBOURS, Wknn

MAX_SCANS = 20_000  # An SVM's time grows with the square of this.
UNHEARD = (-150, -150, -40)  # RSSI, RSRP and RSRQ
GRNN_SMOOTHING = 1.0
MLP_LAYERS, MLP_WIDTH = 3, 200
CNN_CHANNELS = (16, 32, 64)
CNN_POOLED = 4


def guesses_of(lesson: Lesson, probabilities: Floats) -> Guesses:
    positions = [geometric_median(lesson.centres, np.ascontiguousarray(row)) for row in probabilities]
    return Guesses(np.array(positions), lesson.centres[probabilities.argmax(axis=1)])


def raw_levels(problem: Problem, settings: Settings, training: Ints, scans: Ints) -> Floats:
    """[scans, 3 * cells]: single scans' RSSI, RSRP and RSRQ, standardised by those of the `training` scans."""
    cells = Frame.of(problem.survey.select(training), settings).cells

    def levels(part: Ints) -> Floats:
        survey = problem.survey.select(part)
        used = np.isin(survey.cell, cells)
        heard = survey.tracks.readings[used][:, [RSSI, RSRP, RSRQ]]
        table = np.tile(np.array(UNHEARD, np.float32), (len(part), len(cells), 1))
        slots = survey.tracks.scan_of_reading[used], np.searchsorted(cells, survey.cell[used])
        table[slots] = np.where(np.isnan(heard), UNHEARD, heard)
        return table.reshape(len(part), -1)

    known = levels(training)
    varies = np.ptp(known, axis=0) > 0  # A level that the survey lacks is no predictor.
    varies[0] |= not varies.any()
    return np.asarray(StandardScaler().fit(known[:, varies]).transform(levels(scans)[:, varies]))


def _shallow(problem: Problem, settings: Settings) -> tuple[Ints, Floats, Floats]:
    scans = thinned(problem.known, MAX_SCANS)
    levels = raw_levels(problem, settings, scans, np.concatenate((scans, problem.test)))
    return scans, levels[: len(scans)], levels[len(scans) :]


def _classified(problem: Problem, scans: Ints, known: Floats, asked: Floats, classifier: SVC) -> Guesses:
    lesson = problem.lesson(scans)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there are many classes
        centres = lesson.centres[classifier.fit(known, lesson.label).predict(asked)]
    return Guesses(centres, centres)


def knn(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    scans, known, asked = _shallow(problem, settings)
    return _classified(problem, scans, known, asked, KNeighborsClassifier(min(NEIGHBOURS, len(scans))))


def svm(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    """A kernel scale of sqrt(P) / 4, for P predictors, is a gamma of 16 / P."""
    scans, known, asked = _shallow(problem, settings)
    return _classified(problem, scans, known, asked, SVC(gamma=16 / known.shape[1]))


def grnn(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    scans, known, asked = _shallow(problem, settings)
    weights = softmax(-euclidean_distances(asked, known, squared=True) / (2 * GRNN_SMOOTHING**2), axis=1)
    positions = weights @ problem.survey.xy[scans]
    return Guesses(positions, positions)


def wknn(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    """The baseline of a model's report."""
    positions = Wknn(problem.cut.select(problem.known)).locate(problem.cut, problem.test, WINDOW_SCANS)
    return Guesses(positions, positions)


def mlp(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    scans = thinned(problem.scans_of(problem.training), MAX_SCANS)
    lesson, levels = problem.lesson(scans), raw_levels(problem, settings, scans, problem.in_order(scans))
    shape = settings._replace(hidden_layers=MLP_LAYERS, activation="selu")
    network = Perceptron(levels.shape[1], len(lesson.squares), shape, width=MLP_WIDTH)
    return _learnt(network, torch.from_numpy(levels), problem, lesson, settings, progress)


def cnn(problem: Problem, settings: Settings, progress: Progress) -> Guesses:
    """The paper does not describe its CNN. This one has the recipe's images, head and schedule, and no shortcuts."""
    lesson, pictures = problem.lesson(problem.training), problem.pictures(settings)
    network = nn.Sequential(Resizer(pictures.shape[2] // 3, "united-direct", settings))
    for inputs, channels in zip((1, *CNN_CHANNELS), CNN_CHANNELS, strict=False):
        network += nn.Sequential(nn.Conv2d(inputs, channels, 3, padding=1), nn.BatchNorm2d(channels))
        network += nn.Sequential(nn.MaxPool2d(2), nn.ReLU())
    head = Perceptron(CNN_CHANNELS[-1] * CNN_POOLED**2, len(lesson.squares), settings)
    network += nn.Sequential(nn.AdaptiveAvgPool2d(CNN_POOLED), nn.Flatten(), head)
    return _learnt(network, torch.from_numpy(pictures), problem, lesson, settings, progress)


@memory_kept()
def _learnt(
    network: nn.Module, inputs: torch.Tensor, problem: Problem, lesson: Lesson, settings: Settings, progress: Progress
) -> Guesses:
    inputs = inputs.to(training_device())
    learn("baseline", network, inputs, lesson, settings, progress)
    return guesses_of(lesson, outputs(network, inputs[-len(problem.test) :]).softmax(dim=1).cpu().numpy())


Baseline = Callable[[Problem, Settings, Progress], Guesses]
BASELINES: dict[str, Baseline] = {"knn": knn, "wknn": wknn, "svm": svm, "grnn": grnn, "mlp": mlp, "cnn": cnn}
