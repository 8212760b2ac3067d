"""Names for the array types in use, and the few operations on ragged arrays that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def starts_of(counts: Ints) -> Ints:
    """Where each run begins, and the last one ends: counts [2, 0, 3] give [0, 2, 2, 5]."""
    return np.concatenate(([0], np.cumsum(counts))).astype(np.int64)


def ranges(first: Ints, counts: Ints) -> Ints:
    """Runs of consecutive indices, end to end: first [7, 2] and counts [2, 3] give [7, 8, 2, 3, 4]."""
    starts = starts_of(counts)
    indices: Ints = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
    return indices
