"""Names for the array types in use, and the few operations on ragged arrays that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def starts_of(counts: Ints) -> Ints:
    """Where each run begins, and the last one ends: counts [2, 0, 3] give [0, 2, 2, 5]."""
    return np.concatenate(([0], np.cumsum(counts))).astype(np.int64)


def ranges(first: Ints, counts: Ints) -> Ints:
    """Runs of consecutive indices, end to end: first [7, 2] and counts [2, 3] give [7, 8, 2, 3, 4]."""
    starts = starts_of(counts)
    indices: Ints = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
    return indices


def groups(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Number the distinct rows of some columns in sorted order: each row's group, and one row of each group."""
    order = np.lexsort(columns[::-1])
    is_first = np.zeros(len(order), bool)
    is_first[:1] = True
    for column in columns:
        ordered = column[order]
        is_first[1:] |= ordered[1:] != ordered[:-1]
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(is_first) - 1
    return group, order[is_first]


def commonest(group: Ints, values: Ints, size: int) -> Ints:
    """The most frequent value in each of `size` groups, or -1 for an empty one."""
    pair, example = groups(group, values)
    rising = example[np.argsort(np.bincount(pair), kind="stable")]
    winners = np.full(size, -1)
    winners[group[rising]] = values[rising]  # The last write to each group is its commonest.
    return winners


def sums(group: Ints, values: Floats, size: int) -> Floats:
    """The sum of the rows of `values` in each of `size` groups."""
    return np.column_stack([np.bincount(group, column, size) for column in values.T])


def means(group: Ints, values: Floats, size: int) -> Floats:
    """The mean of the rows of `values` in each of `size` groups; zero for an empty one."""
    result: Floats = sums(group, values, size) / np.maximum(np.bincount(group, minlength=size), 1)[:, None]
    return result
