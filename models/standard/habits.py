"""Learn from the surveyors how devices move: where they linger, how fast they go, and where they stop."""

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from models.arrays import Floats, sums
from models.standard.hops import REACH_M, find_hops
from models.standard.map_statistics import Readings
from models.standard.motion import CHANCE_STEPS, CHANGE_FLOOR_DB, PACE_WIDTHS, PACES, Motion
from models.standard.nearby import bell, pairs_within
from models.standard.paths import Points
from models.standard.places import Places
from models.standard.radio_map import LEVEL_UNIT, RSRP

WALKING_MPS = 1.4  # Assumed where the survey shows no movement at all.
DWELL_M, PACE_M, CRUISE_M = 6.0, 12.0, 15.0  # How far each is smoothed along the way.
SITE_PACE_SHARE = 0.1  # Of the site's paces, mixed into each place's.
STOP_PULL = 2.0


def learn_motion(places: Places, scans: Points, change: Floats) -> Motion:
    size = len(places.xy)
    pairs = pairs_within(places.xy, cKDTree(places.xy), REACH_M)
    cosine = (places.heading[pairs.one] * places.heading[pairs.other]).sum(axis=1)

    def smoothing(width_m: float) -> csr_array:
        weight = bell(pairs.distance_m, width_m) * ((cosine > 0.5) | (cosine == 0))
        return pairs.matrix(weight / np.bincount(pairs.one, weight)[pairs.one])

    # A surveyor's long wait says little about other devices, hence the powers.
    time_spent = smoothing(DWELL_M) @ np.bincount(places.place_of_scan, minlength=size)
    dwell = (time_spent / time_spent.mean() + 0.1) ** 0.7 * places.passes**0.3

    known = ~np.isnan(scans.speed_mps)
    place, speed = places.place_of_scan[known], scans.speed_mps[known]
    # The mean speed over distance, not over time, so that stops do not lower it.
    usual = (speed @ speed + 0.1 * WALKING_MPS) / (speed.sum() + 0.1)
    squared, plain = (smoothing(CRUISE_M) @ sums(place, np.column_stack((speed**2, speed)), size)).T
    cruise = (squared + 0.03 * usual**2) / (plain + 0.03 * usual)

    steps = np.arange(len(PACES))
    votes = bell(np.interp(speed / cruise[place], PACES, steps)[:, None] - steps, 0.5)
    votes /= votes.sum(axis=1, keepdims=True)
    site = (votes.sum(axis=0) + 1) / (len(votes) + len(PACES)) + 0.01
    share = smoothing(PACE_M) @ sums(place, votes, size)
    share = share + SITE_PACE_SHARE * site * (1 + 0.3 * share.sum(axis=1, keepdims=True))
    share /= share.sum(axis=1, keepdims=True)
    pull = share / PACE_WIDTHS * np.where(PACES == 0, STOP_PULL, 1)

    target, chance = find_hops(places.xy, places.heading, places.passes, pairs.start, pairs.other)
    tables = (np.ascontiguousarray(table, np.float32) for table in (dwell / dwell.mean(), cruise, share, pull))
    return Motion(places.xy, *tables, target, np.round(chance * CHANCE_STEPS).astype(np.uint8), change)  # type: ignore[call-arg, arg-type]


def learn_change(scans: Points, time_s: Floats, readings: Readings) -> Floats:
    """How the change in RSRP between a track's fresh scans grows with the distance between them."""
    scan_number = np.unique(readings.scan, return_inverse=True)[1]
    order = np.lexsort((scan_number, readings.cell))
    one, other = order[:-1], order[1:]
    before, after = readings.scan[one], readings.scan[other]
    change_db = np.abs(readings.levels[other, RSRP] - readings.levels[one, RSRP]) * LEVEL_UNIT[RSRP]
    moved_m = (scans.speed_mps[before] + scans.speed_mps[after]) / 2 * (time_s[after] - time_s[before])
    follows = (readings.cell[one] == readings.cell[other]) & (scan_number[other] == scan_number[one] + 1)
    usable = np.flatnonzero(follows & (scans.track[before] == scans.track[after]) & ~np.isnan(change_db + moved_m))
    if len(usable) < 50:
        return np.array([2.0, 2.0, 10.0])
    usable = usable[:: 1 + len(usable) // 20_000]

    def misfit(curve: Floats) -> Floats:
        at_rest, far_apart, divide_m = curve
        expected = far_apart + (at_rest - far_apart) * np.exp(-moved_m[usable] / divide_m)
        return np.asarray(expected - change_db[usable] - CHANGE_FLOOR_DB)

    return np.asarray(least_squares(misfit, (1, 4, 20), bounds=(0.3, 100)).x)
