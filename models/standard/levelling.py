"""Take each scan's gain out of a survey that many devices made, indoors and out. What is left maps more sharply."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats, Ints, groups
from models.scans import RSRP, RSSI
from models.standard import radio_map
from models.standard.mapping import Mapper
from models.standard.sectors import Sectors
from models.survey import Survey

BLOCK_M = 60.0  # A reading is held against its cell's others in the same block, on two grids half a block apart.
SHRINKAGE = 1.0  # Towards no gain, in readings.
MOST_RESIDUAL = 3.0  # In the map's units: 18 dB.
SWEEPS = 4


def levelled(survey: Survey, sectors: Sectors) -> Survey:
    latest_fresh = np.maximum.accumulate(np.arange(len(survey)) * survey.is_fresh)  # So that repeats stay repeats.
    gain_db = _gains(Mapper(survey, sectors))[latest_fresh] * radio_map.LEVEL_UNIT[radio_map.RSRP]
    readings = survey.tracks.readings.copy()
    readings[:, [RSRP, RSSI]] -= gain_db[survey.tracks.scan_of_reading, None]
    return replace(survey, tracks=replace(survey.tracks, readings=readings))


def _gains(mapper: Mapper) -> Floats:
    scan, cell, _, levels = mapper.readings
    level, scans = np.nan_to_num(levels[:, radio_map.RSRP]), len(mapper.weight)
    weight = mapper.weight[scan] * ~np.isnan(levels[:, radio_map.RSRP])
    grids = [groups(cell, *np.floor(mapper.scans.xy[scan] / BLOCK_M + corner).T)[0] for corner in (0, 0.5)]
    gain: Floats = np.zeros(scans)
    for sweep in range(SWEEPS):
        total, support = np.zeros((2, scans))
        for block in grids:
            others = _of_others(block, weight)
            residual = level - _of_others(block, weight * (level - gain[scan])) / (others + 1e-9)
            say = weight * others / (others + 1) / len(grids)
            total += np.bincount(scan, say * residual.clip(-MOST_RESIDUAL, MOST_RESIDUAL), scans)
            support += np.bincount(scan, say, scans)
        found = total / (support + SHRINKAGE)
        found -= found @ support / (support.sum() + 1e-9)
        gain = (gain + found) / 2 if sweep else found  # Half steps, or two scans would trade gains for ever.
    return gain


def _of_others(group: Ints, values: Floats) -> Floats:
    """For each value, the sum of the others in its group."""
    others: Floats = np.bincount(group, values)[group] - values
    return others
