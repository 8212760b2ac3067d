"""The filter: follow hypotheses of place, heading, pace and device through a window's scans."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models import lanes
from models.arrays import Floats, Ints
from models.compiled import inner
from models.image import Image
from models.ranking import largest, smallest, summed
from models.room import Room, empty, opened
from models.standard.beam import Beam, empty_beam, joined, odds_of, pruned, thin
from models.standard.history import change_db_between, fresh_rows, spaced
from models.standard.motion import Motion, advance, change_hint, usual_changes
from models.standard.radio_map import RSRP, SERVING, RadioMap, Scan, log_likelihood, scan_of
from models.standard.tuning import Tuning

MAX_STEADY_FACTOR = 12.0
WORST_FIT = -10.0
MAX_PLACES_A_SEED = 12
RESTART_SEEDS = 0.5  # As a share of those at the start.
LEAST_SEED = float32(0.05)  # The weight of a place outside one leading cell's range.
STALE_S = 3.0  # A phone repeats a scan for about this long before it measures again.


class Snapshot(NamedTuple):
    """Where one scan, taken alone, puts the device."""

    place: Ints
    chance: Floats  # [2, places] for a device like the survey's, and for another; times exp(log_scale)
    offset: Floats  # [2, places]
    log_scale: float


class Tracked(NamedTuple):
    beam: Beam  # at the window's newest scan
    snapshot: Snapshot  # of that scan
    rows: Ints  # those of the image that said something new
    newest_fit: float  # the log-likelihood of a reading, in the newest scan
    mean_fit: float  # and over the window


@inner
def track(room: Room, spare: Room, radio: RadioMap, motion: Motion, tuning: Tuning, image: Image) -> Tracked:
    """The beam is empty when no cell of the image has a range on the map. Both rooms may hold parts of the result."""
    fresh, has_neighbours, held_s = fresh_rows(radio, tuning, image)
    rows, stands_for = spaced(fresh, image.age_s)
    slower_odds = tuning.slower_odds * min(1 + (held_s / tuning.steady_s) ** 2, MAX_STEADY_FACTOR)
    unheard_weight = tuning.unheard_weight if has_neighbours else tuning.unheard_weight_alone
    beam, usual = empty_beam(room, 0), usual_changes(motion)
    snapshot = Snapshot(beam.place, beam.mass, beam.mass, 0.0)
    readings, interval_s, newest_fit, mean_fit = 0, 0.0, 0.0, 0.0
    for index, row in enumerate(rows):
        room, spare = opened(spare), room  # Only the last scan's beam is still needed.
        to_come = len(rows) - 1 - index
        # The fewer the scans, the wider the beam can be; and it is widest early on, when least is known.
        width = tuning.beam * np.sqrt(27 / (len(fresh) + 12)) * (1.5 - index / len(rows))
        scan = scan_of(room, image.cells, image.pixels[row])
        size = len(scan.cell)
        weight = (1 + (size - 1) * tuning.further_cell_weight) / size * (1 if to_come else tuning.newest_weight)
        weight *= np.sqrt(stands_for[index])

        scores = beam.offset
        if index:
            interval_s = image.age_s[rows[index - 1]] - image.age_s[row]
            change_db = change_db_between(image, rows[index - 1], row)
            beam = _wait(room, motion, tuning, usual, beam, interval_s, change_db, width)
            if not np.isnan(change_db):
                weight *= 1 - (1 - tuning.unchanged_weight) * np.exp(-change_db / tuning.change_db)
            scores = _score(room, radio, tuning, scan, unheard_weight, weight, readings, beam)
        is_due = (to_come % int(tuning.restart_every) == 0 and index > 1) or interval_s > tuning.restart_gap_s
        if not len(beam.place) or not to_come or is_due:
            seeds = tuning.seeds * (2 if not to_come else RESTART_SEEDS if len(beam.place) else 1)
            snapshot = _snapshot(room, radio, motion, tuning, scan, unheard_weight, weight, seeds)
            starts = _starts(room, motion, tuning, snapshot, slower_odds, width * (2 if to_come and not index else 1))
            odds = tuning.restart_odds * (1 + (interval_s / tuning.forgetting_s) ** 2)
            odds = odds * summed(beam.mass) + 1e-30 if len(beam.place) else 1.0
            beam, scores = joined(room, beam, scores, starts, snapshot.log_scale + np.log(odds))
        beam, log_mass = pruned(room, beam, scores, width * (1 if to_come else 2))
        readings += size
        newest_fit = max(log_mass / weight / size, WORST_FIT)
        mean_fit += newest_fit * stands_for[index] / len(fresh)

    if len(rows):
        stale_s = image.age_s[rows[-1]] + (0 if rows[-1] else tuning.lag_s)
        beam = _wait(room, motion, tuning, usual, beam, min(stale_s, max(interval_s, STALE_S)), np.nan, 4 * tuning.beam)
    return Tracked(beam, snapshot, fresh, newest_fit, mean_fit)


@inner
def _wait(
    room: Room,
    motion: Motion,
    tuning: Tuning,
    usual: Floats,
    beam: Beam,
    interval_s: float,
    change_db: float,
    width: float,
) -> Beam:
    steps = int(np.ceil(interval_s / tuning.max_step_s))
    hint = change_hint(room, usual, change_db, tuning.change_weight / max(steps, 1))
    for step in range(steps):
        if step and len(beam.place):
            scores = empty(room, len(beam.place), float32)
            scores.fill(0)
            beam = pruned(room, beam, scores, width)[0]
        beam = advance(room, motion, tuning, beam, interval_s / steps, hint, interval_s)
    return beam


@inner
def _offset_doubt(tuning: Tuning, device: int, readings_before: int, readings: int) -> tuple[float, float]:
    """For a device like the survey's (0) or another (1): the variance of its offset, and what that freedom costs."""
    prior = tuning.other_device_variance if device else tuning.same_device_variance
    variance = 1 / (1 / prior + tuning.offset_precision * readings_before)
    return variance, tuning.rsrp_weight / 2 * np.log1p(3 * variance * tuning.offset_precision * readings)


@inner
def _score(
    room: Room,
    radio: RadioMap,
    tuning: Tuning,
    scan: Scan,
    unheard_weight: float,
    weight: float,
    readings_before: int,
    beam: Beam,
) -> Floats:
    """Each hypothesis's weighted log-likelihood. Their offsets are updated in place."""
    place, kind, size = beam.place, beam.kind, len(beam.place)
    doubts = (
        _offset_doubt(tuning, 0, readings_before, len(scan.cell)),
        _offset_doubt(tuning, 1, readings_before, len(scan.cell)),
    )
    variance = empty(room, (1, size), float32)
    for index in range(size):
        variance[0, index] = doubts[kind[index] & 1][0]
    scores = log_likelihood(room, radio, tuning, scan, unheard_weight, place, beam.offset.reshape(1, size), variance)
    for index in range(size):
        scores[0, index] = scores[0, index] * weight - doubts[kind[index] & 1][1]
    return scores.reshape(size)


@inner
def _snapshot(
    room: Room,
    radio: RadioMap,
    motion: Motion,
    tuning: Tuning,
    scan: Scan,
    unheard_weight: float,
    weight: float,
    seeds: float,
) -> Snapshot:
    place, prior = _seeds(room, radio, scan, seeds)
    doubts = _offset_doubt(tuning, 0, 0, len(scan.cell)), _offset_doubt(tuning, 1, 0, len(scan.cell))
    offset, variance = empty(room, (2, len(place)), float32), empty(room, (2, len(place)), float32)
    for index in range(len(place)):
        prior[index] *= motion.dwell[place[index]]
        variance[0, index], variance[1, index] = doubts[0][0], doubts[1][0]
    offset.fill(0)
    chance = log_likelihood(room, radio, tuning, scan, unheard_weight, place, offset, variance)
    best, total = largest(chance.reshape(-1)) * weight, summed(prior)
    for device in range(2):
        odds, level = float32((tuning.other_device_odds if device else 1) / total), float32(best + doubts[device][1])
        for index in range(len(place)):
            chance[device, index] = odds * prior[index] * odds_of(chance[device, index] * float32(weight) - level)
    return Snapshot(place, chance, offset, best)


@inner
def _seeds(room: Room, radio: RadioMap, scan: Scan, wanted: float) -> tuple[Ints, Floats]:
    """A sample of the places in range of the scan's two leading cells, each with how many it stands for."""
    start, range_place, range_weight = radio.range_start, radio.range_place, radio.range_weight
    rank = empty(room, len(scan.cell), np.float64)
    for reading, cell in enumerate(scan.cell):
        strength = scan.levels[reading, RSRP]
        lead = (-5 if np.isnan(strength) else strength) + 20 * (scan.role[reading] == SERVING)
        rank[reading] = -lead if start[cell + 1] > start[cell] else np.inf
    leading = smallest(rank, min(2, len(rank)))
    first, second = scan.cell[leading[0]], scan.cell[leading[-1]]

    ones, others = range_place[start[first] : start[first + 1]], range_place[start[second] : start[second + 1]]
    by_one, by_other = range_weight[start[first] : start[first + 1]], range_weight[start[second] : start[second + 1]]
    # Wide ranges are first cut down evenly. The stride is odd, since a road's two directions may take turns.
    stride = 1 + 2 * int((len(ones) + len(others)) / (MAX_PLACES_A_SEED * wanted))
    most = (len(ones) + len(others)) // stride + 2
    place, weight, size = empty(room, most, np.uint32), empty(room, most, float32), 0
    among_ones, among_others = _indexed(room, radio, ones), _indexed(room, radio, others)
    for one in range(0, len(ones), stride):
        other = min(among_others[ones[one]], np.uint32(len(others) - 1))
        support = by_other[other] * float32(others[other] == ones[one])
        place[size], weight[size] = ones[one], (LEAST_SEED + by_one[one]) * np.sqrt(LEAST_SEED + support)
        size += 1
    for other in range(0, len(others), stride):
        place[size], weight[size] = others[other], LEAST_SEED * np.sqrt(LEAST_SEED + by_other[other])
        size += ones[min(among_ones[others[other]], np.uint32(len(ones) - 1))] != others[other]
    kept, factor = thin(room, weight[:size], wanted if size > wanted else np.inf)
    for index in range(len(kept)):
        place[index] = place[kept[index]]
    return place[: len(kept)], factor


@inner
def _indexed(room: Room, radio: RadioMap, places: Ints) -> Ints:
    """For each of these places, its index among them. The rest is not cleared, so check what it says."""
    index_of_place = empty(room, len(radio.start), np.uint32)
    for index in range(len(places)):
        index_of_place[places[index]] = index
    return index_of_place


@inner
def _starts(room: Room, motion: Motion, tuning: Tuning, snapshot: Snapshot, slower: float, width: float) -> Beam:
    """Hypotheses for a journey that begins at the snapshot, at any of the RATES."""
    backwards, faster = tuning.backwards_odds, tuning.faster_odds
    odds = (1.0, backwards, slower, 2 * slower * backwards, 0.3 * slower, faster, 0.3 * faster)
    chance, pace_share, places = snapshot.chance.reshape(-1), motion.pace_share, len(snapshot.place)
    root = empty(room, len(chance), float32)
    for index in range(len(chance)):
        root[index] = np.sqrt(chance[index])
    likely, stands_for = thin(room, root, 2 * width)  # Most have next to no chance, and need not be tried at each rate.
    weight = empty(room, len(odds) * len(likely), float32)
    for rate in range(len(odds)):
        for index, source in enumerate(likely):
            weight[rate * len(likely) + index] = root[source] * stands_for[index] * np.sqrt(float32(odds[rate]))
    kept, factor = thin(room, weight, width)

    place, kind, offset, mass = empty_beam(room, len(kept))
    rate = 0
    for index, chosen in enumerate(kept):
        while chosen >= (rate + 1) * len(likely):
            rate += 1
        among = np.uint32(chosen - rate * len(likely))
        device = np.uint32(likely[among] >= places)
        seed = np.uint32(likely[among] - device * places)
        place[index], kind[index] = snapshot.place[seed], 2 * rate + device
        offset[index] = snapshot.offset[device, seed]
        total = float32(odds[rate]) * chance[likely[among]] * stands_for[among] * factor[index]
        lanes.set_row(mass, index, lanes.row(pace_share, place[index]) * total)
    return Beam(place, kind, offset, mass)
