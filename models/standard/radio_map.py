"""The radio map: what each cell is expected to give at each place, and how well a scan fits it."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import inner
from models.image import ROLE
from models.standard.tuning import Tuning

LEVELS = 5
RSRP, RSRQ, RSSI, SINR, TA = range(LEVELS)
# Levels are kept as (value - LEVEL_CENTRE) / LEVEL_UNIT, where one unit is about their usual scatter.
LEVEL_CENTRE = np.array([-95, -11, -65, 5, 5], float32)
LEVEL_UNIT = np.array([6, 2.5, 6, 5, 1.5], float32)
LINEAR_TA = 60  # Beyond it (4.7 km) timing advance counts a tenth, so that all of its range fits the tables.

NEIGHBOUR, SERVING, UNHEARD, HEARD = range(4)  # HEARD is either role, for scans that mark no serving cell.

# The tables are int16. A spread is a code into SHARPNESS, its inverse; code 0 is a level never measured there.
FIXED_POINT = 256
LOG_SHARPNESS = np.concatenate(([-0.75], np.linspace(-3, 1.7, 255))).astype(float32)
SHARPNESS = np.concatenate(([0], np.exp(LOG_SHARPNESS[1:]))).astype(float32)


class RadioMap(NamedTuple):
    """An entry for each cell that may be heard at each place: nothing is dense in places and cells."""

    start: Ints  # [places + 1] each place's entries
    cell: Ints  # [entries]
    presence: Ints  # [entries, 4] the log-chance of NEIGHBOUR, SERVING, UNHEARD and HEARD
    levels: Ints  # [entries, NEIGHBOUR or SERVING, LEVELS, 2] centre and spread
    silence: Floats  # [places] the log-chance of hearing nothing
    range_start: Ints  # [cells + 1] each cell's range:
    range_place: Ints  # the places where it is heard often, rising,
    range_weight: Floats  # and how often, 1 at the best


class Scan(NamedTuple):
    """One row of an image, in the radio map's terms."""

    cell: Ints  # [readings]
    role: Ints  # NEIGHBOUR, SERVING or HEARD
    levels: Floats  # [readings, LEVELS]


@inner
def to_units(level: int, value: float) -> float:
    if level == TA and value > LINEAR_TA:
        value = LINEAR_TA + (value - LINEAR_TA) / 10
    return float((value - LEVEL_CENTRE[level]) / LEVEL_UNIT[level])


@inner
def scan_of(cells: Ints, row: Floats) -> Scan:
    cell, role = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    levels = np.empty((len(cells), LEVELS), float32)
    size, has_serving = 0, False
    for column in range(len(cells)):
        if not np.isnan(row[column, ROLE]):
            cell[size], role[size] = cells[column], row[column, ROLE]
            has_serving |= role[size] == SERVING
            for level in range(LEVELS):
                levels[size, level] = to_units(level, row[column, ROLE + 1 + level])
            size += 1
    for reading in range(0 if has_serving else size):
        role[reading] = HEARD
    return Scan(cell[:size], role[:size], levels[:size])


@inner
def index_of_cells(radio: RadioMap, cells: Ints) -> Ints:
    """For every cell of the map, its index among `cells`, or `len(cells)`."""
    index_of_cell = np.empty(len(radio.range_start), np.int32)
    index_of_cell.fill(len(cells))
    for index, cell in enumerate(cells):
        index_of_cell[cell] = index
    return index_of_cell


@inner
def log_likelihood(
    radio: RadioMap, tuning: Tuning, scan: Scan, unheard_weight: float, places: Ints, offset: Floats, variance: Floats
) -> Floats:
    """How well the scan fits each place, for each guess at the device's offset: [places, guesses].

    `offset` and `variance` are the guesses before this scan. `offset` is updated in place.
    """
    start, entry_cell, presence, expected, silence = (
        radio.start,
        radio.cell,
        radio.presence,
        radio.levels,
        radio.silence,
    )
    role, levels, size = scan.role, scan.levels, len(scan.role)
    role_weight, level_weight, stranger_cost = _weights(tuning, scan)
    unit, softness = float32(1 / FIXED_POINT), float32(1 / tuning.misfit_cap)
    floor, unheard = float32(-tuning.stranger_cost), float32(unheard_weight)

    reading_of_cell = index_of_cells(radio, scan.cell)
    entry_of_reading = np.empty(size + 1, np.int64)  # The last takes the cells that the scan lacks.
    residual, precision = np.empty(size, float32), np.empty(size, float32)
    scores = np.empty(offset.shape, float32)
    for index, place in enumerate(places):
        for reading in range(size):
            entry_of_reading[reading] = -1
        for entry in range(start[place], start[place + 1]):
            entry_of_reading[reading_of_cell[entry_cell[entry]]] = entry

        score, powers = unheard * silence[place], 0
        for reading in range(size):
            entry = entry_of_reading[reading]
            if entry < 0:
                score -= stranger_cost[reading]
                continue
            score += role_weight[reading] * max(float32(presence[entry, role[reading]]) * unit, floor)
            score -= unheard * float32(presence[entry, UNHEARD]) * unit
            side = 1 if role[reading] == SERVING else 0
            for level in range(LEVELS):
                weight = level_weight[reading, level]
                if weight > 0:
                    code = expected[entry, side, level, 1]
                    error = levels[reading, level] - float32(expected[entry, side, level, 0]) * unit
                    score += weight * LOG_SHARPNESS[code]
                    if level == RSRP or (level == RSSI and level_weight[reading, RSRP] == 0):
                        residual[powers], precision[powers] = error, SHARPNESS[code] * SHARPNESS[code]
                        powers += 1
                    else:
                        error = (error - offset[index, 0] if level == RSSI else error) * SHARPNESS[code]
                        score -= weight * _capped(error * error, softness)

        # The powers share the device's offset: move it to where they put it, and pay for the move.
        for guess in range(offset.shape[1]):
            before, doubt = offset[index, guess], variance[index, guess]
            pull, stiffness = float32(0), float32(1) / doubt
            for power in range(powers):
                error, sharp = residual[power] - before, precision[power]
                trust = sharp / (float32(1) + error * error * sharp / (float32(4) + float32(4) * doubt * sharp))
                pull += trust * error
                stiffness += trust
            move = pull / stiffness
            misfit = move * move / (doubt + doubt)
            for power in range(powers):
                error = residual[power] - before - move
                misfit += _capped(error * error * precision[power], softness)
            offset[index, guess] = before + move
            scores[index, guess] = score - float32(tuning.rsrp_weight) * misfit
    return scores


@inner
def _capped(squared: float32, softness: float32) -> float32:
    """A normal's misfit, squared / 2, bent over so that it never passes 1 / softness."""
    return squared / (float32(2) + squared * softness)


@inner
def _weights(tuning: Tuning, scan: Scan) -> tuple[Floats, Floats, Floats]:
    """For each reading: the weight of its role, of each of its levels, and its cost where its cell has no entry."""
    usual = (tuning.rsrp_weight, tuning.rsrq_weight, tuning.rssi_weight, tuning.sinr_weight, tuning.ta_weight)
    role_weight, stranger_cost = np.empty(len(scan.role), float32), np.empty(len(scan.role), float32)
    level_weight = np.zeros(scan.levels.shape, float32)
    for reading in range(len(scan.role)):
        role_weight[reading] = tuning.serving_weight if scan.role[reading] == SERVING else tuning.neighbour_weight
        stranger_cost[reading] = role_weight[reading] * tuning.stranger_cost
        for level in range(LEVELS):
            if not np.isnan(scan.levels[reading, level]):
                stands_in = level == RSSI and level_weight[reading, RSRP] == 0
                level_weight[reading, level] = tuning.rsrp_weight if stands_in else usual[level]
                stranger_cost[reading] += level_weight[reading, level] * tuning.stranger_level_cost
    return role_weight, level_weight, stranger_cost
