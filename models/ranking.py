"""Order and sums of a few values, for compiled code.

numpy's would do, but numba then loads scipy into every process that runs the code, at 25 MB.
"""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import inner

MOST_INSERTED = 100  # Up to here, inserting each value is the quicker way to sort.


@inner
def smallest(values: Floats, count: int) -> Ints:
    """The indices of the `count` smallest finite values, rising; ties stay in order."""
    if count > MOST_INSERTED:
        order = np.argsort(values, kind="mergesort")[:count]
        return order[: first_at_least(values[order], np.inf)]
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


@inner
def summed(values: Floats | Ints) -> float:
    """Of a C-contiguous array of any shape."""
    flat, everything = values.reshape(-1), values.dtype.type(0)
    for index in range(len(flat)):
        everything += flat[index]
    return everything  # type: ignore[return-value]


@inner
def first_at_least(rising: Ints | Floats, value: float) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low
