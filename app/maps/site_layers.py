"""A site's layers. Each public function is a child process's task."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from app.database import Database
from app.formats.recordings import label_tracks, metres_apart
from app.maps import geojson
from app.surveys.runs import runs_of_surveys
from app.surveys.stored import read_scans, site_frames
from app.tables import Survey, SurveyRun
from models.grid import Grid

LONGEST_STROKE_M = 100  # A line between scans further apart would show a road that nobody took.
CELL = ("earfcn", "pci", "eci")
RFC_3339 = "%FT%TZ"


def tracks(database: Database, output: Path, site: str) -> None:
    with database.read() as session:
        scans = read_scans(session, runs_of_surveys(session, Survey.site == site))
        query = sa.select(SurveyRun.survey_id, SurveyRun.first_scan_id, SurveyRun.last_scan_id).join(Survey)
        runs = [tuple(run) for run in session.execute(query.where(Survey.site == site))]
    owners = (
        pl.DataFrame(runs, {"surveys": pl.String, "first": pl.Int64, "last": pl.Int64}, orient="row")
        .select(pl.col("surveys").cast(pl.Categorical), scan=pl.int_ranges("first", pl.col("last") + 1))
        .explode("scan")
    )
    surveys = pl.col("surveys").unique().cast(pl.String).sort()

    flagged = scans.drop_nulls("flag")
    flagged = flagged.join(flagged.join(owners, on="scan").group_by("scan").agg(surveys), on="scan").sort("scan")
    flagged = flagged.select("flag", "surveys", kind=pl.lit("flagged"), coordinates=geojson.POSITION)

    scans = scans.filter(pl.col("flag").is_null())
    scans = scans.with_columns(label=label_tracks(scans)).sort("label", "time", "scan")
    start = pl.from_epoch(pl.col("time").min(), "ms").dt.strftime(RFC_3339)
    facts = scans.group_by("label").agg(kind=pl.lit("track"), name=pl.col("track").first(), scans=pl.len(), start=start)
    facts = facts.join(scans.join(owners, on="scan").group_by("label").agg(surveys), on="label")
    strokes, is_line = _strokes(scans), pl.col("coordinates").list.len() > 1

    def by_track(parts: pl.DataFrame) -> pl.DataFrame:
        return facts.join(parts.group_by("label").agg("coordinates"), on="label").sort("label").drop("label")

    geojson.write(
        output,
        geojson.features(by_track(strokes.filter(is_line)), "MultiLineString"),
        geojson.features(by_track(strokes.filter(~is_line).explode("coordinates")), "MultiPoint"),
        geojson.features(flagged, "Point"),
    )


def coverage(database: Database, output: Path, site: str, square_m: float) -> None:
    grid, scans, readings = _in_squares(database, site, square_m)
    scans = scans.with_columns(label=label_tracks(scans))
    visits = scans.group_by("column", "row").agg(tracks=pl.col("label").n_unique(), scans=pl.len())
    heard = readings.select("column", "row", *CELL).unique().group_by("column", "row").len("cells")
    geojson.write(output, geojson.square_features(visits.join(heard, on=("column", "row")), grid))


def signal(database: Database, output: Path, site: str, square_m: float, **cell: int) -> None:
    """In each square, the strongest of the cells that match `cell`."""
    grid, _, readings = _in_squares(database, site, square_m)
    levels = (
        readings.filter(True, **cell)
        .group_by("column", "row", *CELL)
        .agg(pl.col("rsrp", "rsrq", "rssi").median().round(1), readings=pl.len())
        .sort("rsrp", "rssi", *CELL, descending=True, nulls_last=True)
        .unique(("column", "row"), keep="first")
    )
    geojson.write(output, geojson.square_features(levels, grid))


def cells(database: Database, site: str) -> list[dict[str, Any]]:
    _, readings = _trusted(database, site)
    return readings.group_by(CELL).len("readings").sort("pci", "earfcn", "eci", nulls_last=True).to_dicts()


def _strokes(scans: pl.DataFrame) -> pl.DataFrame:
    """Each track's unbroken runs of positions."""
    lat, lon = scans["lat"].to_numpy(), scans["lon"].to_numpy()
    step_m = metres_apart(np.roll(lat, 1), np.roll(lon, 1), lat, lon)
    begins = pl.col("label").is_first_distinct() | (pl.col("step_m") > LONGEST_STROKE_M)
    begins |= pl.col("lon").diff().abs().fill_null(0) > 180
    moves = (
        scans.with_columns(step_m=step_m).with_columns(begins=begins).filter(pl.col("begins") | (pl.col("step_m") > 0))
    )
    moves = moves.select("label", stroke=pl.col("begins").cum_sum(), coordinates=geojson.POSITION)
    return moves.group_by("label", "stroke", maintain_order=True).agg("coordinates")


def _trusted(database: Database, site: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The scans without a flag, and their readings. A cell is its PCI and EARFCN, or its ECI if it has no PCI."""
    with database.read() as session:
        scans, readings = site_frames(session, site)
    scans = scans.filter(pl.col("flag").is_null())
    earfcn = pl.col("earfcn")
    only_earfcn = pl.when(earfcn.min() == earfcn.max()).then(earfcn.min()).over("pci")  # Neighbours may not say theirs.
    readings = readings.join(scans, on="scan", how="semi").with_columns(
        earfcn=pl.when(pl.col("pci").is_not_null()).then(earfcn.fill_null(only_earfcn)),
        eci=pl.when(pl.col("pci").is_null()).then("eci"),
    )
    return scans, readings


def _in_squares(database: Database, site: str, square_m: float) -> tuple[Grid, pl.DataFrame, pl.DataFrame]:
    scans, readings = _trusted(database, site)
    lat, lon = scans["lat"].to_numpy(), scans["lon"].to_numpy()
    grid = Grid.around(lat, lon, square_m) if len(scans) else Grid(0, 0, square_m)
    column, row = grid.squares_at(grid.to_metres(lat, lon)).T
    scans = scans.with_columns(column=column, row=row)
    return grid, scans, readings.join(scans.select("scan", "column", "row"), on="scan")
