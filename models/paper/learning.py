"""The published schedule, and the two steps of training: the coarse localizer, then the fine one by transfer."""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn

from models.arrays import Floats
from models.errors import UntrainableError
from models.paper.hardware import loss_scaler, memory_kept, mixed_precision, repeatable
from models.paper.lesson import Lesson
from models.paper.networks import FEATURES, Localizers, Perceptron, Residual, Resizer
from models.paper.pictures import Pictures
from models.paper.settings import Settings
from models.progress import Progress, span, unwatched
from models.training import optimise, training_device

HALVING_EPOCHS = 35
FINE_DROPOUT = 0.5
UNITED_BRANCHES = ("rssi-branch", "rsrp-branch")
BRANCHES_SHARE = 0.97  # Of the time. What follows them trains on their stored features.
READING_BATCH = 32


@memory_kept()
def train_localizers(
    pictures: Pictures, lesson: Lesson, settings: Settings, progress: Progress
) -> tuple[Localizers, Floats]:
    """The localizers, and their probabilities [windows, 2, squares] for all pictures after the training ones."""
    inputs, squares = torch.from_numpy(pictures).to(training_device()), len(lesson.squares)
    names = UNITED_BRANCHES if settings.fingerprint == "united-branch" else (settings.fingerprint,)
    share = BRANCHES_SHARE / len(names)
    learning = settings.epochs / (settings.epochs + 0.4)  # Storing the features takes about 0.4 of an epoch.

    branches: list[nn.Module] = []
    stored = []
    for index, name in enumerate(names):
        part = span(progress, index * share, (index + 1) * share)
        branch = nn.Sequential(Resizer(inputs.shape[2] // 3, name, settings), Residual())
        coarse = Perceptron(FEATURES, squares, settings)
        curve = name if len(names) > 1 else "coarse"
        learn(curve, nn.Sequential(branch, coarse), inputs, lesson, settings, span(part, 0, learning))
        branches.append(branch)
        stored.append(outputs(branch, inputs, span(part, learning, 1)))
    features = torch.cat(stored, dim=1)

    rest, on_features = span(progress, BRANCHES_SHARE, 1), settings._replace(epochs=settings.fine_epochs)
    if len(names) > 1:
        coarse = Perceptron(features.shape[1], squares, settings)
        learn("coarse", coarse, features, lesson, settings, span(rest, 0, 0.5))
        rest = span(rest, 0.5, 1)
    fine = Perceptron(FEATURES, squares, settings, FINE_DROPOUT)
    learn("fine", fine, outputs(coarse[0], features), lesson, on_features, rest)

    localizers = Localizers(branches, coarse, fine).eval()
    with torch.no_grad():
        return localizers, localizers.decide(features[len(lesson.label) :]).cpu().numpy()


@repeatable()
def learn(
    name: str, network: nn.Module, inputs: Tensor, lesson: Lesson, settings: Settings, progress: Progress
) -> None:
    """Cross-entropy and Adam, at a rate that is halved every 35 epochs. The network is left at its best epoch."""
    device = inputs.device
    network.to(device)
    label = torch.from_numpy(lesson.label).to(device)
    batches = max(1, len(label) // settings.batch_size)  # Whole ones: batch normalisation fails on one window.
    best_merit, best_weights = None, None

    def losses() -> Iterator[Tensor]:
        nonlocal best_merit, best_weights
        for _ in range(settings.epochs):
            network.train()
            for rows in torch.split(torch.randperm(len(label), device=device), settings.batch_size)[:batches]:
                with mixed_precision(device):
                    loss = nn.functional.cross_entropy(network(inputs[rows]), label[rows])
                yield loss
            logits = outputs(network, inputs[lesson.picking])
            merit = lesson.merit(logits.argmax(dim=1).cpu().numpy())
            if logits.isfinite().all() and (best_merit is None or merit > best_merit):
                best_merit, best_weights = merit, deepcopy(network.state_dict())

    def rate_at(step: int) -> float:
        return 0.5 ** (step // (batches * HALVING_EPOCHS))

    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    optimise(name, losses(), settings.epochs * batches, optimiser, rate_at, progress, loss_scaler(device))
    if best_weights is None:
        raise UntrainableError("Training diverged in its first epoch. Lower options.learning_rate.")
    network.load_state_dict(best_weights)


def outputs(network: nn.Module, inputs: Tensor, progress: Progress = unwatched) -> Tensor:
    """What a frozen network makes of every input, without augmentation or dropout."""
    network.eval()
    batches, results = torch.split(inputs, READING_BATCH), []
    with torch.no_grad(), mixed_precision(inputs.device):
        for done, batch in enumerate(batches, start=1):
            results.append(network(batch).float())
            progress(done / len(batches), None)
    return torch.cat(results)
