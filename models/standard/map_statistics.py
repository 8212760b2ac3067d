"""What the survey heard around each place, summed at several scales."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from models.arrays import Floats, Ints, groups, means, starts_of, sums
from models.compiled import compiled
from models.standard.nearby import bell, pairs_within
from models.standard.paths import Points
from models.standard.radio_map import LEVELS

# Kernel widths in metres, and whether scans taken going the other way are set aside. The widest comes last.
SCALES = ((5.0, True), (13.0, True), (13.0, False), (35.0, False), (95.0, False))
OTHER_WAY_WEIGHT = 0.05
LANE_SLACK_M = 4.0  # Directed kernels are this much wider across the road than along it.
MIN_HEARD_SHARE = 0.004  # At the widest scale. Cells heard less get no entry at a place.

# The sums kept for each entry and scale: weights of scans, then each level's weight, sum and sum of squares.
SCANNED, HEARD, SERVED = range(3)
COUNT, TOTAL, SQUARES = (3 + part * LEVELS for part in range(3))


class Readings(NamedTuple):
    """Readings in the radio map's terms."""

    scan: Ints
    cell: Ints
    is_serving: Ints
    levels: Floats  # [readings, LEVELS]


class Entries(NamedTuple):
    """One entry for each cell that may be heard at each place, in order of place and cell."""

    start: Ints  # [places + 1]
    cell: Ints
    statistics: Floats  # [entries, scales, sums]


class _Bins(NamedTuple):
    tree: cKDTree
    heading: Floats
    scanned: Floats
    start: Ints
    cell: Ints
    statistics: Floats


class MapStatistics:
    """Scans are first summed into bins half a kernel wide, so that the cost does not grow with their density."""

    def __init__(self, scans: Points, weight: Floats, readings: Readings, cells: int) -> None:
        present, levels = ~np.isnan(readings.levels), np.nan_to_num(readings.levels)
        flags = np.column_stack((np.zeros(len(levels)), np.ones(len(levels)), readings.is_serving))
        values = np.hstack((flags, present, levels, levels**2), dtype=np.float32) * weight[readings.scan, None]
        self._cells = cells
        self._bins = [_binned(scans, weight, readings, values, *scale) for scale in SCALES]

    def around(self, xy: Floats, heading: Floats) -> Entries:
        kernels = [_kernel(xy, heading, bins, *scale) for bins, scale in zip(self._bins, SCALES, strict=True)]
        scanned = np.column_stack([kernel @ bins.scanned for kernel, bins in zip(kernels, self._bins, strict=True)])

        widest = self._bins[-1]
        by_bin = csr_array((widest.statistics[:, HEARD], widest.cell, widest.start), (widest.tree.n, self._cells))
        heard = (kernels[-1] @ by_bin).sorted_indices().tocoo()
        kept = heard.data > MIN_HEARD_SHARE * scanned[heard.row, -1]
        place, cell = heard.row[kept], heard.col[kept].astype(np.int32)
        start = starts_of(np.bincount(place, minlength=len(xy)))

        statistics = np.zeros((len(cell), len(SCALES), widest.statistics.shape[1]), np.float32)
        for scale, (kernel, bins) in enumerate(zip(kernels, self._bins, strict=True)):
            weights = (kernel.indptr.astype(np.int64), kernel.indices.astype(np.int64), kernel.data)
            _accumulate(statistics, scale, start, cell, weights, (bins.start, bins.cell, bins.statistics), self._cells)
        statistics[:, :, SCANNED] = scanned[place]
        return Entries(start, cell, statistics)


def _binned(scans: Points, weight: Floats, readings: Readings, values: Floats, width_m: float, directed: bool) -> _Bins:
    sector = np.round(np.arctan2(scans.heading[:, 1], scans.heading[:, 0]) / (np.pi / 4)) % 8 * directed
    bin_of_scan, example = groups(*np.floor(scans.xy / (width_m / 2)).T, sector)
    size, pull = len(example), weight + 1e-9
    centres = sums(bin_of_scan, scans.xy * pull[:, None], size) / np.bincount(bin_of_scan, pull)[:, None]
    entry, first = groups(bin_of_scan[readings.scan], readings.cell)
    return _Bins(
        tree=cKDTree(centres),
        heading=means(bin_of_scan, scans.heading, size),
        scanned=sums(bin_of_scan, weight[:, None], size)[:, 0],
        start=starts_of(np.bincount(bin_of_scan[readings.scan[first]], minlength=size)),
        cell=readings.cell[first],
        statistics=sums(entry, values, len(first)).astype(np.float32),
    )


def _kernel(xy: Floats, heading: Floats, bins: _Bins, width_m: float, directed: bool) -> csr_array:
    pairs = pairs_within(xy, bins.tree, 2.6 * width_m + 2 * LANE_SLACK_M * directed)
    if not directed:
        return pairs.matrix(bell(pairs.distance_m, width_m))
    offset, way = bins.tree.data[pairs.other] - xy[pairs.one], heading[pairs.one]
    aside_m = offset[:, 0] * way[:, 1] - offset[:, 1] * way[:, 0]
    squeezed = pairs.distance_m**2 - aside_m**2 * (1 - (width_m / (width_m + LANE_SLACK_M)) ** 2)
    other_way = (bins.heading[pairs.other] * way).sum(axis=1) < -0.1
    return pairs.matrix(bell(np.sqrt(np.abs(squeezed)), width_m) * np.where(other_way, OTHER_WAY_WEIGHT, 1))


@compiled
def _accumulate(
    out: Floats,
    scale: int,
    start: Ints,
    cell: Ints,
    kernel: tuple[Ints, Ints, Floats],
    bins: tuple[Ints, Ints, Floats],
    cells: int,
) -> None:
    """The sparse product of kernel and bins, worked out at the entries alone."""
    (pair_start, bin_of_pair, weight), (bin_start, bin_cell, statistics) = kernel, bins
    entry_of_cell = np.full(cells, -1)
    for place in range(len(start) - 1):
        for entry in range(start[place], start[place + 1]):
            entry_of_cell[cell[entry]] = entry
        for pair in range(pair_start[place], pair_start[place + 1]):
            for source in range(bin_start[bin_of_pair[pair]], bin_start[bin_of_pair[pair] + 1]):
                entry = entry_of_cell[bin_cell[source]]
                if entry >= start[place]:
                    for column in range(out.shape[2]):
                        out[entry, scale, column] += np.float32(weight[pair]) * statistics[source, column]
