"""Work out which cells a survey heard: one cell for all its names, and one for each namesake."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.arrays import Floats, Ints, commonest, groups, starts_of
from models.cells import UNKNOWN, CellTable
from models.scans import EARFCN, ECI, MCC, MNC, PCI, Tracks

BLOCK_M = 700  # One PCI, heard in two areas with an empty block between them, is two cells, unless an ECI joins them.
SHARED_BLOCK_M = 200  # Tracks in one such block hear the same cells, unless their operators differ.
FOREIGN_READINGS = 60  # With fewer readings on shared ground, tracks are not told apart by operator.
FOREIGN_SHARE = 0.3  # Two operators share some PCIs by chance, but not more of their readings than this.


def survey_cells(tracks: Tracks, xy: Floats) -> tuple[CellTable, Ints, Ints]:
    """The cell table, each reading's cell, and each scan's operator."""
    readings, scan = tracks.readings, tracks.scan_of_reading
    earfcn, pci, eci = (_whole(readings[:, field]) for field in (EARFCN, PCI, ECI))
    plmn = _whole(readings[:, MCC] * 1000 + readings[:, MNC])
    pci = _filled(pci, eci)
    earfcn = _filled(earfcn, np.where(eci == UNKNOWN, UNKNOWN, groups(eci, pci)[0]))
    name = np.where(pci == UNKNOWN, 1024 + eci, pci)
    track = groups(tracks.track)[0]
    operator = _operators(track[scan], name, eci, xy[scan])[track]

    area = _areas(groups(operator[scan], name)[0], eci, xy[scan])
    earfcn = _filled(earfcn, area)
    cell, example = groups(pci, earfcn, area)
    size = len(example)

    bounds = np.tile([np.inf, np.inf, -np.inf, -np.inf], (size, 1))
    for axis in range(2):
        np.minimum.at(bounds[:, axis], cell, xy[scan, axis])
        np.maximum.at(bounds[:, 2 + axis], cell, xy[scan, axis])
    named = np.flatnonzero(eci != UNKNOWN)
    eci_group, eci_example = groups(eci[named], operator[scan[named]])
    table = CellTable(
        pci=pci[example],
        earfcn=earfcn[example],
        plmn=_unanimous(cell, plmn, size),
        operator=operator[scan[example]],
        readings=np.bincount(cell),
        area=bounds,
        eci=eci[named[eci_example]],
        cell_of_eci=commonest(eci_group, cell[named], len(eci_example)),
    )
    return table, cell, operator


def _whole(values: Floats) -> Ints:
    return np.nan_to_num(values, nan=UNKNOWN).astype(np.int64)


def _filled(values: Ints, key: Ints) -> Ints:
    """Fill each unknown value with the commonest among the rows of the same known key."""
    group, example = groups(key)
    known = (values != UNKNOWN) & (key != UNKNOWN)
    return np.where(values == UNKNOWN, commonest(group[known], values[known], len(example))[group], values)


def _unanimous(group: Ints, values: Ints, size: int) -> Ints:
    """Each group's one known value. A cell that operators share has several PLMNs, and so none."""
    known = values != UNKNOWN
    winners = commonest(group[known], values[known], size)
    winners[group[known & (values != winners[group])]] = UNKNOWN
    return winners


def _components(one: Ints, other: Ints, size: int) -> Ints:
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _areas(name: Ints, eci: Ints, xy: Floats) -> Ints:
    """Split each name's readings into areas of blocks that touch, or that heard it under one ECI."""
    column, row = np.floor((xy - xy.min(axis=0)) / BLOCK_M).astype(np.int64).T
    height = row.max() + 3
    blocks, block = np.unique((name * (column.max() + 2) + column) * height + row, return_inverse=True)
    touching = (blocks[:, None] + np.array([1, height - 1, height, height + 1])).ravel()
    found = np.minimum(np.searchsorted(blocks, touching), len(blocks) - 1)
    links = np.flatnonzero(blocks[found] == touching)
    named = np.flatnonzero(eci != UNKNOWN)
    namesake, example = groups(name[named], eci[named])
    one, other = np.append(links // 4, block[named]), np.append(found[links], block[named[example[namesake]]])
    return _components(one, other, len(blocks))[block]


def _operators(track: Ints, name: Ints, eci: Ints, xy: Floats) -> Ints:
    """Each track's operator, from what it heard: most logs give no MNC, and shared networks give several.

    Tracks that share an ECI share an operator. A family of such tracks is a new operator only if it covered the same
    ground as each earlier one and heard other cells there.
    """
    size = int(track.max()) + 1
    named = eci != UNKNOWN
    family = _components(track[named], size + groups(eci[named])[0], size + int(named.sum()))[:size]
    block = groups(*np.floor(xy / SHARED_BLOCK_M).T)[0]
    sighting = groups(block, name)[0]

    order = np.argsort(family[track], kind="stable")
    counts = np.bincount(family[track])
    start = starts_of(counts)
    operator_of_family = np.zeros(len(counts), np.int64)
    covered, heard = np.zeros((0, block.max() + 1), bool), np.zeros((0, sighting.max() + 1), bool)
    for member in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        rows = order[start[member] : start[member + 1]]
        on_shared_ground, in_common = covered[:, block[rows]].sum(axis=1), heard[:, sighting[rows]].sum(axis=1)
        is_foreign = (on_shared_ground >= FOREIGN_READINGS) & (in_common < FOREIGN_SHARE * on_shared_ground)
        if is_foreign.all():
            covered, heard = np.pad(covered, ((0, 1), (0, 0))), np.pad(heard, ((0, 1), (0, 0)))
            operator = len(covered) - 1
        else:
            operator = int(np.where(is_foreign, -1, in_common).argmax())
        operator_of_family[member] = operator
        covered[operator, block[rows]] = heard[operator, sighting[rows]] = True
    return operator_of_family[family]
