"""Train the coarse localizer, and then the fine one on top of it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Floats
from models.progress import Progress, span
from models.standard.evidence import CANDIDATES, COLUMNS, JOURNEY_FEATURES, PIXEL_FEATURES, SQUARE_FEATURES, Evidence
from models.standard.networks import Localizers
from models.training import one_cycle

BATCH = 64
RATE = 5e-3
DECAY = 0.3
LABEL_M = 7.0  # The label is a bell this wide around the true position, or half a square if that is more.
OFF_CANDIDATES_M = 60.0  # A window with no candidate this near the truth has nothing to teach.


def train_localizers(
    examples: list[tuple[Evidence, Floats]], square_m: float, epochs: int, device: torch.device, progress: Progress
) -> Localizers:
    """`examples` are windows, each compared with a map that lacked its own track, and their true positions."""
    pixels, square, journey, distance_m = (torch.from_numpy(array).to(device) for array in _padded(examples))
    padding = torch.where(distance_m.isinf(), -1e4, 0)
    label = (-0.5 * (distance_m / max(LABEL_M, square_m / 2)) ** 2).softmax(1)
    useful = torch.nonzero(distance_m.amin(1) < OFF_CANDIDATES_M + square_m)[:, 0]
    localizers = Localizers().to(device)
    if not len(useful):
        return localizers

    def train(name: str, network: nn.Module, logits: Callable[[Tensor], Tensor], progress: Progress) -> None:
        def loss() -> Tensor:
            rows = useful[torch.randint(len(useful), (BATCH,), device=device)]
            return nn.functional.cross_entropy(logits(rows) + padding[rows], label[rows])

        one_cycle(name, network, loss, max(10, epochs * len(useful) // BATCH), RATE, DECAY, progress)

    coarse, fine = localizers.coarse, localizers.fine
    train("coarse", coarse, lambda rows: coarse(pixels[rows], square[rows])[0], span(progress, 0, 0.7))
    with torch.no_grad():
        outputs = [coarse(*batch) for batch in zip(torch.split(pixels, 512), torch.split(square, 512), strict=True)]
        logits, features = map(torch.cat, zip(*outputs, strict=True))
        log_chance = (logits + padding).log_softmax(1).clamp(min=-100)
    train("fine", fine, lambda rows: fine(log_chance[rows], features[rows], journey[rows]), span(progress, 0.7, 1))
    return localizers


def _padded(examples: list[tuple[Evidence, Floats]]) -> tuple[Floats, Floats, Floats, Floats]:
    shape = (len(examples), CANDIDATES)
    pixels = np.zeros((*shape, COLUMNS, PIXEL_FEATURES), np.float32)
    square, journey = np.zeros((*shape, SQUARE_FEATURES), np.float32), np.zeros((*shape, JOURNEY_FEATURES), np.float32)
    distance_m = np.full(shape, np.inf, np.float32)
    for index, (evidence, truth) in enumerate(examples):
        size, columns, _ = evidence.pixels.shape
        pixels[index, :size, :columns] = evidence.pixels
        square[index, :size], journey[index, :size] = evidence.square, evidence.journey
        distance_m[index, :size] = np.hypot(*(evidence.xy - truth).T)
    return pixels, square, journey, distance_m
