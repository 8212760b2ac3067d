"""Doubtful scans: stored, but left out of training. The thresholds flag under 1% of ordinary surveys."""

import numpy as np
import polars as pl

from app.formats.recordings import METRES_PER_DEGREE, metres_apart
from models.arrays import Bools

POOR_ACCURACY_M = 50
FROZEN_RADIO_S, FROZEN_RADIO_M = 30, 100  # without times, as many scans as seconds
LIVE_SINR_SHARE = 0.25
FROZEN_FIX_SCANS, FROZEN_FIX_CELLS = 30, 5
JUMP_M, JUMP_S = 100, 5
_AROUND = np.arange(-4, 5)  # the scans that a fix is compared with
_STRAY_SCANS = 20


def find_flags(scans: pl.DataFrame, readings: pl.DataFrame) -> pl.Series:
    """A flag or null for each scan. `scans` has `label`, its track's number; both are sorted by `scan`, from 0."""
    first = np.flatnonzero(np.diff(readings["scan"].to_numpy(), prepend=-1))
    level = pl.coalesce("rsrp", "rssi")
    serves = pl.col("serving").fill_null(pl.col("eci").is_not_null())
    radio = readings.select(
        content=pl.struct("earfcn", "pci", "eci", "rsrq", level).hash(),
        level=level,
        sinr="sinr",
        cell=pl.when(serves).then(pl.coalesce("eci", "pci")).cast(pl.Float64),
    )
    scans = scans.with_columns(
        *(
            pl.Series(name, np.fmax.reduceat(radio[name].to_numpy(), first), nan_to_null=True)
            for name in ("level", "sinr", "cell")
        ),
        content=np.add.reduceat(radio["content"].to_numpy(), first),
    )
    flag = (
        pl.when(pl.col("accuracy") > POOR_ACCURACY_M)
        .then(pl.lit("poor_accuracy"))
        .when(pl.lit(_frozen_fixes(scans)))
        .then(pl.lit("frozen_fix"))
        .when(pl.lit(_jumps(scans)))
        .then(pl.lit("jump"))
        .when(pl.lit(_frozen_radios(scans)))
        .then(pl.lit("frozen_radio"))
    )
    return scans.select(flag=flag).to_series()


def _frozen_fixes(scans: pl.DataFrame) -> pl.Series:
    """One position while the device passes from cell to cell. A surveyor who stands still sees two or three."""
    runs = scans.select("lat", "cell", run=pl.struct("label", "lat", "lon").rle_id())
    still = runs.filter(pl.len().over("run") >= FROZEN_FIX_SCANS).drop_nulls()
    frozen = still.group_by("run").agg(pl.col("cell").n_unique()).filter(pl.col("cell") >= FROZEN_FIX_CELLS)
    return runs["run"].is_in(frozen["run"].implode())


def _frozen_radios(scans: pl.DataFrame) -> pl.Series:
    """The same levels while the position moves on, as when a phone serves a cached scan."""
    # RSSI and SINR flicker even on a frozen radio, but only a live one changes its SINR every few scans.
    runs = scans.with_columns(run=pl.struct("label", "content").rle_id(), changed=pl.col("sinr").diff() != 0)
    repeated = runs.filter(pl.len().over("run") > 2, pl.col("level").is_not_null())
    spans = repeated.group_by("run").agg(
        pl.col("time", "lat", "lon").max() - pl.col("time", "lat", "lon").min(),
        pl.len(),
        pl.col("changed").sum(),
        latitude=pl.col("lat").first(),
    )
    east = pl.col("lon") * pl.col("latitude").radians().cos()
    frozen = spans.filter(
        (pl.col("time") / 1000).fill_null(pl.col("len")) >= FROZEN_RADIO_S,
        METRES_PER_DEGREE * (pl.col("lat") ** 2 + east**2).sqrt() >= FROZEN_RADIO_M,
        pl.col("changed") <= 1 + LIVE_SINR_SHARE * pl.col("len"),
    )
    return runs["run"].is_in(frozen["run"].implode())


def _jumps(scans: pl.DataFrame) -> pl.Series:
    """Fixes far from the median of those around them."""
    # A wild fix is cut off as a track of its own, so such strays are judged with the recording that they interrupt.
    long = pl.when(pl.len().over("label") >= _STRAY_SCANS).then("label")
    ordered = (
        scans.select("time", "lat", "lon", name=pl.col("track").rank("dense").fill_null(0), long=long)
        .with_row_index("row")
        .sort("name", "time", "row")
        .with_columns(pl.col("long").forward_fill().backward_fill())
        .sort("name", "long", "time", "row")
        .with_columns(recording=pl.struct("name", "long").rle_id())
    )
    recording, lat, lon = (ordered[column].to_numpy() for column in ("recording", "lat", "lon"))
    time_s = (ordered["time"] / 1000).to_numpy()
    strides = np.flatnonzero(metres_apart(lat[:-1], lon[:-1], lat[1:], lon[1:]) > JUMP_M / 4)
    suspect: Bools = np.zeros(len(lat), bool)
    suspect[np.clip(strides[:, None] + _AROUND, 0, len(lat) - 1)] = True
    rows = np.flatnonzero(suspect)

    others = np.clip(rows[:, None] + _AROUND, 0, len(lat) - 1)
    near = (others == rows[:, None] + _AROUND) & (recording[others] == recording[rows, None])
    near &= (np.abs(time_s[others] - time_s[rows, None]) <= JUMP_S) & ~np.isnan(lat[others])
    enough = near.sum(axis=1) >= 5
    rows, others, near = rows[enough], others[enough], near[enough]
    middle = (near.sum(axis=1, keepdims=True) - 1) // 2
    median_lat, median_lon = (
        np.take_along_axis(np.sort(np.where(near, axis[others], np.inf)), middle, axis=1) for axis in (lat, lon)
    )
    far = metres_apart(lat[others], lon[others], median_lat, median_lon) > JUMP_M
    jumped = np.zeros(len(lat), bool)
    # Where hardly any fix is near the median there is no path to jump from, only scattered points.
    jumped[ordered["row"].to_numpy()[rows]] = far[:, len(_AROUND) // 2] & ((near & ~far).sum(axis=1) >= 3)
    return pl.Series(jumped)
