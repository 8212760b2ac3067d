"""The one way from scans, parsed or stored, to the science."""

import numpy as np
import polars as pl

from app.formats.flags import find_flags
from app.formats.recordings import join_overlaps, label_tracks, metres_apart
from models.arrays import starts_of
from models.scans import FIELDS, Tracks

__all__ = ["in_track_order", "label_tracks", "metres_apart", "to_tracks"]


def to_tracks(scans: pl.DataFrame, readings: pl.DataFrame) -> Tracks:
    """The scans that are not doubtful, as arrays. `scans` may say in `survey` which upload each came in."""
    scans = scans.filter(pl.col("flag").is_null())
    several = "survey" in scans and scans["survey"].n_unique() > 1
    if several:
        scans = _without_second_exports(scans, readings)
    scans, readings = in_track_order(scans, readings)
    tracks = Tracks(
        track=scans["label"].to_numpy(writable=True),
        time_s=(scans["time"] / 1000).to_numpy(writable=True),
        lat=scans["lat"].to_numpy(writable=True),
        lon=scans["lon"].to_numpy(writable=True),
        start=starts_of(np.bincount(readings["scan"].to_numpy(), minlength=len(scans))),
        readings=readings.select(pl.col(FIELDS).cast(pl.Float64)).to_numpy(order="c", writable=True),
    )
    if several and scans.n_unique(["label", "survey"]) > scans["label"].n_unique():
        # A radio or a fix can stay frozen through many batches, each too short to show it.
        return tracks.select(find_flags(scans, readings).is_null().to_numpy())
    return tracks


def in_track_order(scans: pl.DataFrame, readings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Gives the scans `label`, their track's number, and numbers them anew from 0 by track and time."""
    scans = scans.with_columns(label=label_tracks(scans)).sort("label", "time", "scan")
    number = pl.int_range(len(scans), eager=True)
    readings = readings.with_columns(
        pl.col("scan").replace_strict(scans["scan"], number, default=None, return_dtype=pl.Int64)
    )
    readings = readings.drop_nulls("scan")
    if not readings["scan"].is_sorted():
        readings = readings.sort("scan", maintain_order=True)
    return scans.with_columns(scan=number), readings


def _without_second_exports(scans: pl.DataFrame, readings: pl.DataFrame) -> pl.DataFrame:
    """One recording exported in two formats is stored twice, as their fields and precision differ. Use it once."""
    moment = pl.struct(pl.col("time") // 1000, pl.col("lat", "lon").round(5))
    alike = scans.drop_nulls("time").with_columns(moment=moment.hash()).filter(pl.col("moment").is_duplicated())
    heard = readings.join(alike.select("scan"), on="scan", how="semi", maintain_order="left")
    first = heard.unique("scan", keep="first").select(
        "scan", cell=pl.coalesce("pci", "eci"), level=pl.col("rsrp").round()
    )
    twins = alike.join(first, on="scan").sort("scan").with_columns(twin=pl.struct("moment", "cell", "level").hash())
    later = twins.filter(pl.col("survey") != pl.col("survey").first().over("twin"))
    return join_overlaps(scans, twins).join(later.select("scan"), on="scan", how="anti")
