"""The filter: follow hypotheses of place, heading, pace and device through a window's scans."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from models.arrays import Floats, Ints
from models.compiled import compiled, inner
from models.image import PLANES, ROLE, RSRP_PLANE, Image
from models.ranking import largest, smallest
from models.standard.motion import PACE_COUNT, Beam, Motion, advance, change_hint, empty_beam, odds_of, pruned, thin
from models.standard.radio_map import RSRP, SERVING, RadioMap, Scan, log_likelihood, scan_of
from models.standard.tuning import Tuning

MAX_STEADY_FACTOR = 12.0
WORST_FIT = -10.0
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


@compiled
def track(radio: RadioMap, motion: Motion, tuning: Tuning, image: Image) -> Tracked:
    """The beam is empty when no cell of the image has a range on the map."""
    rows, change_db, has_neighbours, held_s = _fresh_rows(radio, tuning, image)
    slower_odds = tuning.slower_odds * min(1 + (held_s / tuning.steady_s) ** 2, MAX_STEADY_FACTOR)
    unheard_weight = tuning.unheard_weight if has_neighbours else tuning.unheard_weight_alone
    beam = empty_beam(0)
    snapshot = Snapshot(beam.place, beam.mass, beam.mass, 0.0)
    readings, interval_s, newest_fit, mean_fit = 0, 0.0, 0.0, 0.0
    for index, row in enumerate(rows):
        to_come = len(rows) - 1 - index
        # The fewer the scans, the wider the beam can be; and it is widest early on, when least is known.
        width = tuning.beam * np.sqrt(18 / (len(rows) + 3)) * (1.5 - index / len(rows))
        scan = scan_of(image.cells, image.pixels[row])
        size = len(scan.cell)
        weight = (1 + (size - 1) * tuning.further_cell_weight) / size * (1 if to_come else tuning.newest_weight)

        scores = np.empty(0, float32)
        if index:
            interval_s = image.age_s[rows[index - 1]] - image.age_s[row]
            beam = _wait(motion, tuning, beam, interval_s, change_db[index], width)
            if not np.isnan(change_db[index]):
                weight *= 1 - (1 - tuning.unchanged_weight) * np.exp(-change_db[index] / tuning.change_db)
            scores = _score(radio, tuning, scan, unheard_weight, weight, readings, beam)
        is_due = (to_come % int(tuning.restart_every) == 0 and index > 1) or interval_s > tuning.restart_gap_s
        if not len(beam.place) or not to_come or is_due:
            snapshot = _snapshot(
                radio, motion, tuning, scan, unheard_weight, weight, tuning.seeds * (2 - (to_come > 0))
            )
            starts = _starts(motion, tuning, snapshot, slower_odds, width * (1 if len(beam.place) else 2))
            odds = tuning.restart_odds * (1 + (interval_s / tuning.forgetting_s) ** 2)
            odds = odds * beam.mass.sum() + 1e-30 if len(beam.place) else 1.0
            beam, scores = _joined(beam, scores, starts, snapshot.log_scale + np.log(odds))
        beam, log_mass = pruned(beam, scores, width * (1 if to_come else 4))
        readings += size
        newest_fit = max(log_mass / weight / size, WORST_FIT)
        mean_fit += newest_fit / len(rows)

    if len(rows):
        stale_s = image.age_s[rows[-1]] + (0 if rows[-1] else tuning.lag_s)
        beam = _wait(motion, tuning, beam, min(stale_s, max(interval_s, STALE_S)), np.nan, 4 * tuning.beam)
    return Tracked(beam, snapshot, rows, newest_fit, mean_fit)


@inner
def _fresh_rows(radio: RadioMap, tuning: Tuning, image: Image) -> tuple[Ints, Floats, bool, float]:
    """The recent rows that have a mapped cell and differ from the one before, with their mean change in RSRP.

    Also whether any scan has two cells, and for how long a scan's readings stayed the same, on average.
    """
    cells, age_s, pixels = image
    rows, change_db = np.empty(len(pixels), np.int64), np.empty(len(pixels))
    first, size, has_neighbours, repeated_s = 0, 0, False, 0.0
    for row in range(len(pixels)):
        before = rows[size - 1] if size else row
        is_fresh, is_mapped, heard, compared, total_db = size == 0, False, 0, 0, 0.0
        for column in range(len(cells)):
            if not np.isnan(pixels[row, column, ROLE]):
                heard += 1
                is_mapped |= radio.range_start[cells[column] + 1] > radio.range_start[cells[column]]
            for plane in range(len(PLANES)):
                now, then = pixels[row, column, plane], pixels[before, column, plane]
                is_fresh |= now != then and not (np.isnan(now) and np.isnan(then))
            step_db = abs(pixels[row, column, RSRP_PLANE] - pixels[before, column, RSRP_PLANE])
            if not np.isnan(step_db):
                compared, total_db = compared + 1, total_db + step_db
        has_neighbours |= heard > 1
        if not is_fresh:
            repeated_s += age_s[row - 1] - age_s[row]
        elif is_mapped:
            if age_s[before] - age_s[row] > tuning.max_gap_s or age_s[before] > tuning.history_s:
                first = size
            rows[size], change_db[size] = row, total_db / compared if compared else np.nan
            size += 1
    return rows[first:size], change_db[first:size], has_neighbours, repeated_s / max(size, 1)


@inner
def _wait(motion: Motion, tuning: Tuning, beam: Beam, interval_s: float, change_db: float, width: float) -> Beam:
    steps = int(np.ceil(interval_s / tuning.max_step_s))
    hint = change_hint(motion, change_db, tuning.change_weight / max(steps, 1))
    for step in range(steps):
        if step and len(beam.place):
            beam = pruned(beam, np.zeros(len(beam.place), float32), width)[0]
        beam = advance(motion, tuning, beam, interval_s / steps, hint, interval_s)
    return beam


@inner
def _offset_doubt(tuning: Tuning, device: int, readings_before: int, readings: int) -> tuple[float, float]:
    """For a device like the survey's (0) or another (1): the variance of its offset, and what that freedom costs."""
    prior = tuning.other_device_variance if device else tuning.same_device_variance
    variance = 1 / (1 / prior + tuning.offset_precision * readings_before)
    return variance, tuning.rsrp_weight / 2 * np.log1p(3 * variance * tuning.offset_precision * readings)


@inner
def _score(
    radio: RadioMap, tuning: Tuning, scan: Scan, unheard_weight: float, weight: float, readings_before: int, beam: Beam
) -> Floats:
    """Each hypothesis's weighted log-likelihood. Their offsets are updated in place."""
    place, kind, size = beam.place, beam.kind, len(beam.place)
    doubts = (
        _offset_doubt(tuning, 0, readings_before, len(scan.cell)),
        _offset_doubt(tuning, 1, readings_before, len(scan.cell)),
    )
    variance = np.empty((1, size), float32)
    for index in range(size):
        variance[0, index] = doubts[kind[index] & 1][0]
    scores = log_likelihood(radio, tuning, scan, unheard_weight, place, beam.offset.reshape(1, size), variance)
    for index in range(size):
        scores[0, index] = scores[0, index] * weight - doubts[kind[index] & 1][1]
    return scores.reshape(size)


@inner
def _snapshot(
    radio: RadioMap, motion: Motion, tuning: Tuning, scan: Scan, unheard_weight: float, weight: float, seeds: float
) -> Snapshot:
    place, prior = _seeds(radio, scan, seeds)
    doubts = _offset_doubt(tuning, 0, 0, len(scan.cell)), _offset_doubt(tuning, 1, 0, len(scan.cell))
    offset, variance = np.zeros((2, len(place)), float32), np.empty((2, len(place)), float32)
    for index in range(len(place)):
        prior[index] *= motion.dwell[place[index]]
        variance[0, index], variance[1, index] = doubts[0][0], doubts[1][0]
    chance = log_likelihood(radio, tuning, scan, unheard_weight, place, offset, variance)
    best, total = largest(chance.reshape(-1)) * weight, prior.sum()
    for device in range(2):
        odds, level = float32((tuning.other_device_odds if device else 1) / total), float32(best + doubts[device][1])
        for index in range(len(place)):
            chance[device, index] = odds * prior[index] * odds_of(chance[device, index] * float32(weight) - level)
    return Snapshot(place, chance, offset, best)


@inner
def _seeds(radio: RadioMap, scan: Scan, wanted: float) -> tuple[Ints, Floats]:
    """A sample of the places in range of the scan's two leading cells, each with how many it stands for."""
    start, range_place, range_weight = radio.range_start, radio.range_place, radio.range_weight
    rank = np.empty(len(scan.cell))
    for reading, cell in enumerate(scan.cell):
        strength = scan.levels[reading, RSRP]
        lead = (-5 if np.isnan(strength) else strength) + 20 * (scan.role[reading] == SERVING)
        rank[reading] = -lead if start[cell + 1] > start[cell] else np.inf
    leading = smallest(rank, min(2, len(rank)))
    first, second = scan.cell[leading[0]], scan.cell[leading[-1]]

    one, one_end, other, other_end = start[first], start[first + 1], start[second], start[second + 1]
    place = np.empty(one_end - one + other_end - other, np.uint32)
    weight, size, beyond, last = np.empty(len(place), float32), 0, len(radio.start), len(range_place) - 1
    while one < one_end or other < other_end:
        in_one = range_place[one] if one < one_end else beyond
        in_other = range_place[other] if other < other_end else beyond
        place[size] = min(in_one, in_other)
        by_one = range_weight[min(one, last)] * float32(in_one <= in_other)
        by_other = range_weight[min(other, last)] * float32(in_other <= in_one)
        weight[size] = (float32(0.05) + by_one) * np.sqrt(float32(0.05) + by_other)
        one, other, size = one + (in_one <= in_other), other + (in_other <= in_one), size + 1
    kept, factor = thin(weight[:size], wanted if size > wanted else np.inf)
    for index in range(len(kept)):
        place[index] = place[kept[index]]
    return place[: len(kept)], factor


@inner
def _starts(motion: Motion, tuning: Tuning, snapshot: Snapshot, slower: float, width: float) -> Beam:
    """Hypotheses for a journey that begins at the snapshot, at any of the RATES."""
    backwards, faster = tuning.backwards_odds, tuning.faster_odds
    odds = (1.0, backwards, slower, 2 * slower * backwards, 0.3 * slower, faster, 0.3 * faster)
    chance, pace_share, places = snapshot.chance.reshape(-1), motion.pace_share, len(snapshot.place)
    root = np.empty(len(chance), float32)
    for index in range(len(chance)):
        root[index] = np.sqrt(chance[index])
    likely, stands_for = thin(root, 2 * width)  # Most have next to no chance, and need not be tried at each rate.
    weight = np.empty(len(odds) * len(likely), float32)
    for rate in range(len(odds)):
        for index, source in enumerate(likely):
            weight[rate * len(likely) + index] = root[source] * stands_for[index] * np.sqrt(float32(odds[rate]))
    kept, factor = thin(weight, width)

    place, kind, offset, mass = empty_beam(len(kept))
    for index, chosen in enumerate(kept):
        rate, among = divmod(chosen, len(likely))
        device, seed = divmod(likely[among], places)
        place[index], kind[index] = snapshot.place[seed], 2 * rate + device
        offset[index] = snapshot.offset[device, seed]
        total = float32(odds[rate]) * chance[likely[among]] * stands_for[among] * factor[index]
        for pace in range(PACE_COUNT):
            mass[index, pace] = total * pace_share[place[index], pace]
    return Beam(place, kind, offset, mass)


@inner
def _joined(beam: Beam, beam_scores: Floats, starts: Beam, start_score: float) -> tuple[Beam, Floats]:
    size = len(beam.place) + len(starts.place)
    (place, kind, offset, mass), scores = empty_beam(size), np.empty(size, float32)
    for first, (old_place, old_kind, old_offset, old_mass) in ((0, beam), (len(beam.place), starts)):
        for old in range(len(old_place)):
            index = first + old
            place[index], kind[index], offset[index] = old_place[old], old_kind[old], old_offset[old]
            scores[index] = beam_scores[index] if index < len(beam_scores) else start_score
            for pace in range(PACE_COUNT):
                mass[index, pace] = old_mass[old, pace]
    return Beam(place, kind, offset, mass), scores
