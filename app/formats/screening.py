"""A quick look at a window, which tells that the rules in `values` and `window` would change nothing in it.

Those rules are in numpy, for uploads too, and on a window's few rows its calls take longer than all the parsing.
Importing this module compiles it, or loads the compiled code: never do so on the event loop.
"""

import numpy as np

from app.formats import values as rules
from models.arrays import Floats, Ints
from models.compiled import inner, outer
from models.room import borrowed
from models.scans import RSSI

_is_outside, _cell_key = inner(rules.is_outside), inner(rules.cell_key)
_has_stand_in, _has_low_rssi = inner(rules.has_stand_in), inner(rules.has_low_rssi)
_has_filler_mnc, _has_filler_ta = inner(rules.has_filler_mnc), inner(rules.has_filler_ta)


@outer
def is_tidy(time_s: Floats, start: Ints, values: Floats) -> bool:
    """False when in doubt. The arrays are a `Window`'s, but `values` has all the COLUMNS."""
    keys, values = np.empty(len(values)), borrowed(values)
    for scan in range(len(time_s)):
        if start[scan] == start[scan + 1] or (scan and time_s[scan] <= time_s[scan - 1]):
            return False
        for index in range(start[scan], start[scan + 1]):
            keys[index] = _cell_key(values[index])
            if np.isnan(keys[index]) or _is_doubtful(values[index]):
                return False
            for other in range(start[scan], index):
                if keys[other] == keys[index]:
                    return False
    return len(time_s) > 0


@inner
def _is_doubtful(reading: Floats) -> bool:
    for column, value in enumerate(reading):
        if _is_outside(value, rules.LOW[column], rules.HIGH[column]) or value == rules.UNKNOWN_ID:
            return True
    has_filler = _has_filler_mnc(reading) or _has_filler_ta(reading) or reading[RSSI] == rules.FILLER_RSSI
    return bool(has_filler or _has_stand_in(reading) or _has_low_rssi(reading))


is_tidy(np.zeros(0), np.zeros(1, np.int64), np.zeros((0, len(rules.COLUMNS))))
