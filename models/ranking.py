"""The order of a few values, for compiled code."""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import inner


@inner
def smallest(values: Floats, count: int) -> Ints:
    """The indices of the `count` smallest finite values, rising; ties stay in order."""
    order, size = np.empty(count + 1, np.int64), 0
    for index in range(len(values)):
        if values[index] < np.inf:
            slot = size
            while slot and values[order[slot - 1]] > values[index]:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot], size = index, min(size + 1, count)
    return order[:size]


@inner
def largest(values: Floats) -> float:
    """Quicker than `max()`, which looks out for NaN."""
    best = values[0]
    for index in range(len(values)):
        best = values[index] if values[index] > best else best
    return best  # type: ignore[no-any-return]
