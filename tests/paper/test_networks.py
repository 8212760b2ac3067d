"""The fast network is the published one, and the schedule is the published one."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torchvision.models.resnet import BasicBlock, ResNet

from models.errors import UntrainableError
from models.grid import Grid
from models.options import Options
from models.paper import hardware
from models.paper.learning import learn, outputs, train_localizers
from models.paper.lesson import Lesson
from models.paper.networks import Perceptron, Residual
from models.paper.settings import Settings
from models.paper.winograd import WinogradConv2d
from models.progress import unwatched

TWO_SQUARES = np.array([[7.0, 7.0], [22.0, 7.0]])


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def gap(one, other):
    return ((one - other).norm() / one.norm()).item()


@pytest.mark.parametrize(("side", "batch"), [(12, 1), (14, 13), (17, 2), (56, 2)])
def test_winograd_gives_the_direct_result_and_gradients(side, batch):
    direct = nn.Conv2d(5, 9, 3, padding=1, bias=False)
    x, gradient = torch.randn(batch, 5, side, side, requires_grad=True), torch.randn(batch, 9, side, side)
    slow, fast = (
        (y, *torch.autograd.grad(y, (x, direct.weight), gradient)) for y in (direct(x), WinogradConv2d(direct)(x))
    )
    assert all(0 < gap(*pair) < 1e-4 for pair in zip(slow, fast, strict=True))


def test_the_network_is_torchvisions_on_three_equal_channels():
    ours, plain = Residual(), ResNet(BasicBlock, [2, 2, 2, 1])
    plain.fc = nn.Identity()
    plain.load_state_dict(ours.resnet.state_dict())
    images, weights = torch.rand(4, 1, 64, 64), torch.randn(4, 512)
    features = ours(images), plain(images.expand(-1, 3, -1, -1))
    for each in features:
        (each * weights).sum().backward()
    assert gap(*features) < 1e-3
    assert gap(ours.resnet.conv1.weight.grad, plain.conv1.weight.grad) < 0.02


def test_options_shape_the_perceptrons():
    def layers(**options):
        return [type(layer) for layer in Perceptron(8, 3, Settings.of(Options(**options))).modules()]

    assert (layers().count(nn.SELU), layers().count(nn.Linear)) == (2, 3)
    assert layers(activation="tanh", hidden_layers=4).count(nn.Tanh) == 4


def test_the_rate_is_halved_every_35_epochs_and_the_best_epoch_is_kept():
    # The picking windows contradict the training ones, so only an early epoch gets them right.
    lesson = Lesson.of(Grid(0, 0, 15), np.tile(TWO_SQUARES, (2, 1)), TWO_SQUARES[::-1])
    inputs, network, rates = torch.eye(2).repeat(3, 1), nn.Linear(2, 2, bias=False), []
    network.weight.data = 1 - torch.eye(2)
    settings = Settings(epochs=71, fine_epochs=1, batch_size=2, learning_rate=0.05)
    points = []
    with register_optimizer_step_pre_hook(lambda optimiser, *_: rates.append(optimiser.param_groups[0]["lr"])):
        learn("coarse", network, inputs, lesson, settings, lambda _, point: points.append(point))
    assert rates == [0.05] * 70 + [0.025] * 70 + [0.0125] * 2
    assert [point for point in points if point][-1]["loss"] < 0.2
    assert outputs(network, torch.eye(2)).argmax(dim=1).tolist() == [1, 0]


def test_divergence_and_one_square_are_explained():
    with pytest.raises(UntrainableError, match="no two squares"):
        Lesson.of(Grid(0, 0, 100), TWO_SQUARES, TWO_SQUARES)
    lesson = Lesson.of(Grid(0, 0, 15), TWO_SQUARES, TWO_SQUARES)
    with pytest.raises(UntrainableError, match="learning_rate"):
        learn("coarse", nn.Linear(2, 2), torch.full((4, 2), torch.inf), lesson, Settings(1, 1), unwatched)


def test_training_runs_in_bfloat16(monkeypatch):
    """Emulated where the processor lacks it."""
    monkeypatch.setattr(hardware, "half_type", lambda device: torch.bfloat16)
    pictures = np.random.default_rng(0).integers(256, size=(4, 30, 6), dtype=np.uint8)
    lesson = Lesson.of(Grid(0, 0, 15), TWO_SQUARES, TWO_SQUARES)
    _, probabilities = train_localizers(pictures, lesson, Settings(1, 1, image_size=16), unwatched)
    assert probabilities.dtype == np.float32
    assert np.allclose(probabilities.sum(axis=2), np.ones((2, 2)))
