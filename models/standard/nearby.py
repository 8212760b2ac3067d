"""Which points lie near which."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from models.arrays import Floats, Ints, starts_of


class Pairs(NamedTuple):
    """Pairs of near points from two sets, in order of the first."""

    one: Ints
    other: Ints
    distance_m: Floats
    start: Ints  # where each point of the first set has its pairs
    others: int

    def matrix(self, weights: Floats) -> csr_array:
        return csr_array((weights, self.other, self.start), shape=(len(self.start) - 1, self.others))


def pairs_within(xy: Floats, others: cKDTree, reach_m: float) -> Pairs:
    found = cKDTree(xy).sparse_distance_matrix(others, reach_m, output_type="ndarray")
    order = np.argsort(found["i"], kind="stable")
    start = starts_of(np.bincount(found["i"], minlength=len(xy)))
    return Pairs(found["i"][order], found["j"][order], found["v"][order], start, others.n)


def bell(distance: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (distance / width) ** 2)
