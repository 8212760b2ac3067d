"""The training loop that every network goes through."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from models.progress import Progress

CURVE_POINTS = 20


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def optimise(
    name: str,
    losses: Iterable[Tensor],
    steps: int,
    optimiser: torch.optim.Optimizer,
    rate_at: Callable[[int], float],
    progress: Progress,
    scaler: torch.GradScaler | None = None,
) -> None:
    """Take one step for each of `steps` losses, at the optimiser's learning rate times `rate_at(step)`.

    `losses` is consumed lazily, so a generator sees each step's weights, and may validate between epochs.
    Losses that were computed in float16 need a `scaler`.
    """
    scaler = scaler or torch.GradScaler(enabled=False)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rate_at)
    every, recent = max(1, steps // CURVE_POINTS), []
    for step, loss in enumerate(losses, start=1):
        optimiser.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        scaler.step(optimiser)
        scaler.update()
        schedule.step()
        recent.append(loss.detach())  # Read only now and then: reading waits for the GPU.
        point = None
        if step % every == 0:
            point = {"localizer": name, "step": step, "loss": round(torch.stack(recent).mean().item(), 4)}
            recent.clear()
        progress(step / steps, point)


def one_cycle(
    name: str, network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float, progress: Progress
) -> None:
    """AdamW, with a rate that rises for the first tenth of the steps and then falls to nothing."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    network.train()
    losses = (loss() for _ in range(steps))
    optimise(name, losses, steps, optimiser, lambda step: min(10 * (step + 1), (steps - step) / 0.9) / steps, progress)
    network.eval()
