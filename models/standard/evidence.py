"""What the networks see: a window's candidate squares, and how its image compares with the radio map at each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32

from models import lanes
from models.arrays import Floats, Ints
from models.compiled import inner, outer, settled
from models.image import ROLE, RSRP_PLANE, Image
from models.ranking import smallest, summed
from models.room import ROOMS, Room, borrowed, empty, opened
from models.standard.motion import RATES, Motion
from models.standard.radio_map import (
    FIXED_POINT,
    HEARD,
    LEVELS,
    LOG_SHARPNESS,
    RSRP,
    SHARPNESS,
    UNHEARD,
    RadioMap,
    index_of_cells,
    to_units,
)
from models.standard.sectors import Sectors, by_sector
from models.standard.tracking import Tracked, track
from models.standard.tuning import Tuning

CANDIDATES = 48
COLUMNS = 8  # The most recently heard.
SNAPSHOT_SHARE = 0.25  # Of the say in choosing candidates; the filter has the rest.
BLURS_M = (15.0, 45.0)
RECENT_S = 5.0
LOG_FLOOR = 1e-5

PIXEL_FEATURES = 16
SQUARE_FEATURES = 8
JOURNEY_FEATURES = 14
# What is summed over the hypotheses in each square.
_MASS, _SNAPSHOT, _OTHER_DEVICE, _OTHER_RATE, _AT_REST, _OFFSET, _SAY, _EAST, _NORTH = range(9)


class Evidence(NamedTuple):
    squares: Ints  # [candidates, 2]
    xy: Floats  # [candidates, 2]
    pixels: Floats  # [candidates, columns, PIXEL_FEATURES] each column against its cell's entry there
    square: Floats  # [candidates, SQUARE_FEATURES] from the newest scan alone; the first is its log-chance / 4
    journey: Floats  # [candidates, JOURNEY_FEATURES] from the filter; the first is its log-chance / 4
    doubts: Floats


class Tables(NamedTuple):
    """All that is known of a site."""

    sectors: Sectors
    radio: RadioMap
    motion: Motion
    tuning: Tuning
    square_m: float


def gather(tables: Tables, image: Image) -> Evidence | None:
    """None when the map has none of the image's cells."""
    return _gather(ROOMS.pair, tables, image)


def gatherer(tables: Tables) -> Callable[[Image], Evidence | None]:
    """A quicker `gather`, for images just as `draw_scans` makes them."""
    unchecked = settled(_gather)
    return lambda image: unchecked(ROOMS.pair, tables, image)


@outer
def _gather(rooms: Ints, tables: Tables, image: Image) -> Evidence | None:
    sectors, radio, motion, tuning, square_m = borrowed(tables)
    room, image = opened(rooms[0]), by_sector(sectors, image)
    tracked = track(room, opened(rooms[1]), radio, motion, tuning, image)
    return _evidence(room, radio, motion, square_m, image, tracked) if len(tracked.beam.place) else None


@inner
def _evidence(room: Room, radio: RadioMap, motion: Motion, square_m: float, image: Image, tracked: Tracked) -> Evidence:
    squares, place, xy, totals = _candidates(room, motion, tracked, square_m)
    size = len(place)
    square, journey = np.empty((size, SQUARE_FEATURES), float32), np.empty((size, JOURNEY_FEATURES), float32)
    rows, age_s = tracked.rows, image.age_s
    cells, summary, heard = _summarise(image, rows)
    scans, span, stale = np.log(len(rows)), np.log1p(age_s[rows[0]] - age_s[rows[-1]]), np.log1p(age_s[rows[-1]])
    blurred = _blurred(xy, totals)
    left_out, other_device, other_rate = 1.0, 0.0, 0.0
    for index in range(size):
        mass = totals[index, _MASS] + 1e-20
        left_out -= mass
        other_device += totals[index, _OTHER_DEVICE]
        other_rate += totals[index, _OTHER_RATE]
        alone = (
            np.log(totals[index, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(blurred[index, 0, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(blurred[index, 1, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(motion.dwell[place[index]]) / 2,
            radio.silence[place[index]] / 4,
            np.log(blurred[index, 1, 2]) - 1,
            heard - 1,
            scans - 1,
        )
        followed = (
            np.log(mass + LOG_FLOOR) / 4,
            np.log(blurred[index, 0, _MASS] + LOG_FLOOR) / 4,
            np.log(blurred[index, 1, _MASS] + LOG_FLOOR) / 4,
            totals[index, _OTHER_DEVICE] / mass,
            totals[index, _OTHER_RATE] / mass,
            totals[index, _AT_REST] / mass,
            totals[index, _OFFSET] / mass,
            abs(totals[index, _OFFSET]) / mass,
            motion.pace_share[place[index], 0] - 0.5,
            scans - 1,
            span / 2 - 1,
            stale,
            tracked.newest_fit / 2,
            tracked.mean_fit / 2,
        )
        for feature, value in enumerate(alone):
            square[index, feature] = value
        for feature, value in enumerate(followed):
            journey[index, feature] = value
    doubts = (tracked.newest_fit, tracked.mean_fit, scans, heard, other_device, other_rate, abs(left_out) ** 0.5, stale)
    return Evidence(squares, xy, _compare(room, radio, cells, summary, place), square, journey, np.array(doubts))


@inner
def _candidates(room: Room, motion: Motion, tracked: Tracked, square_m: float) -> tuple[Ints, Ints, Floats, Floats]:
    """The likeliest squares; in each, the likeliest place and the mean position; and their totals."""
    xy, beam, snapshot = motion.xy, tracked.beam, tracked.snapshot
    count = len(beam.place) + len(snapshot.place)
    squares, totals = empty(room, (count, 2), np.int64), empty(room, (count, 9), np.float64)
    best_place, best_say = empty(room, count, np.int64), empty(room, count, np.float64)
    slots = 1 << int(np.log2(count) + 2)
    table, size = empty(room, slots, np.int32), 0
    table.fill(-1)
    beam_scale, snapshot_scale = 1 / (summed(beam.mass) + 1e-30), 1 / (summed(snapshot.chance) + 1e-30)
    for index in range(count):
        place = beam.place[index] if index < len(beam.place) else snapshot.place[index - len(beam.place)]
        column, row = int(np.floor(xy[place, 0] / square_m)), int(np.floor(xy[place, 1] / square_m))
        slot = (column * 61 + row * 4099) & (slots - 1)
        while table[slot] >= 0 and (squares[table[slot], 0] != column or squares[table[slot], 1] != row):
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], squares[size, 0], squares[size, 1] = size, column, row
            for total in range(9):
                totals[size, total] = 0
            best_say[size], size = 0, size + 1
        square = np.uint32(table[slot])
        if index < len(beam.place):
            say = lanes.total(lanes.row(beam.mass, index)) * beam_scale
            totals[square, _MASS] += say
            totals[square, _OTHER_DEVICE] += say * (beam.kind[index] & 1)
            totals[square, _OTHER_RATE] += say * (RATES[beam.kind[index] >> 1] != 1)
            totals[square, _AT_REST] += beam.mass[index, 0] * beam_scale
            totals[square, _OFFSET] += say * beam.offset[index]
        else:
            seed = index - len(beam.place)
            chance = (snapshot.chance[0, seed] + snapshot.chance[1, seed]) * snapshot_scale
            totals[square, _SNAPSHOT] += chance
            say = SNAPSHOT_SHARE * chance
        say += 1e-20
        totals[square, _SAY] += say
        totals[square, _EAST] += say * xy[place, 0]
        totals[square, _NORTH] += say * xy[place, 1]
        if say > best_say[square]:
            best_place[square], best_say[square] = place, say

    for found in range(size):
        best_say[found] = -totals[found, _SAY]
    chosen = smallest(best_say[:size], min(CANDIDATES, size))
    kept_squares, kept_places = np.empty((len(chosen), 2), np.int64), np.empty(len(chosen), np.int64)
    kept_xy, kept_totals = np.empty((len(chosen), 2)), np.empty((len(chosen), _SAY))
    for index, square in enumerate(chosen):
        kept_places[index] = best_place[square]
        for axis in range(2):
            kept_squares[index, axis] = squares[square, axis]
            kept_xy[index, axis] = totals[square, _EAST + axis] / totals[square, _SAY]
        for total in range(_SAY):
            kept_totals[index, total] = totals[square, total]
    return kept_squares, kept_places, kept_xy, kept_totals


@inner
def _blurred(xy: Floats, totals: Floats) -> Floats:
    """[candidates, BLURS_M, 3]: the filter's mass, the snapshot's, and the count of candidates, around each."""
    blurred, columns = np.empty((len(xy), len(BLURS_M), 3)), np.empty((4, len(xy)), float32)
    east, north, mass, snapshot = columns[0], columns[1], columns[2], columns[3]
    for index in range(len(xy)):
        east[index], north[index] = xy[index, 0] - xy[0, 0], xy[index, 1] - xy[0, 1]
        mass[index], snapshot[index] = totals[index, _MASS], totals[index, _SNAPSHOT]
    for index in range(len(xy)):
        for blur, width_m in enumerate(BLURS_M):
            scale, by_filter, by_snapshot, count = float32(0.25 / width_m**2), float32(0), float32(0), float32(0)
            for other in range(len(xy)):
                east_m, north_m = east[other] - east[index], north[other] - north[index]
                near = float32(1) / (float32(1) + (east_m * east_m + north_m * north_m) * scale)
                near *= near * near
                by_filter += near * mass[other]
                by_snapshot += near * snapshot[other]
                count += near
            blurred[index, blur, _MASS], blurred[index, blur, _SNAPSHOT] = by_filter / count, by_snapshot / count
            blurred[index, blur, 2] = count
    return blurred


@inner
def _summarise(image: Image, rows: Ints) -> tuple[Ints, Floats, float]:
    """The most recent columns' cells and summaries, and the log of how many cells the newest scan has.

    A summary holds: heard now, heard lately, role, mean RSRP lately, and then the latest LEVELS.
    """
    cells, age_s, pixels = image
    summary, rank = np.zeros((len(cells), 4 + LEVELS), float32), np.empty(len(cells))
    all_weight, heard = 0.0, 0.0
    for row in rows:
        weight = np.exp((age_s[rows[-1]] - age_s[row]) / RECENT_S) + 0.01
        all_weight += weight
        for column in range(len(cells)):
            if not np.isnan(pixels[row, column, ROLE]):
                for level in range(LEVELS):
                    summary[column, 4 + level] = to_units(level, pixels[row, column, RSRP_PLANE + level])
                summary[column, 0], summary[column, 2] = row == rows[-1], pixels[row, column, ROLE]
                summary[column, 1] += weight
                summary[column, 3] += weight * summary[column, 4 + RSRP]
    for column in range(len(cells)):
        summary[column, 3] /= summary[column, 1]
        summary[column, 1] /= all_weight
        rank[column] = -summary[column, 0] - summary[column, 1] if summary[column, 1] else np.inf
        heard += summary[column, 0]

    columns = smallest(rank, min(COLUMNS, len(rank)))
    kept_cells, kept = np.empty(len(columns), np.int64), np.empty((len(columns), 4 + LEVELS), float32)
    for index, column in enumerate(columns):
        kept_cells[index] = cells[column]
        for feature in range(4 + LEVELS):
            kept[index, feature] = summary[column, feature]
    return kept_cells, kept, np.log(heard)


@inner
def _compare(room: Room, radio: RadioMap, cells: Ints, summary: Floats, places: Ints) -> Floats:
    start, entry_cell, presence, expected = radio.start, radio.cell, radio.presence, radio.levels
    pixels = np.zeros((len(places), len(cells), PIXEL_FEATURES), float32)
    column_of_cell = index_of_cells(room, radio, cells)
    for index, place in enumerate(places):
        for column in range(len(cells)):
            for feature in range(3):
                pixels[index, column, feature] = summary[column, feature]
            pixels[index, column, 3] = _bounded(summary[column, 4 + RSRP] / 2)
        common, weight = 0.0, 0.5
        for entry in range(start[place], start[place + 1]):
            column = column_of_cell[entry_cell[entry]]
            if column < len(cells):
                side = int(summary[column, 2])
                pixels[index, column, 4] = 1
                pixels[index, column, 5] = presence[entry, side] / (3 * FIXED_POINT) + 1
                pixels[index, column, 6] = presence[entry, HEARD] / (3 * FIXED_POINT) + 1
                pixels[index, column, 7] = presence[entry, UNHEARD] / (2 * FIXED_POINT)
                for level in range(LEVELS):
                    error = summary[column, 4 + level] - expected[entry, side, level, 0] / FIXED_POINT
                    pixels[index, column, 8 + level] = _bounded(error * SHARPNESS[expected[entry, side, level, 1]] / 2)
                centre = expected[entry, side, RSRP, 0] / FIXED_POINT
                pixels[index, column, 13] = LOG_SHARPNESS[expected[entry, side, RSRP, 1]]
                pixels[index, column, 14] = _bounded(summary[column, 3] - centre)
                pixels[index, column, 15] = _bounded(summary[column, 4 + RSRP] - centre)
                common += summary[column, 0] * pixels[index, column, 15]
                weight += summary[column, 0]
        for column in range(len(cells)):  # Differences between cells do not depend on the device's gain.
            pixels[index, column, 15] -= pixels[index, column, 4] * common / weight
    return pixels


@inner
def _bounded(value: float) -> float:
    return 0.0 if np.isnan(value) else min(max(value, -3.0), 3.0)
