"""Train the `standard` recipe. Whatever is learnt is learnt on tracks that the map at hand did not see."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import torch

from models.archive import Parts, bytes_part, json_part, table_parts
from models.errors import UntrainableError
from models.export import export
from models.localizers import Fitted
from models.options import Options
from models.progress import Progress, span
from models.standard.evidence import JOURNEY_FEATURES, PIXEL_FEATURES, SQUARE_FEATURES
from models.standard.learning import train_localizers
from models.standard.levelling import levelled
from models.standard.mapping import Mapper
from models.standard.networks import Localizers
from models.standard.rehearsal import Budget, Rehearsal
from models.standard.sector_survey import find_sectors
from models.standard.tuning import GAINS_DIFFER
from models.survey import Survey

BUDGETS = {
    "quick": Budget(folds=3, windows=800, smoother_steps=80, epochs=6),
    "normal": Budget(folds=7, windows=6000, smoother_steps=500, epochs=7),
    "thorough": Budget(folds=12, windows=20_000, smoother_steps=1500, epochs=8),
}
REHEARSAL_SCANS = 30_000  # The networks know no cell or square, so the middle of a large site is enough to teach them.
MIN_EXAMPLES = 10
TRUSTS = (0.2, 0.4, 0.6, 0.8, 1.0)  # In the networks; the filter has the rest.
SURVEYED_ONCE = (
    "Most of the ground was surveyed only once, so the model could not learn how signals differ between visits, and "
    "its radius is a rough guide. A second pass improves both."
)


@contextmanager
def _one_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and the API may need the other cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_thread()
def fit(survey: Survey, options: Options, progress: Progress) -> Fitted:
    torch.manual_seed(options.seed)
    budget, sectors = BUDGETS[options.effort], find_sectors(survey)
    learnt = 1 - 0.9 * len(survey) / (len(survey) + 10 * REHEARSAL_SCANS)  # The rest of the time goes on the map.
    learning, middle = span(progress, 0, learnt), _middle(survey)

    rehearsal = Rehearsal(middle, middle, sectors, budget, options.seed, span(learning, 0, 0.25))
    tuned = rehearsal.tune()
    if GAINS_DIFFER in tuned.departures:
        rival = Rehearsal(middle, levelled(middle, sectors), sectors, budget, options.seed, span(learning, 0.25, 0.35))
        if (rival_tuned := rival.tune()).error_m < tuned.error_m:
            rehearsal, tuned, survey = rival, rival_tuned, levelled(survey, sectors)
    learning(0.35, None)
    examples = rehearsal.examples(tuned.tuning)
    halves = list(chain(*examples[0::2])), list(chain(*examples[1::2]))
    if min(map(len, halves)) < MIN_EXAMPLES:
        raise UntrainableError(
            "No usable cell: hardly any was heard in more than one part of the survey. Record for longer, or check "
            "that the file's pci and eci columns hold the cells' identities."
        )
    square_m, epochs = survey.grid.square_m, options.epochs or budget.epochs
    trusts = TRUSTS if rehearsal.is_lifelike else TRUSTS[:1]
    localizers, trials = train_localizers(halves, trusts, square_m, epochs, span(learning, 0.45, 0.92))

    mapper = Mapper(survey, sectors)
    parts: Parts = {
        "network.onnx": bytes_part(export_localizers(localizers)),
        **table_parts("radio", mapper.radio_map(rehearsal.smoother, span(progress, learnt, 1))),
        **table_parts("sectors", sectors),
        **table_parts("motion", mapper.motion()),
        "tuning": json_part(tuned.tuning._asdict()),
        "square_m": np.array(square_m),
    }
    notes = [f"Held-out tracks showed that {departure}." for departure in tuned.departures]
    return Fitted(parts, trials, notes if rehearsal.is_lifelike else [SURVEYED_ONCE])


def export_localizers(localizers: Localizers) -> bytes:
    example = (torch.zeros(5, 3, PIXEL_FEATURES), torch.zeros(5, SQUARE_FEATURES), torch.zeros(5, JOURNEY_FEATURES))
    return export(localizers, example, ([0, 1], [0], [0]))


def _middle(survey: Survey) -> Survey:
    distance_m = np.hypot(*(survey.xy - np.median(survey.xy, axis=0)).T)
    return survey.select(np.sort(np.argsort(distance_m, kind="stable")[:REHEARSAL_SCANS]))
