"""Doubtful scans: stored, but left out of training. The thresholds flag under 1% of ordinary surveys."""

import numpy as np
import polars as pl

from app.formats.tracks import METRES_PER_DEGREE, metres_apart
from models.arrays import Bools

POOR_ACCURACY_M = 50
FROZEN_RADIO_S, FROZEN_RADIO_M = 30, 100  # without times, as many scans as seconds
LIVE_SINR_SHARE = 0.25
FROZEN_FIX_SCANS, FROZEN_FIX_CELLS = 30, 5
JUMP_M, JUMP_S = 100, 5
_AROUND = np.arange(-4, 5)  # the scans that a fix is compared with
_STRAY_SCANS = 20


def find_flags(scans: pl.DataFrame, readings: pl.DataFrame) -> pl.Series:
    """A flag or null for each scan. `scans` has `label`, its track's number, and is in track and time order."""
    level = pl.coalesce("rsrp", "rssi")
    serves = pl.col("serving").fill_null(pl.col("eci").is_not_null())
    radio = (
        readings.select(
            "scan",
            content=pl.struct("earfcn", "pci", "eci", "rsrp", "rsrq", level.alias("level")).hash() // 2**8,
            sinr="sinr",
            levels=level.is_not_null(),
            cell=pl.when(serves).then(pl.coalesce("eci", "pci")),
        )
        .group_by("scan")
        .agg(pl.col("content").sum(), pl.col("levels").any(), pl.col("cell", "sinr").max())
    )
    scans = scans.join(radio, on="scan", how="left", maintain_order="left").with_columns(
        same_radio=pl.struct("label", "content").rle_id(), same_fix=pl.struct("label", "lat", "lon").rle_id()
    )

    def span(column: str) -> pl.Expr:
        return pl.col(column).max().over("same_radio") - pl.col(column).min().over("same_radio")

    lasted_s = (span("time") / 1000).fill_null(pl.len().over("same_radio"))
    moved_m = METRES_PER_DEGREE * (span("lat") ** 2 + (span("lon") * pl.col("lat").radians().cos()) ** 2).sqrt()
    # RSSI and SINR flicker even on a frozen radio, but only a live one changes its SINR every few scans.
    live = (pl.col("sinr").diff() != 0).mean().over("same_radio").fill_null(0) > LIVE_SINR_SHARE
    still = scans.filter(pl.len().over("same_fix") >= FROZEN_FIX_SCANS, pl.col("lat").is_not_null()).drop_nulls("cell")
    frozen = still.group_by("same_fix").agg(pl.col("cell").n_unique()).filter(pl.col("cell") >= FROZEN_FIX_CELLS)
    flag = (
        pl.when(pl.col("accuracy") > POOR_ACCURACY_M)
        .then(pl.lit("poor_accuracy"))
        .when(pl.col("same_fix").is_in(frozen["same_fix"].implode()))
        .then(pl.lit("frozen_fix"))
        .when(pl.lit(_jumps(scans)))
        .then(pl.lit("jump"))
        .when("levels", ~live, lasted_s >= FROZEN_RADIO_S, moved_m >= FROZEN_RADIO_M)
        .then(pl.lit("frozen_radio"))
    )
    return scans.select(flag=flag).to_series()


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
