"""How devices move: the step of a beam of hypotheses from one scan to the next."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import inner
from models.lanes import LANES, Lanes, at_most, looked_up, row, set_row, total
from models.room import Room, empty
from models.standard.beam import Beam, empty_beam, merged, odds_of
from models.standard.tuning import Tuning

HOP_M = 6.0
HOPS = 16  # A step covers at most HOPS - 1 hops.
FAN = 3  # Branches kept for each move.
CHANCE_STEPS = 255  # Hop chances are stored as bytes.

# A device's speed is its rate, times its pace, times the surveyors' cruising speed at its place. The rate lasts
# for the window, as on foot in a survey made by car; a negative one goes against the surveyed heading.
RATES = np.array([1, -1, 0.3, -0.3, 0.1, 3, 9], float32)
PACES = np.array([0, 0.16, 0.36, 0.6, 0.82, 1, 1.2, 1.55], float32)  # One for each of the LANES.
PACE_WIDTHS = np.gradient(PACES)

CHANGE_FLOOR_DB = 0.25  # Added to each change in level, since levels come rounded.
CHANGE_STEP_M, CHANGE_STEPS = 1.5, 32
USUAL_SURPRISE = float32(2)  # In nats. Taking it off keeps the hints near 1.


class Motion(NamedTuple):
    xy: Floats  # [places, 2]
    dwell: Floats  # [places] how likely a device is to be there, 1 on average
    cruise_mps: Floats  # [places]
    pace_share: Floats  # [places, PACES] of the time spent there
    pace_pull: Floats  # [places, PACES] towards each pace
    hop_target: Ints  # [forwards or backwards, places, HOPS, FAN]
    hop_chance: Ints
    change: Floats  # the mean change in RSRP between scans: at rest, far apart, and the distance (m) that divides them


class _Moves(NamedTuple):
    name: Ints  # its hypothesis times HOPS, plus its length in hops
    mass: Floats  # [moves, PACES]
    chance: Floats  # that it would be made: its mass counts for that much more


@inner
def advance(
    room: Room, motion: Motion, tuning: Tuning, beam: Beam, step_s: float, hint: Floats, interval_s: float
) -> Beam:
    """Let `step_s` pass: paces change, devices move on, and those that meet are merged.

    `hint` weighs each distance covered in the `interval_s` between two scans, as `change_hint` gives it.
    """
    speed_mps = empty(room, len(beam.place), float32)
    for index in range(len(beam.place)):
        speed_mps[index] = motion.cruise_mps[beam.place[index]] * abs(RATES[beam.kind[index] >> 1])
    mass = _paced(room, motion, tuning, beam, speed_mps, step_s, hint, interval_s)
    return merged(room, _arrived(room, motion, beam, _moves(room, tuning, mass, speed_mps, step_s)))


@inner
def _paced(
    room: Room,
    motion: Motion,
    tuning: Tuning,
    beam: Beam,
    speed_mps: Floats,
    step_s: float,
    hint: Floats,
    interval_s: float,
) -> Floats:
    """The beam's mass, once paces have changed."""
    pull, (place, kind, _, old_mass) = motion.pace_pull, beam
    (mixing, transposed), mass = _pace_mixing(room, tuning, step_s), empty(room, (len(place), LANES), float32)
    hint_steps = row(PACES, 0) * (interval_s / CHANGE_STEP_M)
    for index in range(len(place)):
        first, its_pull = LANES * (kind[index] >> 1), row(pull, place[index])
        mixed = _product(row(old_mass, index) / _product(its_pull, transposed, first), mixing, first) * its_pull
        set_row(mass, index, mixed * looked_up(hint, at_most(hint_steps * speed_mps[index] + 0.5, CHANGE_STEPS - 1)))
    return mass


@inner
def _moves(room: Room, tuning: Tuning, mass: Floats, speed_mps: Floats, step_s: float) -> _Moves:
    """Each pace is shared between the two nearest whole numbers of hops. A light move is made only now and then."""
    share, hops_at_1_mps = float32(tuning.minor_pace_share), row(PACES, 0) * (step_s / HOP_M)
    most = int(len(mass) * (1 / share + 1)) + 2
    name, moved, chance = empty(room, most, np.uint32), empty(room, (most, LANES), float32), empty(room, most, float32)
    owed, size = np.float64(0.5), np.uint32(0)
    for source in range(len(mass)):
        hops, its_mass = at_most(hops_at_1_mps * speed_mps[source], HOPS - 1.001), row(mass, source)
        scale = float32(1) / (total(its_mass) * share + float32(1e-30))
        for hop in range(np.int32(hops[LANES - 1]) + 2):
            part = its_mass * (1 - at_most(abs(hops - hop), 1))
            odds = total(part) * scale
            odds = odds if odds < 1 else float32(1)
            set_row(moved, size, part)  # Overwritten by the next, unless `size` moves on.
            name[size], chance[size] = source * HOPS + hop, odds
            owed += odds
            size = np.uint32(owed)
    return _Moves(name[:size], moved[:size], chance[:size])


@inner
def _arrived(room: Room, motion: Motion, beam: Beam, moves: _Moves) -> Beam:
    """Each move takes one of its branches, by a draw that is the same every time. Its neighbours take the others."""
    target, chance, (old_place, old_kind, old_offset, _) = motion.hop_target, motion.hop_chance, beam
    place, kind, offset, mass = empty_beam(room, len(moves.name))
    for index, name in enumerate(moves.name):
        source, hop = name // np.uint32(HOPS), name % np.uint32(HOPS)
        here, backwards = old_place[source], np.uint8(RATES[old_kind[source] >> 1] < 0)
        first = np.int64(chance[backwards, here, hop, 0])
        second = first + chance[backwards, here, hop, 1]
        every = second + chance[backwards, here, hop, 2]
        draw = ((index * 158 + here * 37) & 255) * every >> 8  # 158 / 256 is the golden ratio, which spreads them.
        there = target[backwards, here, hop, 0] * (draw < first) + target[backwards, here, hop, 2] * (draw >= second)
        place[index] = there + target[backwards, here, hop, 1] * ((first <= draw) & (draw < second))
        kind[index], offset[index] = old_kind[source], old_offset[source]
        set_row(mass, index, row(moves.mass, index) * (float32(every) / (float32(CHANCE_STEPS) * moves.chance[index])))
    return Beam(place, kind, offset, mass)


@inner
def _product(lanes: Lanes, matrices: Floats, first: int) -> Lanes:
    """With the square matrix that begins at row `first`."""
    product = row(matrices, first) * lanes[0]
    for pace in range(1, LANES):
        product = product + row(matrices, first + pace) * lanes[pace]
    return product


@inner
def usual_changes(motion: Motion) -> Floats:
    """[2, CHANGE_STEPS]: after each distance, the inverse of the mean change in level, and the log of that mean."""
    usual = np.empty((2, CHANGE_STEPS), float32)
    mean, far_apart, fading = motion.change[0], motion.change[1], np.exp(-CHANGE_STEP_M / motion.change[2])
    for step in range(CHANGE_STEPS):
        usual[0, step], usual[1, step] = 1 / mean, np.log(mean)
        mean = far_apart + (mean - far_apart) * fading
    return usual


@inner
def change_hint(room: Room, usual: Floats, change_db: float, weight: float) -> Floats:
    """How likely this change in level is after each distance: steady levels mean a device at rest."""
    hint, change = empty(room, CHANGE_STEPS, float32), float32(change_db + CHANGE_FLOOR_DB)
    for step in range(CHANGE_STEPS):
        surprise = min(change * usual[0, step] + usual[1, step], float32(20)) - USUAL_SURPRISE
        hint[step] = float32(1) if np.isnan(change) else odds_of(float32(-weight) * surprise)
    return hint


@inner
def _pace_mixing(room: Room, tuning: Tuning, step_s: float) -> tuple[Floats, Floats]:
    """The odds of each change of pace, [rates, from, to] and [rates, to, from]. At a lower rate all is slower."""
    shape = (len(RATES) * LANES, LANES)
    mixing, transposed = empty(room, shape, float32), empty(room, shape, float32)
    for rate in range(len(RATES)):
        own_s = float32(abs(RATES[rate]) * step_s)
        stiffness, jump = float32(1 / (5 * own_s * tuning.pace_drift**2)), float32(tuning.pace_jump) * own_s
        for pace in range(LANES):
            gaps = row(PACES, 0) - PACES[pace]
            near = 1 / (1 + gaps * gaps * stiffness)
            odds = near * near * near + jump
            set_row(mixing, rate * LANES + pace, odds * row(PACE_WIDTHS, 0))
            set_row(transposed, rate * LANES + pace, odds * PACE_WIDTHS[pace])
    return mixing, transposed
