"""Which of a window's scans the filter follows."""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import inner
from models.image import PLANES, ROLE, RSRP_PLANE, Image
from models.standard.radio_map import RadioMap
from models.standard.tuning import Tuning

SPACING = 0.12  # The least time from a scan to the next one followed, as a share of its age: 3 s at 25 s.


@inner
def fresh_rows(radio: RadioMap, tuning: Tuning, image: Image) -> tuple[Ints, bool, float]:
    """The recent rows that have a mapped cell and differ from the one before.

    Also whether any scan has two cells, and for how long a scan's readings stayed the same, on average.
    """
    cells, age_s, pixels = image
    rows = np.empty(len(pixels), np.int64)
    first, size, has_neighbours, repeated_s = 0, 0, False, 0.0
    for row in range(len(pixels)):
        before = rows[size - 1] if size else row
        is_fresh, is_mapped, heard = size == 0, False, 0
        for column in range(len(cells)):
            if not np.isnan(pixels[row, column, ROLE]):
                heard += 1
                is_mapped |= radio.range_start[cells[column] + 1] > radio.range_start[cells[column]]
            for plane in range(len(PLANES)):
                now, then = pixels[row, column, plane], pixels[before, column, plane]
                is_fresh |= now != then and not (np.isnan(now) and np.isnan(then))
        has_neighbours |= heard > 1
        if not is_fresh:
            repeated_s += age_s[row - 1] - age_s[row]
        elif is_mapped:
            if age_s[before] - age_s[row] > tuning.max_gap_s or age_s[before] > tuning.history_s:
                first = size
            rows[size], size = row, size + 1
    return rows[first:size], has_neighbours, repeated_s / max(size, 1)


@inner
def spaced(rows: Ints, age_s: Floats) -> tuple[Ints, Floats]:
    """The oldest and newest of the rows, and between them fewer the older they are; and how many each stands for."""
    kept, stands_for, first = np.empty(len(rows), np.int64), np.zeros(len(rows)), len(rows)
    for index in range(len(rows) - 1, -1, -1):
        its_age_s = age_s[rows[index]]
        if first == len(rows) or index == 0 or its_age_s - age_s[kept[first]] >= SPACING * its_age_s:
            first -= 1
            kept[first] = rows[index]
        stands_for[first] += 1
    return kept[first:], stands_for[first:]


@inner
def change_db_between(image: Image, before: int, after: int) -> float:
    """The mean change in RSRP, over the cells that both rows have. NaN when there are none."""
    compared, total_db = 0, 0.0
    for column in range(len(image.cells)):
        step_db = abs(image.pixels[after, column, RSRP_PLANE] - image.pixels[before, column, RSRP_PLANE])
        if not np.isnan(step_db):
            compared, total_db = compared + 1, total_db + step_db
    return total_db / compared if compared else np.nan
