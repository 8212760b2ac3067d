"""Train the coarse localizer, and then the fine one on top of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Floats
from models.estimates import capped_mean_error_m
from models.localizers import Scores
from models.progress import Progress, span
from models.standard.evidence import CANDIDATES, COLUMNS, JOURNEY_FEATURES, PIXEL_FEATURES, SQUARE_FEATURES, Evidence
from models.standard.networks import Localizers
from models.training import one_cycle, training_device

BATCH = 64
RATE = 5e-3
DECAY = 0.3
LABEL_M = 7.0  # The label is a bell this wide around the true position, or half a square if that is more.
OFF_CANDIDATES_M = 60.0  # A window with no candidate this near the truth has nothing to teach.

# A window, compared with a map that lacked its own track, and its true position.
Example = tuple[Evidence, Floats]


class Batch(NamedTuple):
    """Examples padded to one shape."""

    pixels: Tensor
    square: Tensor
    journey: Tensor
    distance_m: Tensor  # from each candidate to the truth; infinite in padding

    @property
    def padding(self) -> Tensor:
        return torch.where(self.distance_m.isinf(), -1e4, 0)


def train_localizers(
    halves: tuple[list[Example], list[Example]],
    trusts: Sequence[float],
    square_m: float,
    epochs: int,
    progress: Progress,
) -> tuple[Localizers, list[tuple[Scores, Floats]]]:
    """The localizers, and the scores that each half's examples got from localizers trained on the other half.

    On a route driven a few times the networks can add little to the filter, and may learn its accidents; over an
    area they add much. Those scores settle which of `trusts` to put in them.
    """
    device = training_device()
    trials: dict[float, list[tuple[Scores, Floats]]] = {trust: [] for trust in trusts}
    for index, (taught, tried) in enumerate((halves, halves[::-1])):
        quiet = span(lambda fraction, _: progress(fraction, None), index / 4, (index + 1) / 4)
        localizers, batch = _train(_padded(taught, device), square_m, epochs, quiet), _padded(tried, device)
        coarse = _coarse_outputs(localizers, batch)
        for trust in trusts:
            localizers.fine.trust.fill_(trust)
            trials[trust] += _scored(localizers, tried, batch, *coarse)

    def error_m(trust: float) -> float:
        return capped_mean_error_m((scores.xy, scores.fine, truth) for scores, truth in trials[trust])

    best = min(trusts, key=error_m)
    localizers = _train(_padded(halves[0] + halves[1], device), square_m, epochs, span(progress, 0.5, 1))
    localizers.fine.trust.fill_(best)
    return localizers, trials[best]


def _train(batch: Batch, square_m: float, epochs: int, progress: Progress) -> Localizers:
    pixels, square, journey, distance_m = batch
    label, padding = (-0.5 * (distance_m / max(LABEL_M, square_m / 2)) ** 2).softmax(1), batch.padding
    useful = torch.nonzero(distance_m.amin(1) < OFF_CANDIDATES_M + square_m)[:, 0]
    localizers = Localizers().to(pixels.device)
    if not len(useful):
        return localizers

    def train(name: str, network: nn.Module, logits: Callable[[Tensor], Tensor], progress: Progress) -> None:
        def loss() -> Tensor:
            rows = useful[torch.randint(len(useful), (BATCH,), device=pixels.device)]
            return nn.functional.cross_entropy(logits(rows) + padding[rows], label[rows])

        one_cycle(name, network, loss, max(10, epochs * len(useful) // BATCH), RATE, DECAY, progress)

    coarse, fine = localizers.coarse, localizers.fine
    train("coarse", coarse, lambda rows: coarse(pixels[rows], square[rows])[0], span(progress, 0, 0.7))
    log_chance, features = _coarse_outputs(localizers, batch)
    train("fine", fine, lambda rows: fine(log_chance[rows], features[rows], journey[rows]), span(progress, 0.7, 1))
    return localizers


@torch.no_grad()
def _coarse_outputs(localizers: Localizers, batch: Batch) -> tuple[Tensor, Tensor]:
    parts = zip(torch.split(batch.pixels, 512), torch.split(batch.square, 512), strict=True)
    logits, features = map(torch.cat, zip(*(localizers.coarse(*part) for part in parts), strict=True))
    return (logits + batch.padding).log_softmax(1).clamp(min=-100), features


@torch.no_grad()
def _scored(
    localizers: Localizers, examples: list[Example], batch: Batch, log_chance: Tensor, features: Tensor
) -> list[tuple[Scores, Floats]]:
    logits = localizers.fine(log_chance, features, batch.journey) + batch.padding
    chances = torch.stack((log_chance.exp(), logits.softmax(1)), 1).cpu().numpy()
    return [
        (Scores(seen.squares, seen.xy, coarse[: len(seen.xy)], fine[: len(seen.xy)], seen.doubts), truth)
        for (seen, truth), (coarse, fine) in zip(examples, chances, strict=True)
    ]


def _padded(examples: list[Example], device: torch.device) -> Batch:
    shape = (len(examples), CANDIDATES)
    pixels = np.zeros((*shape, COLUMNS, PIXEL_FEATURES), np.float32)
    square, journey = np.zeros((*shape, SQUARE_FEATURES), np.float32), np.zeros((*shape, JOURNEY_FEATURES), np.float32)
    distance_m = np.full(shape, np.inf, np.float32)
    for index, (evidence, truth) in enumerate(examples):
        size, columns, _ = evidence.pixels.shape
        pixels[index, :size, :columns] = evidence.pixels
        square[index, :size], journey[index, :size] = evidence.square, evidence.journey
        distance_m[index, :size] = np.hypot(*(evidence.xy - truth).T)
    return Batch._make(torch.from_numpy(array).to(device) for array in (pixels, square, journey, distance_m))
