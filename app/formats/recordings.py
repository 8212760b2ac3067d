"""Which scans form one device's continuous recording."""

import math
from collections import deque

import numpy as np
import polars as pl

from models.arrays import Floats, Ints

METRES_PER_DEGREE = 111_195
GAP_S = 120  # a window reaches no further back
NAMED_GAP_S = 1_800  # a file that names its tracks is believed for longer
UNTIMED_STEP_M = 500
_FIX_SLACK_M = 200
_TOP_SPEED_M_S = 70
_DEVICES_AT_ONCE = 16  # under one name


def metres_apart(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    """On a flat map, which is close enough for thresholds."""
    east = ((lon2 - lon1 + 180) % 360 - 180) * np.cos(np.radians(lat1))
    distance: Floats = METRES_PER_DEGREE * np.hypot(lat2 - lat1, east)
    return distance


def label_tracks(scans: pl.DataFrame) -> Ints:
    """A track number for each row, counted from 0 in the order in which the tracks begin.

    Each upload's scans of one name are cut at gaps, and pieces of one name are then joined end to start. So a track
    may span uploads, while two devices that record at once, and two days that both say `track=1`, stay apart.
    """
    if scans.is_empty():
        return np.empty(0, np.int64)
    survey = pl.col("survey").rank("dense") if "survey" in scans.columns else pl.lit(0)
    ordered = (
        scans.select("scan", "time", "lat", "lon", name=pl.col("track").rank("dense").fill_null(0), survey=survey)
        .with_row_index("row")
        .sort("name", "survey", "time", "scan")
    )
    name, lat, lon = (ordered[column].to_numpy() for column in ("name", "lat", "lon"))
    time_s = (ordered["time"] / 1000).to_numpy()
    gap_s, step_m = np.diff(time_s), metres_apart(lat[:-1], lon[:-1], lat[1:], lon[1:])
    far = step_m > np.where(np.isnan(gap_s), UNTIMED_STEP_M, _FIX_SLACK_M + _TOP_SPEED_M_S * gap_s)
    cut = np.where(name[1:] > 0, gap_s > NAMED_GAP_S, (gap_s > GAP_S) | far)
    cut |= np.diff(ordered.select(pl.struct("name", "survey", pl.col("time").is_null()).rle_id()).to_series()) > 0

    first = np.flatnonzero(np.r_[True, cut])
    last = np.r_[first[1:], len(name)] - 1
    points = np.c_[time_s, lat, lon]
    head = first[_join(name[first], points[first], points[last])]
    by_start = np.lexsort((ordered["scan"].to_numpy()[head], time_s[head]))
    number = np.empty(len(head), np.int64)
    number[by_start] = np.cumsum(np.r_[False, np.diff(head[by_start]) != 0])
    labels = np.empty(len(name), np.int64)
    labels[ordered["row"].to_numpy()] = np.repeat(number, last - first + 1)
    return labels


def _join(name: Ints, starts: Floats, ends: Floats) -> Ints:
    """For each piece, the first piece of its track. Points are (time_s, lat, lon)."""
    head = np.arange(len(name))
    pieces = np.flatnonzero((np.bincount(name)[name] > 1) & ~np.isnan(starts[:, 0]))
    pieces = pieces[np.lexsort((starts[pieces, 0], name[pieces]))]
    open_ends: deque[tuple[int, float, float, float]] = deque(maxlen=_DEVICES_AT_ONCE)
    current = -1
    columns = (pieces, name[pieces], starts[pieces], ends[pieces])
    for piece, its_name, (time_s, lat, lon), end in zip(*(column.tolist() for column in columns), strict=True):
        if its_name != current:
            open_ends.clear()
            current = its_name
        longest_s, shrink = NAMED_GAP_S if its_name else GAP_S, math.cos(math.radians(lat))
        nearest, nearest_m = None, math.inf
        for candidate in open_ends:
            if 0 <= (gap_s := time_s - candidate[1]) <= longest_s:
                step_m = METRES_PER_DEGREE * math.hypot(lat - candidate[2], (lon - candidate[3]) * shrink)
                if step_m < nearest_m and step_m <= _FIX_SLACK_M + _TOP_SPEED_M_S * gap_s:
                    nearest, nearest_m = candidate, step_m
        if nearest:
            open_ends.remove(nearest)
            head[piece] = nearest[0]
        open_ends.append((head[piece], *end))
    return head


def join_overlaps(scans: pl.DataFrame, twins: pl.DataFrame) -> pl.DataFrame:
    """Exports that share a scan are one recording: the later takes the earlier's `survey` and `track`.

    `twins` has the `survey` and `track` of scans in stored order, and `twin`, which is equal for equal scans.
    """
    earliest = pl.col("survey", "track").first().over("twin").name.suffix("_first")
    links = twins.with_columns(earliest).filter(pl.col("survey") != pl.col("survey_first"))
    links = links.select("survey", "track", "survey_first", "track_first").unique(
        ["survey", "track"], keep="first", maintain_order=True
    )
    root: dict[tuple[object, ...], tuple[object, ...]] = {}
    for row in links.iter_rows():
        root[row[:2]] = root.get(row[2:], row[2:])
    if not root:
        return scans
    adopted = pl.DataFrame([(*later, *first) for later, first in root.items()], links.schema, orient="row")
    scans = scans.join(adopted, on=["survey", "track"], how="left", nulls_equal=True, maintain_order="left")
    return scans.with_columns(
        pl.when(pl.col("survey_first").is_null()).then(name).otherwise(f"{name}_first").alias(name)
        for name in ("survey", "track")
    ).drop("survey_first", "track_first")
