"""Hypotheses of where a device is and how it moves, and their step from one scan to the next."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import inner
from models.ranking import largest
from models.standard.tuning import Tuning

HOP_M = 6.0
HOPS = 16  # A step covers at most HOPS - 1 hops.
FAN = 3  # Branches kept for each move.
CHANCE_STEPS = 255  # Hop chances are stored as bytes.

# A device's speed is its rate, times its pace, times the surveyors' cruising speed at its place. The rate lasts
# for the window, as on foot in a survey made by car; a negative one goes against the surveyed heading.
RATES = np.array([1, -1, 0.3, -0.3, 0.1, 3, 9], float32)
PACES = np.array([0, 0.16, 0.36, 0.6, 0.82, 1, 1.2, 1.55], float32)
PACE_WIDTHS = np.gradient(PACES)
PACE_COUNT = len(PACES)
_SQUARED_GAPS, _TARGET_WIDTHS = np.subtract.outer(PACES, PACES).ravel() ** 2, np.tile(PACE_WIDTHS, PACE_COUNT)

CHANGE_FLOOR_DB = 0.25  # Added to each change in level, since levels come rounded.
CHANGE_STEP_M, CHANGE_STEPS = 1.5, 32
MAX_HYPOTHESES = 3000
SLOTS, VACANT = 4096, 65535  # Of the hash table that merges equal hypotheses.


class Motion(NamedTuple):
    xy: Floats  # [places, 2]
    dwell: Floats  # [places] how likely a device is to be there, 1 on average
    cruise_mps: Floats  # [places]
    pace_share: Floats  # [places, PACES] of the time spent there
    pace_pull: Floats  # [places, PACES] towards each pace
    hop_target: Ints  # [forwards or backwards, places, HOPS, FAN]
    hop_chance: Ints
    change: Floats  # the mean change in RSRP between scans: at rest, far apart, and the distance (m) that divides them


class Beam(NamedTuple):
    place: Ints  # [hypotheses]
    kind: Ints  # twice the index of its rate, plus 1 for a device unlike the survey's
    offset: Floats  # the device's
    mass: Floats  # [hypotheses, PACES]


@inner
def empty_beam(size: int) -> Beam:
    mass = np.empty((size, PACE_COUNT), float32)
    return Beam(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, float32), mass)


@inner
def advance(motion: Motion, tuning: Tuning, beam: Beam, step_s: float, hint: Floats, interval_s: float) -> Beam:
    """Let `step_s` pass: paces change, devices move on, and those that meet are merged.

    `hint` weighs each distance covered in the `interval_s` between two scans, as `change_hint` gives it.
    """
    target, chance, pull, cruise_mps = motion.hop_target, motion.hop_chance, motion.pace_pull, motion.cruise_mps
    old_place, old_kind, old_offset, old_mass = beam
    place, kind, offset, mass = empty_beam(MAX_HYPOTHESES)
    total, table, size = np.empty(MAX_HYPOTHESES, float32), np.empty(SLOTS, np.uint16), 0
    table.fill(VACANT)

    mixing = _pace_mixing(tuning, step_s)
    mixed, owed = np.empty(PACE_COUNT, float32), np.zeros(PACE_COUNT, float32)
    for source in range(len(old_place)):
        here, its_kind, its_offset = old_place[source], old_kind[source], old_offset[source]
        rate = its_kind >> 1
        for pace in range(PACE_COUNT):
            mixed[pace] = 0
        for before in range(PACE_COUNT):
            if old_mass[source, before] > 0:
                scale = float32(0)
                for pace in range(PACE_COUNT):
                    scale += mixing[rate, before, pace] * pull[here, pace]
                scale = old_mass[source, before] / scale
                for pace in range(PACE_COUNT):
                    mixed[pace] += scale * mixing[rate, before, pace]

        speed_mps, backwards = cruise_mps[here] * abs(RATES[rate]), 1 if RATES[rate] < 0 else 0
        hint_steps, least = speed_mps * float32(interval_s / CHANGE_STEP_M), float32(0)
        for pace in range(PACE_COUNT):
            mixed[pace] *= (
                pull[here, pace]
                * hint[np.uint8(min(float32(CHANGE_STEPS - 1), hint_steps * PACES[pace] + float32(0.5)))]
            )
            least += mixed[pace]
        least = least * float32(tuning.minor_pace_share) + float32(1e-30)

        for pace in range(PACE_COUNT):
            weight = mixed[pace]
            if weight < least:  # Followed now and then at full weight, which is right on average.
                owed[pace] += weight / least
                if owed[pace] < 0.5:
                    continue
                owed[pace] -= 1
                weight = least
            hops = min(speed_mps * PACES[pace] * float32(step_s / HOP_M), float32(HOPS - 1.001))
            for hop in (np.uint8(hops), np.uint8(hops + float32(1))):
                share = weight * (float32(1) - abs(hops - float32(hop))) * float32(1 / CHANCE_STEPS)
                for branch in range(FAN):
                    moved = share * float32(chance[backwards, here, hop, branch])
                    if moved <= 0:
                        break
                    there = target[backwards, here, hop, branch]
                    slot = (there + 293 * its_kind) & (SLOTS - 1)
                    while table[slot] != VACANT and (place[table[slot]] != there or kind[table[slot]] != its_kind):
                        slot = (slot + 67) & (SLOTS - 1)
                    if table[slot] == VACANT:
                        if size == MAX_HYPOTHESES:
                            continue
                        table[slot], place[size], kind[size], offset[size], total[size] = size, there, its_kind, 0, 0
                        for other in range(PACE_COUNT):
                            mass[size, other] = 0
                        size += 1
                    found = table[slot]
                    mass[found, pace] += moved
                    total[found] += moved
                    offset[found] += moved * its_offset
    for index in range(size):
        offset[index] /= total[index] + float32(1e-35)
    return Beam(place[:size], kind[:size], offset[:size], mass[:size])


@inner
def change_hint(motion: Motion, change_db: float, weight: float) -> Floats:
    """How likely this change in level is after each distance: steady levels mean a device at rest."""
    hint = np.empty(CHANGE_STEPS, float32)
    at_rest, far_apart, fading = motion.change[0], motion.change[1], np.exp(-CHANGE_STEP_M / motion.change[2])
    mean = at_rest
    for step in range(CHANGE_STEPS):
        surprise = min((change_db + CHANGE_FLOOR_DB) / mean + np.log(mean), 20) - 2  # 2 is about its usual value.
        hint[step] = 1 if np.isnan(change_db) else np.exp(-weight * surprise)
        mean = far_apart + (mean - far_apart) * fading
    return hint


@inner
def _pace_mixing(tuning: Tuning, step_s: float) -> Floats:
    """[rates, from, to]: the odds of each change of pace. At a lower rate everything happens more slowly."""
    mixing = np.empty((len(RATES), PACE_COUNT * PACE_COUNT), float32)
    for rate in range(len(RATES)):
        own_s = float32(abs(RATES[rate]) * step_s)
        stiffness, jump = float32(1 / (5 * own_s * tuning.pace_drift**2)), float32(tuning.pace_jump) * own_s
        for pair in range(PACE_COUNT * PACE_COUNT):
            near = float32(1) / (float32(1) + _SQUARED_GAPS[pair] * stiffness)
            mixing[rate, pair] = _TARGET_WIDTHS[pair] * (near * near * near + jump)
    return mixing.reshape(len(RATES), PACE_COUNT, PACE_COUNT)


@inner
def odds_of(log_odds: float32) -> float32:
    """exp(x) for x <= 0, as (1 + x / 1024) ** 1024: 5% low at -10. Unlike a call to exp, a loop of these vectorises."""
    odds = float32(1) + max(log_odds, float32(-40)) * float32(1 / 1024)
    for _ in range(10):
        odds *= odds
    return odds


@inner
def thin(weight: Floats, wanted: float) -> tuple[Ints, Floats]:
    """Keep about `wanted` items, each with a chance in proportion to its weight, without randomness.

    Gives those kept, and for each the factor that makes up for those dropped.
    """
    kept, factor = np.empty(len(weight), np.uint32), np.empty(len(weight), float32)
    sure, owed, size = float32(weight.sum() / wanted + 1e-30), np.float64(0.5), np.uint32(0)
    for index in range(len(weight)):
        kept[size] = index  # Overwritten by the next, unless `size` moves on. A branch here would be mispredicted.
        owed += weight[index] / sure if weight[index] < sure else float32(1)
        size = np.uint32(owed)
    for index in range(size):
        factor[index] = max(sure / weight[kept[index]], float32(1))
    return kept[:size], factor[:size]


@inner
def pruned(beam: Beam, scores: Floats, wanted: float) -> tuple[Beam, float]:
    """Weigh the hypotheses by exp(scores) and thin them, to a mass of about 1. Also gives the log of what it was.

    They are thinned by the root of their mass: the map is only roughly right, so long shots often come good.
    """
    old_mass, root, everything = beam.mass, np.empty(len(scores), float32), float32(1e-30)
    best = largest(scores)
    for index in range(len(scores)):
        scores[index] = odds_of(scores[index] - best)
    for index in range(len(scores)):
        total = float32(0)
        for pace in range(PACE_COUNT):
            total += old_mass[index, pace] * scores[index]
        root[index], everything = np.sqrt(total), everything + total
    kept, factor = thin(root, wanted)
    place, kind, offset, mass = empty_beam(len(kept))
    for index, old in enumerate(kept):
        place[index], kind[index], offset[index] = beam.place[old], beam.kind[old], beam.offset[old]
        scale = factor[index] * scores[old] / everything
        for pace in range(PACE_COUNT):
            mass[index, pace] = old_mass[old, pace] * scale
    return Beam(place, kind, offset, mass), best + np.log(np.float64(everything))
