"""From probabilities over squares to one position, and how far they spread around it."""

import math
from collections.abc import Iterable

import numpy as np

from models.arrays import Floats
from models.compiled import compiled
from models.localizers import Scores
from models.ranking import smallest

SOFTENING_M = 5.0  # Each candidate stands for a small area, not a point.
ERROR_CAP_M = 500.0
SPREAD_SHARES = (0.5, 0.8, 0.95)
EXPECTED_ERROR = len(SPREAD_SHARES)  # Among the signs, the log of the fine localizer's own expected error.


@compiled
def geometric_median(xy: Floats, probability: Floats) -> Floats:
    """The point with the least expected distance, by Weiszfeld's iteration from the mean."""
    east, north = 0.0, 0.0
    for step in range(20):
        total, east_total, north_total = 0.0, 0.0, 0.0
        for index in range(len(xy)):
            distance_m = np.sqrt((xy[index, 0] - east) ** 2 + (xy[index, 1] - north) ** 2 + SOFTENING_M**2)
            weight = probability[index] / (distance_m if step else 1.0)
            total += weight
            east_total += weight * xy[index, 0]
            north_total += weight * xy[index, 1]
        east, north = east_total / total, north_total / total
    return np.array([east, north])


def capped_mean_error_m(answers: Iterable[tuple[Floats, Floats, Floats]]) -> float:
    """For choosing between settings, from candidates, their probabilities and the truth. No few errors can decide."""
    errors_m = [math.dist(geometric_median(xy, probability), truth) for xy, probability, truth in answers]
    return float(np.minimum(errors_m, ERROR_CAP_M).mean())


@compiled
def estimate(scores: Scores) -> tuple[Floats, Floats]:
    """The fine localizer's position, and the signs from which its radius is worked out.

    They are the distances that hold SPREAD_SHARES, each localizer's expected error, and the recipe's own doubts.
    """
    position = geometric_median(scores.xy, scores.fine)
    xy, coarse, fine, shares = scores.xy, scores.coarse, scores.fine, len(SPREAD_SHARES)
    distance_m, signs = np.empty(len(xy)), np.zeros(shares + 2 + len(scores.doubts))
    for index in range(len(xy)):
        distance_m[index] = np.hypot(xy[index, 0] - position[0], xy[index, 1] - position[1])
        signs[shares] += fine[index] * distance_m[index]
        signs[shares + 1] += coarse[index] * distance_m[index]
    held = 0.0
    for index in smallest(distance_m, len(xy)):
        for sign, share in enumerate(SPREAD_SHARES):
            if held < share:
                signs[sign] = distance_m[index]
        held += fine[index]
    for sign in range(len(signs)):
        signs[sign] = np.log(signs[sign] + SOFTENING_M) if sign < shares + 2 else scores.doubts[sign - shares - 2]
    return position, signs
