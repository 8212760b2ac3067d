"""The compiled half of Winograd's convolution: from maps to transformed tiles, and back."""

import numpy as np

from models.arrays import Floats
from models.compiled import compiled

Matrix = tuple[tuple[np.float32, ...], ...]  # The compiler knows a tuple's length, and unrolls the sums.


@compiled
def cut(maps: Floats, matrix: Matrix, tiles: Floats) -> None:
    """Fill `tiles` [6, 6, batch, across, across, channels] from `maps` [batch, side, side, channels].

    Tiles lie 4 apart, and each becomes matrix @ tile @ matrix.T. A matrix of 6 columns takes in a margin of 1.
    """
    (batch, side, _, channels), size, across = maps.shape, len(matrix[0]), tiles.shape[3]
    margin = (size - 4) // 2
    width = 4 * across + 2 * margin
    padded, strip = np.zeros((width, width * channels), np.float32), np.empty((width, channels), np.float32)
    for image in range(batch):
        for row in range(side):
            _copy(padded[margin + row, margin * channels :], maps[image, row].reshape(-1))
        for row in range(across):
            for down in range(6):
                _mix(strip.reshape(-1), matrix[down], padded, 4 * row)
                for right in range(6):
                    for column in range(across):
                        _mix(tiles[down, right, image, row, column], matrix[right], strip, 4 * column)


@compiled
def join(tiles: Floats, matrix: Matrix, maps: Floats) -> None:
    """The way back: each tile becomes 4 x 4 pixels of `maps`."""
    (batch, side, _, channels), across = maps.shape, tiles.shape[3]
    half = np.empty((4, 6, batch * across * across * channels), np.float32)
    for down in range(4):
        _mix(half[down].reshape(-1), matrix[down], tiles.reshape(6, -1), 0)
    for image in range(batch):
        for row in range(side):
            for column in range(side):
                first = ((image * across + row // 4) * across + column // 4) * channels
                _mix(maps[image, row, column], matrix[column % 4], half[row % 4], 0, first)


@compiled
def _mix(target: Floats, weights: tuple[np.float32, ...], rows: Floats, top: int, left: int = 0) -> None:
    """The weighted sum of some rows. Unsigned indices need no check for wrapping, so the loop is vectorised."""
    for index in range(len(target)):
        total = np.float32(0)
        for term in range(len(weights)):
            total += weights[term] * rows[np.uint64(top + term), np.uint64(left + index)]
        target[index] = total


@compiled
def _copy(target: Floats, source: Floats) -> None:
    for index in range(len(source)):  # Several times faster than numba's slice assignment.
        target[index] = source[index]
