"""Train the `standard` recipe. Whatever is learnt is learnt on tracks that the map at hand did not see."""

from typing import NamedTuple

import numpy as np
import torch

from models.archive import Parts, bytes_part, json_part, table_parts
from models.arrays import Floats
from models.distortions import distorted_images
from models.errors import UntrainableError
from models.export import export
from models.localizers import Fitted, open_network
from models.options import Options
from models.progress import Progress, span
from models.splits import folds
from models.standard.evidence import JOURNEY_FEATURES, PIXEL_FEATURES, SQUARE_FEATURES, Evidence, gather
from models.standard.learning import train_localizers
from models.standard.mapping import Mapper
from models.standard.networks import Localizers
from models.standard.serving import scores_of, tuning_of
from models.standard.smoother import Smoother, Visits, train_smoother
from models.standard.tuning import Tuning
from models.survey import Survey
from models.training import training_device


class Budget(NamedTuple):
    folds: int
    smoother_steps: int
    windows: int
    epochs: int


BUDGETS = {
    "quick": Budget(folds=3, smoother_steps=100, windows=1000, epochs=6),
    "normal": Budget(folds=7, smoother_steps=500, windows=6000, epochs=8),
    "thorough": Budget(folds=12, smoother_steps=1500, windows=20_000, epochs=10),
}
SCHOOL_SCANS = 30_000  # The networks know no cell or square, so the middle of a large site is enough to teach them.
SMOOTHER_SCANS = 6000
TUNING = tuning_of(Tuning()._asdict())


def fit(survey: Survey, options: Options, progress: Progress) -> Fitted:
    torch.manual_seed(options.seed)
    budget, device = BUDGETS[options.effort], training_device()
    schooled = 1 - 0.9 * len(survey) / (len(survey) + 10 * SCHOOL_SCANS)  # The rest of the time goes on the map.
    schooling = span(progress, 0, schooled)

    school = _middle(survey)
    fold = folds(school, budget.folds)
    pairs = [(Mapper(school.select(fold != one)), Mapper(school.select(fold == one))) for one in np.unique(fold)]
    visits = (known.visits(held, SMOOTHER_SCANS // len(pairs)) for known, held in pairs)
    all_visits = Visits(*map(np.concatenate, zip(*visits, strict=True)))
    smoother = train_smoother(all_visits, budget.smoother_steps, device, span(schooling, 0.03, 0.2))

    random, examples = np.random.default_rng(options.seed), []
    for index, (known, held) in enumerate(pairs):
        examples += _examples(known, smoother, held.survey, budget.windows * len(held.survey) // len(school), random)
        schooling(0.2 + 0.4 * (index + 1) / len(pairs), None)
    if len(examples) < 10:
        raise UntrainableError(
            "No usable cell: hardly any was heard in more than one part of the survey. Record for longer, or check "
            "that the file's pci and eci columns hold the cells' identities."
        )
    epochs = options.epochs or budget.epochs
    localizers = train_localizers(examples, survey.grid.square_m, epochs, device, span(schooling, 0.6, 0.92))
    exported = export_localizers(localizers)
    network = open_network(exported)

    mapper = Mapper(survey)
    parts: Parts = {
        **table_parts("radio", mapper.radio_map(smoother, span(progress, schooled, 1))),
        **table_parts("motion", mapper.motion()),
        "tuning": json_part(TUNING._asdict()),
        "square_m": np.array(survey.grid.square_m),
        "network.onnx": bytes_part(exported),
    }
    return Fitted(parts, [(scores_of(network, evidence), truth) for evidence, truth in examples], [])


def export_localizers(localizers: Localizers) -> bytes:
    example = (torch.zeros(5, 3, PIXEL_FEATURES), torch.zeros(5, SQUARE_FEATURES), torch.zeros(5, JOURNEY_FEATURES))
    return export(localizers, example, ([0, 1], [0], [0]))


def _middle(survey: Survey) -> Survey:
    distance_m = np.hypot(*(survey.xy - np.median(survey.xy, axis=0)).T)
    return survey.select(np.sort(np.argsort(distance_m, kind="stable")[:SCHOOL_SCANS]))


def _examples(
    known: Mapper, smoother: Smoother, held: Survey, count: int, random: np.random.Generator
) -> list[tuple[Evidence, Floats]]:
    radio, motion, square_m = known.radio_map(smoother), known.motion(), float(held.grid.square_m)
    images = distorted_images(held, count, random)
    examples = ((gather(radio, motion, TUNING, square_m, image), truth) for image, truth in images)
    return [(evidence, truth) for evidence, truth in examples if evidence]
