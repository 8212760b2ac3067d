"""Where a device gets to from each place, after each distance, forwards and backwards."""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import compiled, inner
from models.standard.motion import FAN, HOP_M, HOPS

DIRECT_HOPS = 4  # Moves this short follow from geometry; longer ones are chained from them, to follow bends.
REACH_M = (DIRECT_HOPS + 2) * HOP_M
DEAD_END_FIT = 0.005  # With nowhere to go, a quarter of the chance stays put and the rest is lost.
MINOR_SHARE = 0.08  # A branch with less than this share is dropped.


@compiled
def find_hops(xy: Floats, heading: Floats, passes: Ints, start: Ints, near: Ints) -> tuple[Ints, Floats]:
    """Targets and their chances, each [direction, place, hops, FAN]. At a dead end the chances sum to less than 1.

    `near[start[p] : start[p + 1]]` are the places within REACH_M of place p.
    """
    targets = np.zeros((2, len(xy), HOPS, FAN), np.uint32)
    chances = np.zeros((2, len(xy), HOPS, FAN), np.float32)
    weight, options = np.zeros(len(xy)), np.empty(len(xy), np.int64)
    for direction in range(2):
        target, chance = targets[direction], chances[direction]
        for place in range(len(xy)):
            target[place, 0, 0], chance[place, 0, 0] = place, 1
        for hops in range(1, HOPS):
            for place in range(len(xy)):
                options[0], weight[place], count, total = place, 1e-9, 1, 0.0
                if hops <= DIRECT_HOPS:
                    for other in near[start[place] : start[place + 1]]:
                        fit = _fit(xy, heading, place, other, 1 - 2 * direction, hops) * np.sqrt(passes[other])
                        if fit > 1e-3:
                            count, total = _add(weight, options, count, other, fit), total + fit
                    weight[place] += DEAD_END_FIT
                    total = (total + DEAD_END_FIT) / (total + 4 * DEAD_END_FIT)
                else:
                    for first in range(FAN):
                        middle = target[place, hops - DIRECT_HOPS, first]
                        for second in range(FAN):
                            both = chance[place, hops - DIRECT_HOPS, first] * chance[middle, DIRECT_HOPS, second]
                            count = _add(weight, options, count, target[middle, DIRECT_HOPS, second], both)
                            total += both
                _keep_best(weight, options[:count], total, target[place, hops], chance[place, hops])
    return targets, chances


@inner
def _fit(xy: Floats, heading: Floats, place: int, other: int, sign: int, hops: int) -> float:
    """How well an arc of this many hops joins two places: its chord runs midway between their headings."""
    east, north = sign * (xy[other, 0] - xy[place, 0]), sign * (xy[other, 1] - xy[place, 1])
    way_east, way_north = heading[place, 0] + heading[other, 0], heading[place, 1] + heading[other, 1]
    length = np.hypot(way_east, way_north)
    ahead_m, aside_m = np.hypot(east, north), 0.0
    if length > 1e-6:
        ahead_m, aside_m = (
            (east * way_east + north * way_north) / length,
            (east * way_north - north * way_east) / length,
        )
    turn = np.hypot(heading[place, 0] - heading[other, 0], heading[place, 1] - heading[other, 1])
    misfit = ((ahead_m - hops * HOP_M) / 3) ** 2 + (aside_m / (4 + hops)) ** 2 + (turn / (0.3 + 0.1 * hops)) ** 2
    return float(np.exp(-0.5 * misfit))


@inner
def _add(weight: Floats, options: Ints, count: int, option: int, amount: float) -> int:
    if amount > 0 and weight[option] == 0:
        options[count] = option
        count += 1
    weight[option] += amount
    return count


@inner
def _keep_best(weight: Floats, options: Ints, total: float, target: Ints, chance: Floats) -> None:
    """Share `total` among the FAN heaviest options, and clear their weights for the next place."""
    kept = 0.0
    for branch in range(FAN):
        best = options[0]
        for option in options:
            if weight[option] > weight[best]:
                best = option
        target[branch] = best
        chance[branch] = weight[best] * (weight[best] >= MINOR_SHARE * kept)
        kept, weight[best] = kept + chance[branch], 0
    for branch in range(FAN):
        chance[branch] *= total / kept
    for option in options:
        weight[option] = 0
