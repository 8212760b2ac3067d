"""The network that turns an entry's statistics into what a new visit will hear.

How far to smooth, and how much to trust the result, differs from site to site and from place to place. So it is
learnt, by predicting each track's readings from the statistics of the other tracks.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Floats, Ints
from models.progress import Progress
from models.standard.map_statistics import COUNT, HEARD, SCALES, SCANNED, SERVED, SQUARES, TOTAL
from models.standard.radio_map import LEVELS
from models.training import one_cycle

WIDTH = 32
BATCH = 384
FREEDOM = 4.0  # Of the Student-t distribution of a level: fading gives heavier tails than a normal one has.
MIN_SPREAD = 0.2  # In the level's own unit: 1.2 dB of RSRP.


class Visits(NamedTuple):
    """Entries, each with what a scan of another track found of that cell at that place."""

    statistics: Floats  # [visits, scales, sums]
    outcome: Ints  # NEIGHBOUR, SERVING or UNHEARD
    levels: Floats  # [visits, LEVELS]; NaN where not measured
    weight: Floats


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(WIDTH, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)  # Untrained, the smoother is a plain kernel estimate.
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), last)


class Smoother(nn.Module):
    preference: Tensor
    floor: Tensor

    def __init__(self) -> None:
        super().__init__()
        scales = len(SCALES)
        self.presence_network = _perceptron(5 * scales, scales + 3)
        self.level_network = _perceptron(5 * scales + LEVELS, scales + 4)
        self.register_buffer("preference", torch.exp(-1.4 * torch.arange(scales)))  # for the narrower scales
        self.register_buffer("floor", torch.tensor([0.003, 0.003, 0.02]))

    def presence(self, statistics: Tensor) -> Tensor:
        """[entries, scales, sums] -> [entries, 3]: the log-chance of being a neighbour, serving, and unheard."""
        scanned, heard, served = statistics[..., SCANNED], statistics[..., HEARD], statistics[..., SERVED]
        strength = statistics[..., TOTAL] / (statistics[..., COUNT] + 0.1)
        seen = scanned + 0.1
        features = (seen.log() / 2, (heard + 0.03).log() / 2, 2 * heard / seen, 2 * served / seen, strength / 2)
        mixing, shift = self.presence_network(torch.cat(features, 1)).split((len(SCALES), 3), 1)
        outcomes = torch.stack((heard - served, served, scanned - heard), 2).clamp(min=0)  # [entries, scales, 3]
        counts = (outcomes * (self.preference * (2 * mixing).exp())[..., None]).sum(1)
        shares = counts / counts.sum(1, keepdim=True).clamp(min=1e-9)
        return torch.log_softmax((shares + self.floor).log() + shift, 1)

    def level(self, statistics: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
        """One level of each entry: its centre and spread, each [entries, 2], as a neighbour and when serving."""
        rows = torch.arange(len(level), device=level.device)
        count, total, squares = (statistics[rows, :, part + level] for part in (COUNT, TOTAL, SQUARES))
        plain = (total @ self.preference / (count @ self.preference + 1e-7))[:, None]
        # Everything is relative to that plain estimate, so what is learnt holds for any cell at any strength.
        deviation = (total - count * plain) / (count + 0.05)
        variance = (squares - 2 * total * plain + count * plain**2) / (count + 0.05) - deviation**2
        features = (
            (count + 0.05).log() / 2,
            2 * deviation,
            2 * variance.clamp(min=1e-4).sqrt() - 1,
            statistics[..., HEARD] / (statistics[..., SCANNED] + 0.1),
            statistics[..., SERVED] / (statistics[..., HEARD] + 0.05),
            functional.one_hot(level, LEVELS),
        )
        mixing, shift, spread = self.level_network(torch.cat(features, 1)).split((len(SCALES), 2, 2), 1)
        weight = count * self.preference * (2 * mixing).exp()
        centre = plain + (weight * deviation).sum(1, keepdim=True) / (weight.sum(1, keepdim=True) + 1e-7)
        return centre + shift / 2, MIN_SPREAD + functional.softplus(2 * spread - 0.4)

    @torch.no_grad()
    def predict(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        """Presence [entries, 3]; centres and spreads [entries, 2, LEVELS], NaN for a level never measured there."""
        inputs = torch.from_numpy(statistics).to(self.floor.device)
        centres, spreads = inputs.new_full((2, len(inputs), 2, LEVELS), torch.nan)
        for level in range(LEVELS):
            rows = torch.nonzero(inputs[:, -1, COUNT + level] > 1e-4)[:, 0]
            centres[rows, :, level], spreads[rows, :, level] = self.level(inputs[rows], torch.full_like(rows, level))
        return self.presence(inputs).cpu().numpy(), centres.cpu().numpy(), spreads.cpu().numpy()


def train_smoother(visits: Visits, steps: int, device: torch.device, progress: Progress) -> Smoother:
    smoother = Smoother().to(device)
    measured = ~np.isnan(visits.levels) & (visits.statistics[:, -1, COUNT : COUNT + LEVELS] > 1e-4)
    if not measured.any():
        return smoother
    statistics, outcome, levels, weight = (torch.from_numpy(array).to(device) for array in visits)
    visit_of_level, level_of = torch.nonzero(torch.from_numpy(measured).to(device)).T
    visit_batches, level_batches = (
        iter(torch.multinomial(odds.cpu(), steps * BATCH, replacement=True).view(steps, -1).to(device))
        for odds in (weight, weight[visit_of_level])  # Drawn on the CPU: CUDA's running sums are not repeatable.
    )

    def loss() -> Tensor:
        rows = next(visit_batches)
        presence_loss = functional.nll_loss(smoother.presence(statistics[rows]), outcome[rows])
        chosen = next(level_batches)
        rows, level = visit_of_level[chosen], level_of[chosen]
        centre, spread = (both.gather(1, outcome[rows, None])[:, 0] for both in smoother.level(statistics[rows], level))
        misfit = ((levels[rows, level] - centre) / spread) ** 2
        return 2 * presence_loss + (spread.log() + (FREEDOM + 1) / 2 * torch.log1p(misfit / FREEDOM)).mean()

    one_cycle("radio map", smoother, loss, steps, rate=6e-3, decay=0.05, progress=progress)
    return smoother
