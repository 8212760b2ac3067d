"""The baseline: weighted k nearest neighbours on each cell's recent power."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import KNeighborsRegressor

from models.arrays import Floats, Ints, ranges, starts_of
from models.scans import RSRP, RSSI
from models.survey import Survey
from models.windows import WINDOW_SCANS, first_scans

NEIGHBOURS = 5
MEMORY_S = 3.0
MEMORY_SCANS = 10  # Older scans have all but faded.
FLOOR_DBM = -140


def fingerprints(survey: Survey, newest: Ints, length: int = WINDOW_SCANS) -> csr_array:
    """[windows, cells]: each cell's power above the floor, averaged with a fading memory; 0 when unheard."""
    readings = survey.tracks.readings
    power = np.nan_to_num(
        np.where(np.isnan(readings[:, RSRP]), readings[:, RSSI], readings[:, RSRP]) - FLOOR_DBM, nan=1
    )
    by_scan = csr_array((power, survey.cell, survey.tracks.start), (len(survey), len(survey.table.pci)))

    first = first_scans(survey.tracks, min(length, MEMORY_SCANS))[newest]
    counts = newest - first + 1
    scans, window = ranges(first, counts), np.repeat(np.arange(len(newest)), counts)
    weight = np.exp((survey.clock_s[scans] - survey.clock_s[newest][window]) / MEMORY_S)
    memory = csr_array(
        (weight / np.bincount(window, weight)[window], scans, starts_of(counts)), (len(newest), len(survey))
    )
    product = (memory @ by_scan).astype(np.float32)
    return csr_array((product.data, product.indices.astype(np.int32), product.indptr.astype(np.int32)), product.shape)


class Wknn:
    def __init__(self, survey: Survey) -> None:
        self._search = KNeighborsRegressor(min(NEIGHBOURS, len(survey)), weights=lambda gaps: 1 / (gaps + 0.1))
        self._search.fit(fingerprints(survey, np.arange(len(survey))), survey.xy)

    def locate(self, survey: Survey, newest: Ints, length: int) -> Floats:
        """Positions for windows of a survey that shares this one's grid and cell table."""
        return np.asarray(self._search.predict(fingerprints(survey, newest, length)))
