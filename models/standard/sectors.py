"""Sectors: the cells of one antenna, on several bands under one PCI.

A phone measures the other bands only now and then, so a survey sees each in patches. Together they cover the ground,
and their mean fades less. So the radio map knows each sector as one cell.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import lsqr

from models.arrays import Floats, Ints, groups
from models.cells import UNKNOWN, CellTable, are_within
from models.compiled import compiled
from models.image import PLANES, ROLE, RSRP_PLANE, RSRQ_PLANE, RSSI_PLANE, Image, columns_of
from models.scans import SERVING
from models.survey import Survey

SAME_SECTOR_M = 100.0  # Between the areas where its cells were heard.


class Sectors(NamedTuple):
    leader: Ints  # [cells] the cell that stands for each one's sector
    shift: Floats  # [cells, PLANES] how much higher its band reads than the others do


def find_sectors(survey: Survey) -> Sectors:
    leader = _leaders(survey.table)
    channel, channels = groups(survey.table.operator, survey.table.earfcn)
    scan, sector = survey.tracks.scan_of_reading, leader[survey.cell]
    order = np.lexsort((sector, scan))
    together = np.flatnonzero((np.diff(scan[order]) == 0) & (np.diff(sector[order]) == 0))
    pairs = np.column_stack((order[together], order[together + 1]))

    shift = np.zeros((len(channels), len(PLANES)), np.float32)
    for plane in (RSRP_PLANE, RSRQ_PLANE):
        gap_db = np.diff(survey.tracks.readings[pairs, SERVING + plane])[:, 0]
        ends = channel[survey.cell[pairs[~np.isnan(gap_db)]]]
        signs = np.tile([-1.0, 1.0], len(ends)), (np.arange(len(ends)).repeat(2), ends.ravel())
        shift[:, plane] = lsqr(coo_array(signs, (len(ends), len(channels))), gap_db[~np.isnan(gap_db)], damp=1)[0]
    shift[:, RSSI_PLANE] = shift[:, RSRP_PLANE] - shift[:, RSRQ_PLANE]
    return Sectors(leader, shift[channel] * (np.bincount(leader)[leader] > 1)[:, None])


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


@compiled
def _leaders(table: CellTable) -> Ints:
    leader = np.arange(len(table.pci))
    for cell in range(len(leader)):
        other = cell - 1
        while other >= 0 and table.pci[other] == table.pci[cell] != UNKNOWN:
            if table.earfcn[other] != table.earfcn[cell] and are_within(table, cell, other, SAME_SECTOR_M):
                leader[cell] = leader[other]
            other -= 1
    return leader
