"""Stored scans, read back as the frames that `app.formats` makes. Call these inside one `database.read()`."""

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.formats.tracks import to_tracks
from app.surveys.bulk import read_frame
from app.surveys.runs import Run, merged, runs_of_surveys
from app.tables import Reading, Scan, Survey
from models.scans import Tracks

SCAN_SCHEMA = {
    "id": pl.Int64,
    "track_id": pl.Int64,
    "track": pl.String,
    "time_ms": pl.Int64,
    **dict.fromkeys(("lat", "lon", "accuracy"), pl.Float64),
    "flag": pl.String,
}
READING_SCHEMA = {
    "scan_id": pl.Int64,
    "ordinal": pl.Int32,
    **dict.fromkeys(("mcc", "mnc", "tac", "earfcn", "pci", "eci"), pl.Int32),
    "serving": pl.Boolean,
    **dict.fromkeys(("rsrp", "rsrq", "rssi", "sinr"), pl.Float64),
    "ta": pl.Int32,
}
# A column's name in the table, and in a frame where that differs.
FRAME_NAMES = {"id": "scan", "scan_id": "scan", "track_id": "survey", "time_ms": "time"}
# Reading this many unwanted scans costs about as much as one more query.
_READ_ACROSS = 200

Frames = tuple[pl.DataFrame, pl.DataFrame]


def read_scans(session: Session, runs: list[Run], *where: sa.ColumnElement[bool]) -> pl.DataFrame:
    return _read(session, Scan.id, SCAN_SCHEMA, runs, *where).sort("scan")


def read_readings(session: Session, runs: list[Run]) -> pl.DataFrame:
    return _read(session, Reading.scan_id, READING_SCHEMA, runs).sort("scan", "ordinal").drop("ordinal")


def site_frames(session: Session, site: str) -> Frames:
    """Every scan of the site, flagged ones too, in the order stored. Empty for an unknown site."""
    runs = runs_of_surveys(session, Survey.site == site)
    return read_scans(session, runs), read_readings(session, runs)


def survey_frames(session: Session, survey_id: str) -> Frames:
    runs = runs_of_surveys(session, Survey.id == survey_id)
    return read_scans(session, runs), read_readings(session, runs)


def site_tracks(session: Session, site: str) -> Tracks:
    return to_tracks(*site_frames(session, site))


def _read(
    session: Session,
    scan_id: InstrumentedAttribute[int],
    schema: dict[str, type[pl.DataType]],
    runs: list[Run],
    *where: sa.ColumnElement[bool],
) -> pl.DataFrame:
    spans = merged(runs, _READ_ACROSS)
    parts = [read_frame(session, scan_id.class_, schema, scan_id.between(*span), *where) for span in spans]  # type: ignore[arg-type]
    frame = pl.concat([pl.DataFrame(schema=schema), *parts]).rename(FRAME_NAMES, strict=False)
    if spans == runs:
        return frame
    bounds = pl.Series([bound for first, last in runs for bound in (first, last + 1)])
    return frame.filter(bounds.search_sorted(frame["scan"], side="right") % 2 == 1)
