"""What a site makes of a window before it tries to place it."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.belonging import log_odds_of_belonging
from models.cells import UNKNOWN, CellTable
from models.compiled import outer
from models.image import Image, draw_scans, silence_s
from models.room import borrowed


class Recognition(NamedTuple):
    image: Image
    fit: float  # the log-odds that the window is this site's
    silence_s: float  # since the device last heard a known cell
    known: int  # of the window's cells
    unknown: Ints  # a reading of each of the others


@outer
def recognise(table: CellTable, time_s: Floats, start: Ints, readings: Floats) -> Recognition:
    table, readings = borrowed(table), borrowed(readings)
    image, match = draw_scans(table, time_s, start, readings)
    first = len(readings) - len(match.identity_of_reading)
    unknown, size = np.empty(len(match.cell), np.int64), 0
    for identity, cell in enumerate(match.cell):
        unknown[size], size = first + match.example[identity], size + (cell == UNKNOWN)
    fit = log_odds_of_belonging(table, match, readings[first:])
    return Recognition(image, fit, silence_s(image), len(unknown) - size, unknown[:size])
