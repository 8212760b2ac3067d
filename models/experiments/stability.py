"""Figures 1 to 3: how RSSI and RSRP vary at one place, and along a road."""

from typing import NamedTuple

import numpy as np
import polars as pl

from models.errors import UntrainableError
from models.paper.lesson import visits
from models.scans import RSRP, RSSI
from models.survey import Survey

MIN_READINGS = 10  # of one cell in one visit to a square. The paper had 40 to 60.
STEADY_DB = 2.5  # the paper's yardstick
SHOWN_PLACES = 3
ROAD_M = 200


class Stability(NamedTuple):
    """Levels as they were measured: a derived RSSI would only echo the RSRP."""

    places: pl.DataFrame  # place, time_s, level, dbm: the most heard cell of each long visit
    road: pl.DataFrame  # distance_m, level, dbm
    deviations: pl.DataFrame  # place, level, readings, deviation_db


def measure_stability(survey: Survey) -> Stability:
    tracks, scan = survey.tracks, survey.tracks.scan_of_reading
    step_m = np.hypot(*np.diff(survey.xy, axis=0, prepend=survey.xy[:1]).T)
    travelled_m = np.cumsum(step_m * (np.diff(tracks.track, prepend=tracks.track[0]) == 0))
    readings = pl.DataFrame(
        {
            "place": np.cumsum(visits(survey)[0] == 0)[scan],
            "track": tracks.track[scan],
            "cell": survey.cell,
            "time_s": survey.clock_s[scan],
            "distance_m": travelled_m[scan],
            "RSSI": tracks.readings[:, RSSI],
            "RSRP": tracks.readings[:, RSRP],
        },
        nan_to_null=True,
    )
    # Where there is an RSSI, both levels come from the same readings: it is often given only while a cell serves.
    paired = pl.col("RSSI").is_not_null() | (pl.col("RSSI").count().over("place") == 0)
    places = _levels(_most_heard(readings, "place").filter(paired), "place", "time_s")
    places = places.filter(pl.len().over("place", "level") >= MIN_READINGS)
    if places.is_empty():
        raise UntrainableError(
            f"The stability study needs places where the device stayed: {MIN_READINGS} scans with a level in one "
            "square. This survey has none. Record standing still, or widen the squares."
        )
    deviations = places.group_by("place", "level").agg(readings=pl.len(), deviation_db=pl.col("dbm").std(ddof=0))
    stretches = readings.with_columns(stretch=pl.struct("track", pl.col("distance_m") // ROAD_M).rank("dense"))
    moving = pl.col("distance_m").n_unique().over("stretch")
    road = _most_heard(stretches.filter(pl.col("stretch") == pl.col("stretch").get(moving.arg_max())), "stretch")
    return Stability(places, _levels(road, "stretch", "distance_m"), deviations.sort("place", "level"))


def summary(stability: Stability) -> pl.DataFrame:
    deviation = pl.col("deviation_db")
    return (
        stability.deviations.group_by("level")
        .agg(
            places=pl.len(),
            median_deviation_db=deviation.median().round(2),
            p90_deviation_db=deviation.quantile(0.9).round(2),
            **{f"share_under_{STEADY_DB}_db": (deviation < STEADY_DB).mean().round(3)},
        )
        .sort("level")
    )


def _most_heard(readings: pl.DataFrame, within: str) -> pl.DataFrame:
    """Each group's readings of one cell. A level that only the serving cell has makes that cell win."""
    heard = (pl.col("RSSI").count() + pl.col("RSRP").count()).over(within, "cell")
    best = pl.col("cell").get(pl.col("heard").arg_max()).over(within)
    return readings.with_columns(heard=heard).filter(pl.col("cell") == best)


def _levels(readings: pl.DataFrame, group: str, axis: str) -> pl.DataFrame:
    from_zero = readings.with_columns(pl.col(axis) - pl.col(axis).min().over(group))
    return from_zero.unpivot(
        ["RSSI", "RSRP"], index=[group, axis], variable_name="level", value_name="dbm"
    ).drop_nulls()
