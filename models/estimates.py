"""From probabilities over squares to one position, and how far they spread around it."""

import numpy as np

from models.arrays import Floats
from models.compiled import compiled
from models.localizers import Scores

SOFTENING_M = 5.0  # Each candidate stands for a small area, not a point.
SPREAD_SHARES = np.array([0.5, 0.8, 0.95])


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


@compiled
def estimate(scores: Scores) -> tuple[Floats, Floats]:
    """The fine localizer's position, and the signs from which its radius is worked out."""
    position = geometric_median(scores.xy, scores.fine)
    distance_m = np.hypot(scores.xy[:, 0] - position[0], scores.xy[:, 1] - position[1])
    order = np.argsort(distance_m)
    holding_m = np.interp(SPREAD_SHARES, np.cumsum(scores.fine[order]), distance_m[order])
    expected_m = np.array([(scores.fine * distance_m).sum(), (scores.coarse * distance_m).sum()])
    spreads = np.log(np.concatenate((holding_m, expected_m)) + SOFTENING_M)
    return position, np.concatenate((spreads, scores.doubts))
