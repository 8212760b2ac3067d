"""From a survey to its places, its radio map and its motion."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from models.arrays import Floats, Ints, groups, starts_of
from models.compiled import compiled
from models.image import ROLE, RSSI_ABOVE_RSRP_DB, USUAL_RSRQ_DB
from models.progress import Progress, unwatched
from models.scans import SERVING as ROLE_FIELD
from models.standard.habits import learn_change, learn_motion
from models.standard.map_statistics import MapStatistics, Readings
from models.standard.motion import Motion
from models.standard.paths import trace
from models.standard.places import Places, find_places
from models.standard.radio_map import (
    FIXED_POINT,
    HEARD,
    LEVELS,
    LOG_SHARPNESS,
    MEASURED,
    NEIGHBOUR,
    RSRP,
    RSRQ,
    RSSI,
    SERVING,
    STRANGER,
    UNHEARD,
    RadioMap,
    to_units,
)
from models.standard.sectors import Sectors, pooled
from models.standard.smoother import Smoother, Visits
from models.survey import Survey

OPERATOR_GAP_M = 4e6  # Each operator is mapped this far east of the last, so that nothing is smoothed across them.
VOTE_M = 10.0  # A track's scans within one such square share little more than one vote.
VISIT_M = 25.0  # A held-out scan further than this from every place is off the map.
RANGE_SHARE = 0.04  # A cell's range is where it is heard at least this often, relative to its best place.
CHUNK_PLACES = 2000


class Mapper:
    def __init__(self, survey: Survey, sectors: Sectors) -> None:
        self.survey = survey
        apart = survey.xy + np.outer(survey.operator, [OPERATOR_GAP_M, 0])
        self.scans, self._samples = trace(survey.tracks.track, survey.clock_s, apart)

        fresh = np.flatnonzero(survey.is_fresh)
        vote = groups(self.scans.track[fresh], *np.floor(self.scans.xy[fresh] / VOTE_M).T)[0]
        self.weight = np.zeros(len(survey))
        self.weight[fresh] = np.bincount(vote)[vote] ** -0.75
        scan = survey.tracks.scan_of_reading
        kept = self.weight[scan] > 0
        scan, cell, values = scan[kept], survey.cell[kept], survey.tracks.readings[kept, ROLE_FIELD:].astype(np.float32)
        values[:, ROLE] = values[:, ROLE] == 1
        group, first = groups(scan, sectors.leader[cell])
        values = pooled(sectors, cell, values, group, len(first))
        is_serving, levels = values[:, ROLE].astype(np.int64), _levels(values[:, ROLE + 1 :].copy())
        self.readings = Readings(scan[first], sectors.leader[cell[first]], is_serving, levels)

    @cached_property
    def _places(self) -> Places:
        return find_places(self.scans, self._samples)

    @cached_property
    def _statistics(self) -> MapStatistics:
        return MapStatistics(self.scans, self.weight, self.readings, len(self.survey.table.pci))

    def visits(self, later: "Mapper", most: int) -> Visits:
        """This survey's entries at the places that up to `most` scans of another came to, and what they found."""
        xy, heading = self._places.xy, self._places.heading
        scan = np.flatnonzero(later.weight)
        scan = scan[:: -(-len(scan) // most)]
        where = np.hstack((later.scans.xy[scan], 4 * later.scans.heading[scan]))
        distance_m, place = cKDTree(np.hstack((xy, 4 * heading))).query(where)
        on_map = (distance_m < VISIT_M) | (distance_m == distance_m.min())
        scan, place = scan[on_map], place[on_map]

        entries = self._statistics.around(xy[place], heading[place])
        scan = np.repeat(scan, np.diff(entries.start))
        cells = len(self.survey.table.pci)
        sought, keys = scan * cells + entries.cell, later.readings.scan * cells + later.readings.cell
        order = np.argsort(keys, kind="stable")
        reading = order[np.minimum(np.searchsorted(keys[order], sought), len(keys) - 1)]
        heard = keys[reading] == sought
        outcome = np.where(heard, later.readings.is_serving[reading], UNHEARD)
        levels = np.where(heard[:, None], later.readings.levels[reading], np.nan)
        return Visits(entries.statistics, outcome, levels, later.weight[scan])

    def radio_map(self, smoother: Smoother, progress: Progress = unwatched) -> RadioMap:
        xy, heading = self._places.xy, self._places.heading
        chunks = []
        for first in range(0, len(xy), CHUNK_PLACES):
            entries = self._statistics.around(xy[first : first + CHUNK_PLACES], heading[first : first + CHUNK_PLACES])
            chunks.append((np.diff(entries.start), entries.cell, *_tables(*smoother.predict(entries.statistics))))
            progress(first / len(xy), None)
        del self._statistics  # A city's take a gigabyte.
        counts, cell, presence, levels = map(np.concatenate, zip(*chunks, strict=True))
        chunks.clear()

        place = np.repeat(np.arange(len(xy), dtype=np.uint32), counts)
        silence = np.bincount(place, presence[:, UNHEARD] / FIXED_POINT, len(xy)).astype(np.float32)
        heard, best = np.exp(presence[:, HEARD] / np.float32(FIXED_POINT)), np.zeros(len(self.survey.table.pci))
        np.maximum.at(best, cell, heard)
        in_range = np.flatnonzero(heard > RANGE_SHARE * best[cell])
        in_range = in_range[np.argsort(cell[in_range], kind="stable")]
        range_start = starts_of(np.bincount(cell[in_range], minlength=len(best)))
        range_weight = np.sqrt(heard[in_range] / best[cell[in_range]]).astype(np.float32)
        start, cell = starts_of(counts).astype(np.uint32), cell.astype(np.uint32)
        presence, levels = _with_stranger(presence, levels)
        return RadioMap(start, cell, presence, levels, silence, range_start, place[in_range], range_weight)

    def motion(self) -> Motion:
        xy = self._places.xy.copy()
        xy[:, 0] -= np.round(xy[:, 0] / OPERATOR_GAP_M) * OPERATOR_GAP_M
        change = learn_change(self.scans, self.survey.clock_s, self.readings)
        return learn_motion(self._places, self.scans, change)._replace(xy=xy)


@compiled
def _levels(values: Floats) -> Floats:
    """In the map's units. RSRP and RSSI are each derived from the other where missing: a query may have either."""
    levels = np.empty(values.shape, np.float32)
    for index, row in enumerate(values):
        gap_db = RSSI_ABOVE_RSRP_DB - (USUAL_RSRQ_DB if np.isnan(row[RSRQ]) else row[RSRQ])
        if np.isnan(row[RSSI]):
            row[RSSI] = row[RSRP] + gap_db
        elif np.isnan(row[RSRP]):
            row[RSRP] = row[RSSI] - gap_db
        for level in range(LEVELS):
            levels[index, level] = to_units(level, row[level])
    return levels


def _tables(presence: Floats, centres: Floats, spreads: Floats) -> tuple[Ints, Ints]:
    presence = np.column_stack((presence, np.logaddexp(presence[:, NEIGHBOUR], presence[:, SERVING])))
    code = np.interp(-np.log(spreads), LOG_SHARPNESS[MEASURED:], np.arange(MEASURED, len(LOG_SHARPNESS)))
    levels = np.nan_to_num(np.stack((centres * FIXED_POINT, code), axis=-1))
    return _fixed(presence * FIXED_POINT), _fixed(levels)


def _with_stranger(presence: Ints, levels: Ints) -> tuple[Ints, Ints]:
    never = _fixed(np.where(np.arange(presence.shape[1]) == UNHEARD, 0, -np.inf))
    unknown = np.broadcast_to(np.array([0, STRANGER], np.int16), levels.shape[1:])
    return np.concatenate((presence, never[None])), np.concatenate((levels, unknown[None]))


def _fixed(values: Floats) -> Ints:
    return np.round(values).clip(-32767, 32767).astype(np.int16)
