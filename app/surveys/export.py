"""A survey as native CSV. This runs in a child process."""

from pathlib import Path

import polars as pl

from app.database import Database
from app.formats.native import write_csv
from app.problems import NotFoundError
from app.surveys.stored import survey_frames


def export_survey(database: Database, survey_id: str, output: Path) -> None:
    with database.read() as session:
        scans, readings = survey_frames(session, survey_id)
    if scans.is_empty():
        raise NotFoundError("The survey has just been deleted.")
    # Scans first stored by different surveys may bring the same name for different tracks.
    namesake = pl.col("survey").rank("dense").over("track")
    renamed = pl.format("{} ({})", pl.col("track").fill_null("track"), namesake)
    scans = scans.with_columns(track=pl.when(namesake > 1).then(renamed).otherwise("track"))
    from_zero = pl.col("scan") - scans["scan"][0]
    scans, readings = scans.with_columns(from_zero), readings.with_columns(from_zero)
    with output.open("wb") as file:
        write_csv(scans.sort(pl.col("scan").min().over("survey"), "time", "scan"), readings, file)
