"""Work out which of a survey's cells share a sector, and how their bands differ in level."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import lsqr

from models.arrays import Ints, groups
from models.cells import UNKNOWN, CellTable, are_within
from models.compiled import compiled
from models.image import PLANES, RSRP_PLANE, RSRQ_PLANE, RSSI_PLANE
from models.scans import SERVING
from models.standard.sectors import Sectors
from models.survey import Survey

SAME_SECTOR_M = 100.0  # Between the areas where its cells were heard.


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
def _leaders(table: CellTable) -> Ints:
    leader = np.arange(len(table.pci))
    for cell in range(len(leader)):
        other = cell - 1
        while other >= 0 and table.pci[other] == table.pci[cell] != UNKNOWN:
            if table.earfcn[other] != table.earfcn[cell] and are_within(table, cell, other, SAME_SECTOR_M):
                leader[cell] = leader[other]
            other -= 1
    return leader
