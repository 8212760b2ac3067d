"""From an uploaded file to stored scans, all or nothing. This runs in a child process."""

from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.database import Database
from app.formats.reading import read_survey
from app.sites.store import lock_or_create_site
from app.surveys.bulk import write_frame
from app.surveys.identity import already_stored, runs_of
from app.surveys.runs import Run, runs_of_surveys
from app.surveys.stored import READING_SCHEMA, SCAN_SCHEMA, Frames
from app.tables import Reading, Scan, Site, Survey, SurveyRun

PREVIEW_READINGS = 10


def load_survey(
    database: Database, path: Path, site: str, name: str | None = None, **reading: Any
) -> tuple[Survey, bool]:
    """The survey, and whether it is new. `reading` goes to `read_survey`."""
    (scans, readings), summary = _read(path, reading)
    with database.write() as session:
        owner = lock_or_create_site(session, site)
        placed = _placed(scans, already_stored(session, site, scans, readings), owner.scan_ids[1] + 1)
        new, runs = placed.filter("is_new"), runs_of(placed["id"])
        if new.is_empty() and (same := _survey_of(session, site, runs)):
            return same, False
        _store(session, owner, new, readings)
        survey = Survey(site=site, name=name, new_scans=new.height, **summary)
        if shared := scans.height - new.height:
            survey.warnings = [*survey.warnings, f"{shared:,} scans were in an earlier survey, and count only once."]
        session.add(survey)
        session.flush()
        members = pl.DataFrame(runs, ["first_scan_id", "last_scan_id"], orient="row")
        write_frame(session, SurveyRun, members.with_columns(survey_id=pl.lit(survey.id)))
    return survey, True


def try_survey(database: Database, path: Path, site: str, name: str | None = None, **reading: Any) -> dict[str, Any]:
    """What `load_survey` would find, with the first readings as they were understood."""
    (scans, readings), summary = _read(path, reading)
    with database.read() as session:
        new_scans = scans.height - already_stored(session, site, scans, readings).height
    first = scans.head(PREVIEW_READINGS).join(readings, on="scan", maintain_order="left_right").head(PREVIEW_READINGS)
    preview = first.drop("scan").with_columns(pl.col("time").cast(pl.Datetime("ms", "UTC"))).to_dicts()
    return {"site": site, "name": name, "new_scans": new_scans, "preview": preview, **summary}


def _read(path: Path, reading: dict[str, Any]) -> tuple[Frames, dict[str, Any]]:
    parsed = read_survey(path, **reading)
    scans, readings = parsed.scans, parsed.readings
    trusted = scans.filter(pl.col("flag").is_null())
    lat, lon = (scans if trusted.is_empty() else trusted).select("lat", "lon")
    summary = {
        "format": parsed.format,
        "tracks": parsed.tracks,
        "scans": scans.height,
        "readings": readings.height,
        "cells": parsed.cells,
        "skipped": parsed.skipped,
        "skipped_lines": parsed.skipped_lines,
        "flagged": parsed.flagged,
        "warnings": parsed.warnings,
        "first_time_ms": scans["time"].min(),
        "last_time_ms": scans["time"].max(),
        "has_untimed_scans": scans["time"].has_nulls(),
        "west": lon.min(),
        "south": lat.min(),
        "east": lon.max(),
        "north": lat.max(),
    }
    return (scans, readings), summary


def _placed(scans: pl.DataFrame, twins: pl.DataFrame, first_free_id: int) -> pl.DataFrame:
    """Gives each scan its id and track. Where a track overlaps a stored one, its new scans join that one."""
    scans = scans.join(twins, on="scan", how="left", suffix="_stored", maintain_order="left")
    scans = scans.with_columns(is_new=pl.col("id").is_null(), stored=pl.struct("survey", "track_stored"))
    nearest = pl.when(~pl.col("is_new")).then("stored").forward_fill().backward_fill().over("track")
    scans = scans.with_columns(
        id=pl.col("id").fill_null(pl.col("is_new").cum_sum().cast(pl.Int64) + (first_free_id - 1)), stored=nearest
    )
    track_id, track = pl.col("stored").struct["survey"], pl.col("stored").struct["track_stored"]
    return scans.with_columns(
        track_id=track_id.fill_null(pl.col("id").min().over("track")),
        track=pl.when(track_id.is_null()).then("track").otherwise(track),
        time_ms="time",
    )


def _survey_of(session: Session, site: str, runs: list[Run]) -> Survey | None:
    """The site's survey that has exactly these scans."""
    alike = sa.select(Survey).filter_by(site=site).join(SurveyRun).where(SurveyRun.first_scan_id == runs[0][0])
    surveys = session.scalars(alike.order_by(Survey.id)).all()
    return next((survey for survey in surveys if runs_of_surveys(session, Survey.id == survey.id) == runs), None)


def _store(session: Session, site: Site, scans: pl.DataFrame, readings: pl.DataFrame) -> None:
    """`scans` are the new ones. Their ids rise with `scan`, by which the readings are sorted."""
    scan_id = pl.col("scan").replace_strict(scans["scan"], scans["id"], default=None)
    readings = readings.with_columns(scan_id=scan_id).drop_nulls("scan_id")
    row = pl.int_range(pl.len())
    first_of_scan = pl.when(pl.col("scan_id").diff().ne_missing(0)).then(row).forward_fill()
    write_frame(session, Scan, scans.select(list(SCAN_SCHEMA)))
    write_frame(session, Reading, readings.with_columns(ordinal=row - first_of_scan).select(list(READING_SCHEMA)))
    site.scan_ids_used += scans.height
    site.scans += scans.height
    site.readings += readings.height
    site.revision += 1
