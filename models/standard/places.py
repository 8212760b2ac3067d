"""Places: the points, a few metres apart and each with a heading, at which a device can be."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, groups, means
from models.compiled import compiled, inner
from models.standard.paths import Points, unit

REACH_M = 5.0  # A place takes in the points this far ahead and behind,
LANE_M = 12.0  # and this far to each side, since GPS spreads the passes along one road.
SAME_WAY_COSINE = 0.7


class Places(NamedTuple):
    xy: Floats
    heading: Floats  # zero where no one was seen moving
    passes: Ints  # how many tracks came by
    place_of_scan: Ints


def find_places(scans: Points, samples: Points) -> Places:
    """Gather the paths' points into places. A road surveyed both ways gets a row of places for each."""
    track, xy, heading, _ = Points.joined([samples, scans])
    place, example = groups(_leaders(xy, heading))
    size = len(example)
    passes = np.bincount(place[groups(place, track)[1]])
    return Places(means(place, xy, size), unit(means(place, heading, size)), passes, place[len(samples.track) :])


@compiled
def _leaders(xy: Floats, heading: Floats) -> Ints:
    """Each point's leader. A point with none in reach becomes one; a second sweep then finds each the nearest."""
    leader_of = np.empty(len(xy), np.int64)
    latest_in_block = {np.int64(0): np.int64(-1)}
    earlier_in_block = np.empty(len(xy), np.int64)
    for limit in (1.0, np.inf):
        for point in range(len(xy)):
            block = (np.int64(np.floor(xy[point, 0] / LANE_M)) << 32) + np.int64(np.floor(xy[point, 1] / LANE_M))
            best, best_gap = -1, limit
            for around in range(9):
                key = block + ((around // 3 - 1) << 32) + around % 3 - 1
                leader = latest_in_block[key] if key in latest_in_block else -1  # noqa: SIM401
                while leader >= 0:
                    gap = _gap(xy, heading, point, int(leader))
                    if gap < best_gap:
                        best, best_gap = int(leader), gap
                    leader = earlier_in_block[leader]
            if best < 0:
                earlier_in_block[point] = latest_in_block[block] if block in latest_in_block else -1  # noqa: SIM401
                latest_in_block[block] = np.int64(point)
                best = point
            leader_of[point] = best
    return leader_of


@inner
def _gap(xy: Floats, heading: Floats, point: int, leader: int) -> float:
    """Under 1 when the point is in the leader's reach."""
    east, north = xy[point, 0] - xy[leader, 0], xy[point, 1] - xy[leader, 1]
    way_east, way_north = heading[leader, 0], heading[leader, 1]
    if way_east == 0 and way_north == 0:
        return float((east**2 + north**2) / REACH_M**2)
    has_heading = heading[point, 0] != 0 or heading[point, 1] != 0
    if has_heading and heading[point, 0] * way_east + heading[point, 1] * way_north < SAME_WAY_COSINE:
        return np.inf
    ahead_m, aside_m = east * way_east + north * way_north, east * way_north - north * way_east
    return float((ahead_m / REACH_M) ** 2 + (aside_m / LANE_M) ** 4)
