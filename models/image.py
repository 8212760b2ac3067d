"""A window as a united-direct image: a row for each scan, and a column for each cell that it heard."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints
from models.cells import UNKNOWN, CellTable, Match, match_cells
from models.compiled import compiled, inner
from models.ranking import smallest
from models.scans import FIELDS, SERVING, Window

MAX_SCANS = 60  # Older scans, like those older than MAX_AGE_S, no longer say where the device is.
MAX_AGE_S = 120
UNTIMED_INTERVAL_S = 1.0
PICTURE_ROWS = 30

RSSI_ABOVE_RSRP_DB = 17.0  # RSSI = RSRP - RSRQ + 10 log10(50 resource blocks)
USUAL_RSRQ_DB = -11.0

PLANES = FIELDS[SERVING:]
ROLE, RSRP_PLANE, RSRQ_PLANE, RSSI_PLANE, SINR_PLANE, TA_PLANE = range(len(PLANES))


class Image(NamedTuple):
    cells: Ints  # [columns] rising
    age_s: Floats  # [rows] oldest first; the last is 0
    pixels: Floats  # [rows, columns, PLANES] float32; ROLE is 1 serving, 0 neighbour, NaN unheard


def united_direct(image: Image) -> NDArray[np.uint8]:
    """The published picture, [30, 3 * columns]: each cell's RSSI + 150, RSRP + 150 and RSRQ deviation; 0 unheard."""
    pixels = image.pixels[-PICTURE_ROWS:]
    rsrp, rsrq, rssi = pixels[:, :, RSRP_PLANE], pixels[:, :, RSRQ_PLANE], pixels[:, :, RSSI_PLANE]
    rssi = np.where(np.isnan(rssi), rsrp - np.nan_to_num(rsrq, nan=USUAL_RSRQ_DB) + RSSI_ABOVE_RSRP_DB, rssi)
    deviation = np.broadcast_to(np.ma.masked_invalid(rsrq).std(axis=0).filled(0), rsrq.shape)
    picture = np.nan_to_num(np.stack((rssi + 150, rsrp + 150, deviation), axis=-1)).reshape(len(pixels), -1)
    return np.round(picture[np.arange(PICTURE_ROWS) * len(pixels) // PICTURE_ROWS]).clip(0, 255).astype(np.uint8)


def draw(table: CellTable, window: Window) -> tuple[Image, Match]:
    """The image of the window's recent scans. Cells that the table lacks get no column."""
    return draw_scans(table, window.time_s, window.start, window.readings)


@compiled
def draw_scans(table: CellTable, time_s: Floats, start: Ints, readings: Floats) -> tuple[Image, Match]:
    first = max(0, len(time_s) - MAX_SCANS)
    while time_s[-1] - time_s[first] > MAX_AGE_S:
        first += 1
    match = match_cells(table, readings[start[first] :])
    cells, column_of_identity = columns_of(match.cell)

    age_s = np.empty(len(time_s) - first)
    pixels = np.full((len(age_s), len(cells), len(PLANES)), np.nan, np.float32)
    for row in range(len(pixels)):
        untimed_s = (len(pixels) - 1 - row) * UNTIMED_INTERVAL_S
        age_s[row] = untimed_s if np.isnan(time_s[-1]) else time_s[-1] - time_s[first + row]
        for index in range(start[first + row], start[first + row + 1]):
            identity = match.identity_of_reading[index - start[first]]
            column = column_of_identity[identity]
            is_serving = readings[index, SERVING] == 1
            # Some modems list the serving cell again among the neighbours.
            if match.cell[identity] != UNKNOWN and (is_serving or np.isnan(pixels[row, column, ROLE])):
                for plane in range(len(PLANES)):
                    pixels[row, column, plane] = readings[index, SERVING + plane]
                pixels[row, column, ROLE] = is_serving
    return Image(cells, age_s, pixels), match


@inner
def silence_s(image: Image) -> float:
    """How long ago the device last heard any of the image's cells."""
    for row in range(len(image.age_s) - 1, -1, -1):
        for column in range(len(image.cells)):
            if not np.isnan(image.pixels[row, column, ROLE]):
                return float(image.age_s[row])
    return np.inf


@inner
def columns_of(cell_of_identity: Ints) -> tuple[Ints, Ints]:
    """The distinct known cells, rising, and each identity's column among them."""
    keys = np.empty(len(cell_of_identity))
    for identity, cell in enumerate(cell_of_identity):
        keys[identity] = np.inf if cell == UNKNOWN else cell
    cells, column_of_identity, size = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for identity in smallest(keys, len(keys)):
        if not size or cells[size - 1] != cell_of_identity[identity]:
            cells[size], size = cell_of_identity[identity], size + 1
        column_of_identity[identity] = size - 1
    return cells[:size], column_of_identity
