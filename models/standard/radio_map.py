"""The radio map: what each cell is expected to give at each place, and how well a scan fits it."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import inner
from models.image import ROLE
from models.room import Room, empty
from models.standard.tuning import Tuning

LEVELS = 5
RSRP, RSRQ, RSSI, SINR, TA = range(LEVELS)
# Levels are kept as (value - LEVEL_CENTRE) / LEVEL_UNIT, where one unit is about their usual scatter.
LEVEL_CENTRE = np.array([-95, -11, -65, 5, 5], float32)
LEVEL_UNIT = np.array([6, 2.5, 6, 5, 1.5], float32)
LINEAR_TA = 60  # Beyond it (4.7 km) timing advance counts a tenth, so that all of its range fits the tables.

NEIGHBOUR, SERVING, UNHEARD, HEARD = range(4)  # HEARD is either role, for scans that mark no serving cell.

# The tables are int16. A spread is a code into SHARPNESS, its inverse. Two codes have none, and a fixed cost in nats:
# a level never measured there, and a level of a stranger, which is a cell never heard there.
FIXED_POINT = 256
UNMEASURED, STRANGER, MEASURED = range(3)
LOG_SHARPNESS = np.concatenate(([-0.75, -1.4], np.linspace(-3, 1.7, 254))).astype(float32)
SHARPNESS = np.concatenate(([0, 0], np.exp(LOG_SHARPNESS[MEASURED:]))).astype(float32)


class RadioMap(NamedTuple):
    """An entry for each cell that may be heard at each place: nothing is dense in places and cells.

    One more entry, the last, stands for any stranger. Indices are unsigned, which spares a check at each use.
    """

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
def scan_of(room: Room, cells: Ints, row: Floats) -> Scan:
    cell, role = empty(room, len(cells), np.int64), empty(room, len(cells), np.int64)
    levels = empty(room, (len(cells), LEVELS), float32)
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
def index_of_cells(room: Room, radio: RadioMap, cells: Ints) -> Ints:
    """For every cell of the map, its index among `cells`, or `len(cells)`."""
    index_of_cell = empty(room, len(radio.range_start), np.uint32)
    index_of_cell.fill(len(cells))
    for index, cell in enumerate(cells):
        index_of_cell[cell] = index
    return index_of_cell


@inner
def log_likelihood(
    room: Room,
    radio: RadioMap,
    tuning: Tuning,
    scan: Scan,
    unheard_weight: float,
    places: Ints,
    offset: Floats,
    variance: Floats,
) -> Floats:
    """How well the scan fits each place, for each guess at the device's offset: [guesses, places].

    `offset` and `variance` are the guesses before this scan. `offset` is updated in place.
    Every inner loop runs over the places and has no branch, so that the processor can keep many in flight.
    """
    presence, expected, size = radio.presence, radio.levels, len(places)
    entry_of_reading = _entries(room, radio, scan.cell, places)
    unit, softness = float32(1 / FIXED_POINT), float32(1 / tuning.misfit_cap)
    floor, unheard = float32(-tuning.stranger_cost), float32(unheard_weight)
    usual = (tuning.rsrp_weight, tuning.rsrq_weight, tuning.rssi_weight, tuning.sinr_weight, tuning.ta_weight)

    score, powers = empty(room, size, float32), 0
    residual, precision = empty(room, (len(scan.role), size), float32), empty(room, (len(scan.role), size), float32)
    for index in range(size):
        score[index] = unheard * radio.silence[places[index]]
    for reading in range(len(scan.role)):
        role, side = np.uint32(scan.role[reading]), np.uint32(scan.role[reading] == SERVING)
        weight = float32(tuning.serving_weight if side else tuning.neighbour_weight)
        for index in range(size):
            entry = entry_of_reading[reading, index]
            heard, silent = float32(presence[entry, role]) * unit, float32(presence[entry, UNHEARD]) * unit
            score[index] += weight * max(heard, floor) - unheard * silent
        power = RSSI if np.isnan(scan.levels[reading, RSRP]) else RSRP
        for level in range(LEVELS):
            value, weight = scan.levels[reading, level], float32(usual[RSRP if level == power else level])
            for index in range(0 if np.isnan(value) else size):
                entry = entry_of_reading[reading, index]
                error = value - float32(expected[entry, side, level, 0]) * unit
                code = np.uint8(expected[entry, side, level, 1])
                score[index] += weight * LOG_SHARPNESS[code]
                if level == power:
                    residual[powers, index], precision[powers, index] = error, SHARPNESS[code] * SHARPNESS[code]
                else:
                    error = (error - offset[0, index] if level == RSSI else error) * SHARPNESS[code]
                    score[index] -= weight * _capped(error * error, softness)
            powers += level == power and not np.isnan(value)
    return _with_offsets(room, tuning, score, residual[:powers], precision[:powers], offset, variance)


@inner
def _entries(room: Room, radio: RadioMap, cells: Ints, places: Ints) -> Ints:
    """[cells + 1, places]: each cell's entry at each place. The last row takes the entries of all other cells."""
    start, entry_cell, index_of_cell = radio.start, radio.cell, index_of_cells(room, radio, cells)
    entries = empty(room, (len(cells) + 1, len(places)), np.uint32)
    entries.fill(start[-1])
    for index in range(len(places)):
        for entry in range(start[places[index]], start[places[index] + 1]):
            entries[index_of_cell[entry_cell[entry]], index] = entry
    return entries


@inner
def _with_offsets(
    room: Room, tuning: Tuning, score: Floats, residual: Floats, precision: Floats, offset: Floats, variance: Floats
) -> Floats:
    """The powers share the device's offset: move it to where they put it, and pay for the move."""
    weight, softness, size = float32(tuning.rsrp_weight), float32(1 / tuning.misfit_cap), len(score)
    scores, pull, stiffness = empty(room, offset.shape, float32), empty(room, size, float32), empty(room, size, float32)
    for guess in range(len(offset)):
        for index in range(size):
            pull[index], stiffness[index] = 0, float32(1) / variance[guess, index]
        for power in range(len(residual)):
            for index in range(size):
                error, sharp = residual[power, index] - offset[guess, index], precision[power, index]
                slack = float32(4) + float32(4) * variance[guess, index] * sharp
                trust = sharp * slack / (slack + error * error * sharp)
                pull[index] += trust * error
                stiffness[index] += trust
        for index in range(size):
            move = pull[index] / stiffness[index]
            offset[guess, index] += move
            scores[guess, index] = score[index] - weight * move * move / (float32(2) * variance[guess, index])
        for power in range(len(residual)):
            for index in range(size):
                error = residual[power, index] - offset[guess, index]
                scores[guess, index] -= weight * _capped(error * error * precision[power, index], softness)
    return scores


@inner
def _capped(squared: float32, softness: float32) -> float32:
    """A normal's misfit, squared / 2, bent over so that it never passes 1 / softness."""
    return squared / (float32(2) + squared * softness)
