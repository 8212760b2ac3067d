"""Reading a log that is to be located. This is a child process's task."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.database import Database
from app.formats.reading import read_survey
from app.formats.recordings import label_tracks
from app.formats.tracks import to_tracks
from app.maps.located_track import MAX_SCANS, Log
from app.problems import OverLimitError


def read_log(_: Database, path: Path, limit: int | None, **reading: Any) -> Log:
    survey = read_survey(path, positions=False, **reading)
    if limit is None and len(survey.scans) > MAX_SCANS:
        raise OverLimitError(f"The file has {len(survey.scans):,} scans, over the limit of {MAX_SCANS:,}. Split it.")
    # A doubtful fix is no reason to leave a scan unlocated, but it is no truth to measure against.
    scans = survey.scans.with_columns(pl.when(pl.col("flag").is_null()).then(pl.col("lat", "lon")), flag=None)
    tracks = to_tracks(scans, survey.readings)
    names = dict(zip(label_tracks(scans).tolist(), scans["track"], strict=True))
    skipped = [f"Skipped {rows:,} of the rows: {why.replace('_', ' ')}." for why, rows in survey.skipped.items()]
    wanted = tracks.select(np.arange(len(tracks))[:limit])
    return Log(wanted, names, len(tracks), survey.warnings + skipped)
