"""3 x 3 convolution by Winograd's F(4 x 4, 3 x 3): 36 products for 16 outputs, where the direct way takes 144.

The result is the same, up to rounding. torch uses no such kernel on a CPU, where these layers take most of a step.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from models.paper.tiles import Matrix, cut, join

MIN_SIDE = 12  # On smaller maps, transforming the weights costs more than is saved.
MAX_THREADS = 4  # The transforms use one, while the direct way uses them all.
TILES_AT_ONCE = 200  # Their transforms then stay in the processor's cache.


def _matrix(rows: Any) -> Matrix:
    return tuple(map(tuple, np.array(rows, np.float32)))


# From interpolation at 0, 1, -1, 2, -2 and infinity. Along one axis, y = OUT @ ((FILTER @ weights) * (IN @ x)).
IN = _matrix(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
OUT = _matrix([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
OUT_TRANSPOSED = _matrix(np.transpose(OUT))
FILTER = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
FILTER_2D = torch.kron(FILTER, FILTER)


class WinogradConv2d(nn.Module):
    """Takes the place of a 3 x 3 convolution with stride 1, padding 1 and no bias, on square maps."""

    def __init__(self, direct: nn.Conv2d) -> None:
        super().__init__()
        self.weight = direct.weight

    def forward(self, x: Tensor) -> Tensor:
        is_plain = x.is_cpu and not torch.is_autocast_enabled("cpu") and not torch.compiler.is_exporting()
        if not is_plain or x.shape[-1] < MIN_SIDE or torch.get_num_threads() > MAX_THREADS:
            return nn.functional.conv2d(x, self.weight, padding=1)
        y: Tensor = _Convolution.apply(x.permute(0, 2, 3, 1), self.weight)
        return y.permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    """On maps [batch, side, side, channels]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolve(x, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        products = x.new_zeros(36, *weight.shape[:2])
        for x_part, gradient_part in zip(_parts(x), _parts(gradient), strict=True):
            products.baddbmm_(_tiles(gradient_part, OUT_TRANSPOSED).mT, _tiles(x_part, IN))
        weight_gradient = (FILTER_2D.T @ products.flatten(1)).view(3, 3, *weight.shape[:2]).permute(2, 3, 0, 1)
        return _convolve(gradient, weight.flip(2, 3).transpose(0, 1)), weight_gradient


def _convolve(x: Tensor, weight: Tensor) -> Tensor:
    (batch, side, _, inputs), outputs, across = x.shape, len(weight), _tiles_across(x)
    filters = (FILTER_2D @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, inputs, outputs)
    y = x.new_empty(batch, side, side, outputs)
    for x_part, y_part in zip(_parts(x), _parts(y), strict=True):
        products = _tiles(x_part, IN) @ filters
        join(products.view(6, 6, -1, across, across, outputs).numpy(), OUT, y_part.numpy())
    return y


def _tiles(maps: Tensor, matrix: Matrix) -> Tensor:
    """[36, tiles, channels]"""
    across, channels = _tiles_across(maps), maps.shape[3]
    tiles = maps.new_empty(6, 6, len(maps), across, across, channels)
    cut(maps.detach().contiguous().numpy(), matrix, tiles.numpy())
    return tiles.view(36, -1, channels)


def _tiles_across(maps: Tensor) -> int:
    return -(-maps.shape[1] // 4)


def _parts(maps: Tensor) -> tuple[Tensor, ...]:
    return torch.split(maps, max(1, TILES_AT_ONCE // _tiles_across(maps) ** 2))
