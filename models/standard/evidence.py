"""What the networks see: a window's candidate squares, and how its image compares with the radio map at each."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import compiled
from models.image import ROLE, RSRP_PLANE, Image
from models.standard.motion import PACE_COUNT, RATES, Motion
from models.standard.radio_map import (
    FIXED_POINT,
    HEARD,
    LEVELS,
    LOG_SHARPNESS,
    RSRP,
    SHARPNESS,
    UNHEARD,
    RadioMap,
    to_units,
)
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
_MASS, _SNAPSHOT, _OTHER_DEVICE, _OTHER_RATE, _AT_REST, _OFFSET, _EAST, _NORTH = range(8)


class Evidence(NamedTuple):
    squares: Ints  # [candidates, 2]
    xy: Floats  # [candidates, 2]
    pixels: Floats  # [candidates, columns, PIXEL_FEATURES] each column against its cell's entry there
    square: Floats  # [candidates, SQUARE_FEATURES] from the newest scan alone; the first is its log-chance / 4
    journey: Floats  # [candidates, JOURNEY_FEATURES] from the filter; the first is its log-chance / 4
    doubts: Floats


@compiled
def gather(radio: RadioMap, motion: Motion, tuning: Tuning, square_m: float, image: Image) -> Evidence:
    """There are no candidates when the map has none of the image's cells."""
    tracked = track(radio, motion, tuning, image)
    squares, place, totals, left_out = _candidates(motion, tracked, square_m)
    size = len(place)
    say = totals[:, _MASS] + SNAPSHOT_SHARE * totals[:, _SNAPSHOT] + 1e-30
    xy = np.column_stack((totals[:, _EAST] / say, totals[:, _NORTH] / say))
    square, journey = np.empty((size, SQUARE_FEATURES), float32), np.empty((size, JOURNEY_FEATURES), float32)
    if not size:
        return Evidence(squares, xy, np.empty((0, 0, PIXEL_FEATURES), float32), square, journey, np.empty(0))

    rows, age_s = tracked.rows, image.age_s
    columns, summary = _summarise(image, rows)
    heard = np.log(summary[:, 0].sum())
    scans, span, stale = np.log(len(rows)), np.log1p(age_s[rows[0]] - age_s[rows[-1]]), np.log1p(age_s[rows[-1]])
    fit = np.maximum(tracked.fit, -10)
    blurred = _blurred(xy, totals)
    for index in range(size):
        mass = totals[index, _MASS] + 1e-20
        square[index] = (
            np.log(totals[index, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(blurred[index, 0, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(blurred[index, 1, _SNAPSHOT] + LOG_FLOOR) / 4,
            np.log(motion.dwell[place[index]]) * 1.0,
            radio.silence[place[index]] / 4,
            np.log(blurred[index, 1, 2]) - 1,
            heard - 1,
            scans - 1,
        )
        journey[index] = (
            np.log(mass + LOG_FLOOR) / 4,
            np.log(blurred[index, 0, _MASS] + LOG_FLOOR) / 4,
            np.log(blurred[index, 1, _MASS] + LOG_FLOOR) / 4,
            totals[index, _OTHER_DEVICE] / mass,
            totals[index, _OTHER_RATE] / mass,
            totals[index, _AT_REST] / mass,
            totals[index, _OFFSET] / mass,
            abs(totals[index, _OFFSET]) / mass,
            motion.pace_share[place[index], 0] * 1.0,
            scans - 1,
            span / 2 - 1,
            stale,
            fit[0] / 2,
            fit[1] / 2,
        )
    other_device, other_rate = totals[:, _OTHER_DEVICE].sum(), totals[:, _OTHER_RATE].sum()
    doubts = np.array([fit[0], fit[1], scans, heard, other_device, other_rate, np.sqrt(left_out), stale])
    return Evidence(squares, xy, _compare(radio, image.cells[columns], summary, place), square, journey, doubts)


@compiled
def _candidates(motion: Motion, tracked: Tracked, square_m: float) -> tuple[Ints, Ints, Floats, float]:
    """The likeliest squares, the likeliest place in each, their totals, and the filter's mass outside them."""
    xy, beam, snapshot = motion.xy, tracked.beam, tracked.snapshot
    places = np.concatenate((beam.place, snapshot.place))
    squares, totals = np.empty((len(places), 2), np.int64), np.zeros((len(places), 8))
    best_place, best_say = np.empty(len(places), np.int64), np.full(len(places), -1.0)
    slots = 1 << int(np.log2(2 * len(places) + 2) + 1)
    table, size = np.full(slots, -1, np.int32), 0
    beam_scale, snapshot_scale = 1 / (beam.mass.sum() + 1e-30), 1 / (snapshot.chance.sum() + 1e-30)
    for index, place in enumerate(places):
        column, row = int(np.floor(xy[place, 0] / square_m)), int(np.floor(xy[place, 1] / square_m))
        slot = (column * 61 + row * 4099) & (slots - 1)
        while table[slot] >= 0 and (squares[table[slot], 0] != column or squares[table[slot], 1] != row):
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], squares[size, 0], squares[size, 1] = size, column, row
            size += 1
        square = table[slot]
        if index < len(beam.place):
            say = 0.0
            for pace in range(PACE_COUNT):
                say += beam.mass[index, pace] * beam_scale
            totals[square, _MASS] += say
            totals[square, _OTHER_DEVICE] += say * (beam.kind[index] & 1)
            totals[square, _OTHER_RATE] += say * (RATES[beam.kind[index] >> 1] != 1)
            totals[square, _AT_REST] += beam.mass[index, 0] * beam_scale
            totals[square, _OFFSET] += say * beam.offset[index]
        else:
            seed = index - len(beam.place)
            chance = (snapshot.chance[seed, 0] + snapshot.chance[seed, 1]) * snapshot_scale
            totals[square, _SNAPSHOT] += chance
            say = SNAPSHOT_SHARE * chance
        say += 1e-20
        totals[square, _EAST] += say * xy[place, 0]
        totals[square, _NORTH] += say * xy[place, 1]
        if say > best_say[square]:
            best_place[square], best_say[square] = place, say
    says = totals[:size, _MASS] + SNAPSHOT_SHARE * totals[:size, _SNAPSHOT]
    chosen = np.argsort(-says)[: min(CANDIDATES, (says > 1e-12).sum())]
    return squares[chosen], best_place[chosen], totals[chosen], max(1 - totals[chosen, _MASS].sum(), 0.0)


@compiled
def _blurred(xy: Floats, totals: Floats) -> Floats:
    """[candidates, BLURS_M, 3]: the filter's mass, the snapshot's, and the count of candidates, around each."""
    east, north = xy[:, 0].astype(float32), xy[:, 1].astype(float32)
    mass, snapshot = totals[:, _MASS].astype(float32), totals[:, _SNAPSHOT].astype(float32)
    blurred = np.empty((len(xy), len(BLURS_M), 3))
    for index in range(len(xy)):
        for blur, width_m in enumerate(BLURS_M):
            scale, by_filter, by_snapshot, count = float32(0.25 / width_m**2), float32(0), float32(0), float32(0)
            for other in range(len(xy)):
                squared = (east[other] - east[index]) ** 2 + (north[other] - north[index]) ** 2
                weight = float32(1) / (float32(1) + squared * scale) ** 3
                by_filter += weight * mass[other]
                by_snapshot += weight * snapshot[other]
                count += weight
            blurred[index, blur] = (by_filter / count, by_snapshot / count, count)
    return blurred


@compiled
def _summarise(image: Image, rows: Ints) -> tuple[Ints, Floats]:
    """The most recent columns, each as: heard now, heard lately, role, mean RSRP lately, then its latest LEVELS."""
    cells, age_s, pixels = image
    summary = np.zeros((len(cells), 4 + LEVELS), float32)
    recency = np.exp((age_s[rows[-1]] - age_s[rows]) / RECENT_S) + 0.01
    recency /= recency.sum()
    for column in range(len(cells)):
        for index, row in enumerate(rows):
            if not np.isnan(pixels[row, column, ROLE]):
                summary[column, 0], summary[column, 2] = row == rows[-1], pixels[row, column, ROLE]
                summary[column, 1] += recency[index]
                summary[column, 3] += recency[index] * to_units(RSRP, pixels[row, column, RSRP_PLANE])
                for level in range(LEVELS):
                    summary[column, 4 + level] = to_units(level, pixels[row, column, RSRP_PLANE + level])
    summary[:, 3] /= summary[:, 1]
    columns = np.argsort(-summary[:, 0] - summary[:, 1], kind="mergesort")[: min(COLUMNS, (summary[:, 1] > 0).sum())]
    return columns, summary[columns]


@compiled
def _compare(radio: RadioMap, cells: Ints, summary: Floats, places: Ints) -> Floats:
    start, entry_cell, presence, expected = radio.start, radio.cell, radio.presence, radio.levels
    pixels = np.zeros((len(places), len(cells), PIXEL_FEATURES), float32)
    column_of_cell = np.full(len(radio.range_start), -1, np.int16)
    column_of_cell[cells] = np.arange(len(cells))
    for index, place in enumerate(places):
        for column in range(len(cells)):
            for feature in range(3):
                pixels[index, column, feature] = summary[column, feature]
            pixels[index, column, 3] = _bounded(summary[column, 4 + RSRP] / 2)
        common, weight = 0.0, 0.5
        for entry in range(start[place], start[place + 1]):
            column = column_of_cell[entry_cell[entry]]
            if column >= 0:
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


@compiled
def _bounded(value: float) -> float:
    return 0.0 if np.isnan(value) else min(max(value, -3.0), 3.0)
