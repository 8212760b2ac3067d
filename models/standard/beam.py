"""Hypotheses of where a device is and how it moves, and how their number is kept down."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import inner
from models.lanes import LANES, row, set_row, total
from models.ranking import largest, summed
from models.room import Room, empty

_SURE = 2**24  # A chance of 1, as a whole number: those add up sooner.
_SLOT_BITS = 11


class Beam(NamedTuple):
    place: Ints  # [hypotheses]
    kind: Ints  # twice the index of its rate, plus 1 for a device unlike the survey's
    offset: Floats  # the device's
    mass: Floats  # [hypotheses, LANES] at each pace


@inner
def empty_beam(room: Room, size: int) -> Beam:
    place, kind = empty(room, size, np.uint32), empty(room, size, np.uint32)
    return Beam(place, kind, empty(room, size, float32), empty(room, (size, LANES), float32))


@inner
def odds_of(log_odds: float32) -> float32:
    """exp(x), as (1 + x / 1024) ** 1024: 5% low at -10. Unlike a call to exp, a loop of these vectorises."""
    odds = float32(1) + max(log_odds, float32(-40)) * float32(1 / 1024)
    for _ in range(10):
        odds *= odds
    return odds


@inner
def thin(room: Room, weight: Floats, wanted: float) -> tuple[Ints, Floats]:
    """Keep about `wanted` items, each with a chance in proportion to its weight, without randomness.

    Gives those kept, and for each the factor that makes up for those dropped.
    """
    sure = float32(summed(weight) / wanted + 1e-30)
    kept = empty(room, len(weight), np.uint32)
    for index in range(len(weight)):
        kept[index] = np.int32((weight[index] if weight[index] < sure else sure) / sure * float32(_SURE))
    owed, size = np.uint64(_SURE // 2), np.uint64(0)
    for index in range(len(weight)):
        owed += min(kept[index], np.uint32(_SURE))
        kept[size] = index  # Overwritten by the next, unless `size` moves on. A branch here would be mispredicted.
        size = owed // np.uint64(_SURE)
    factor = empty(room, int(np.int64(size)), float32)
    for index in range(len(factor)):
        factor[index] = max(sure / weight[kept[index]], float32(1))
    return kept[: len(factor)], factor


@inner
def pruned(room: Room, beam: Beam, scores: Floats, wanted: float) -> tuple[Beam, float]:
    """Weigh the hypotheses by exp(scores) and thin them, to a mass of about 1. Also gives the log of what it was.

    They are thinned by the root of their mass: the map is only roughly right, so long shots often come good.
    """
    old_place, old_kind, old_offset, old_mass = beam
    root, everything, best = empty(room, len(scores), float32), float32(1e-30), float32(largest(scores))
    for index in range(len(scores)):
        root[index] = total(row(old_mass, index))
    for index in range(len(scores)):
        scores[index] = odds_of(scores[index] - best)
        everything += root[index] * scores[index]
        root[index] = np.sqrt(root[index] * scores[index])
    kept, factor = thin(room, root, wanted)
    place, kind, offset, mass = empty_beam(room, len(kept))
    for index in range(len(kept)):
        old = kept[index]
        place[index], kind[index], offset[index] = old_place[old], old_kind[old], old_offset[old]
        set_row(mass, index, row(old_mass, old) * (factor[index] * scores[old] / everything))
    return Beam(place, kind, offset, mass), best + np.log(np.float64(everything))


@inner
def joined(room: Room, beam: Beam, beam_scores: Floats, starts: Beam, start_score: float) -> tuple[Beam, Floats]:
    size = len(beam.place) + len(starts.place)
    (place, kind, offset, mass), scores = empty_beam(room, size), empty(room, size, float32)
    for first, (old_place, old_kind, old_offset, old_mass) in ((0, beam), (len(beam.place), starts)):
        for old in range(len(old_place)):
            index = np.uint32(first + old)
            place[index], kind[index], offset[index] = old_place[old], old_kind[old], old_offset[old]
            scores[index] = beam_scores[index] if index < len(beam_scores) else start_score
            set_row(mass, index, row(old_mass, old))
    return Beam(place, kind, offset, mass), scores


@inner
def merged(room: Room, beam: Beam) -> Beam:
    """Hypotheses of one place and kind become one.

    The hash table forgets on a clash. That only leaves two of them apart, and it needs no branch.
    """
    old_place, old_kind, old_offset, old_mass = beam
    place, kind, offset, mass = empty_beam(room, len(old_place) + 1)
    table, size = empty(room, 2**_SLOT_BITS, np.uint16), np.uint32(1)
    table.fill(0)
    mass.fill(0)
    offset.fill(0)
    place[0], kind[0] = 0, np.uint32(-1)  # The empty slots point to this, which matches nothing.
    for old in range(len(old_place)):
        its_place, its_kind, its_mass = old_place[old], old_kind[old], row(old_mass, old)
        slot = np.uint32(np.uint32((16 * its_place + its_kind) * 2654435761) >> (32 - _SLOT_BITS))
        is_new = (place[table[slot]] != its_place) | (kind[table[slot]] != its_kind)
        index = size if is_new else np.uint32(table[slot])
        table[slot], place[index], kind[index], size = index, its_place, its_kind, np.uint32(size + is_new)
        set_row(mass, index, row(mass, index) + its_mass)
        offset[index] += total(its_mass) * old_offset[old]
    for kept in range(1, size):
        offset[kept] /= total(row(mass, kept)) + float32(1e-35)
    return Beam(place[1:size], kind[1:size], offset[1:size], mass[1:size])
