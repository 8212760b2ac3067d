"""Sectors: the cells of one antenna, on several bands under one PCI.

A phone measures the other bands only now and then, so a survey sees each in patches. Together they cover the ground,
and their mean fades less. So the radio map knows each sector as one cell.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import compiled
from models.image import PLANES, ROLE, Image, columns_of


class Sectors(NamedTuple):
    leader: Ints  # [cells] the cell that stands for each one's sector
    shift: Floats  # [cells, PLANES] how much higher its band reads than the others do


@compiled
def by_sector(sectors: Sectors, image: Image) -> Image:
    """The image with a column for each sector."""
    rows, columns, planes = image.pixels.shape
    leaders = np.empty(columns, np.int64)
    for column, cell in enumerate(image.cells):
        leaders[column] = sectors.leader[cell]
    cells, target = columns_of(leaders)
    cell_of_pixel, group = np.empty(rows * columns, np.int64), np.empty(rows * columns, np.int64)
    for pixel in range(rows * columns):
        row, column = divmod(pixel, columns)
        cell_of_pixel[pixel], group[pixel] = image.cells[column], row * len(cells) + target[column]
    pixels = pooled(sectors, cell_of_pixel, image.pixels.reshape(-1, planes), group, rows * len(cells))
    return Image(cells, image.age_s, pixels.reshape(rows, len(cells), planes))


@compiled
def pooled(sectors: Sectors, cell: Ints, values: Floats, group: Ints, size: int) -> Floats:
    """One reading [PLANES] for each of `size` groups: serving if any is, with the mean of their shifted levels."""
    shift, result = sectors.shift, np.full((size, len(PLANES)), np.nan, np.float32)
    counts = np.zeros((size, len(PLANES)), np.float32)
    for reading, into in enumerate(group):
        for plane in range(0 if np.isnan(values[reading, ROLE]) else len(PLANES)):
            value, before = values[reading, plane] - shift[cell[reading], plane], result[into, plane]
            if not np.isnan(value):
                counts[into, plane] += 1
                if not np.isnan(before):
                    value = max(value, before) if plane == ROLE else before + (value - before) / counts[into, plane]
                result[into, plane] = value
    return result
