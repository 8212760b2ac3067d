"""Training steps of the `paper` recipe against a plain float32 torchvision loop of the same network.

python benchmarks/paper_speed.py [STEPS]
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, ResNet
from torchvision.transforms import v2

from models.grid import Grid
from models.options import Options
from models.paper.hardware import half_type, memory_kept
from models.paper.learning import learn
from models.paper.lesson import Lesson
from models.paper.networks import BLOCKS, FEATURES, Perceptron, Residual, Resizer
from models.paper.settings import Settings
from models.training import training_device

CELLS, SQUARES = 56, 256
SETTINGS = Settings.of(Options(epochs=1))


def now_s() -> float:
    """CPU time where one thread does all the work, since other processes disturb it less."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
        return time.perf_counter()
    return time.process_time() if torch.get_num_threads() == 1 else time.perf_counter()


def plain_loop(pictures: Tensor, lesson: Lesson, images_ready: bool = False) -> list[float]:
    size, device = SETTINGS.image_size, pictures.device
    transform = v2.Compose([v2.Resize((size * 5 // 4,) * 2), v2.RandomRotation(15), v2.RandomCrop(size)])
    network = ResNet(BasicBlock, BLOCKS)
    network.fc = Perceptron(FEATURES, len(lesson.squares), SETTINGS)
    optimiser, ends_s = torch.optim.Adam(network.to(device).parameters()), []
    for step, rows in enumerate(torch.split(torch.randperm(len(lesson.label)), SETTINGS.batch_size)):
        if step == 0 or not images_ready:
            images = torch.stack([transform(picture.expand(3, -1, -1)) for picture in pictures[rows]]) / 255
        optimiser.zero_grad()
        label = torch.from_numpy(lesson.label)[rows].to(device)
        torch.autograd.backward(nn.functional.cross_entropy(network(images), label))
        optimiser.step()
        ends_s.append(now_s())
    return ends_s


@memory_kept()
def recipe_loop(pictures: Tensor, lesson: Lesson) -> list[float]:
    head, ends_s = Perceptron(FEATURES, len(lesson.squares), SETTINGS), []
    network = nn.Sequential(Resizer(CELLS, SETTINGS.fingerprint, SETTINGS), Residual(), head)
    learn("coarse", network, pictures, lesson, SETTINGS, lambda *_: ends_s.append(now_s()))
    return ends_s


def main(steps: int) -> None:
    windows = (steps + 1) * SETTINGS.batch_size  # The first step warms up.
    xy = np.column_stack((15.0 * (np.arange(windows) % SQUARES), np.zeros(windows)))
    lesson = Lesson.of(Grid(0, 0, 15), xy, xy[:1])
    device = training_device()
    pictures = torch.randint(100, (windows + 1, 30, 3 * CELLS), dtype=torch.uint8, device=device)
    loops: dict[str, Callable[[Tensor, Lesson], list[float]]] = {"plain": plain_loop, "recipe": recipe_loop}
    if pictures.is_cuda:  # There a data loader could hide the time that the plain loop spends on augmenting.
        loops["plain, with its images ready"] = partial(plain_loop, images_ready=True)
    step_s = {name: np.median(np.diff(loop(pictures, lesson))) for name, loop in loops.items()}
    print(f"{device}, {torch.get_num_threads()} threads, {half_type(device) or torch.float32}")
    for name, seconds in step_s.items():
        print(f"{name}: {1000 * seconds:.2f} ms a step, {step_s['plain'] / seconds:.2f} times as fast as plain")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
