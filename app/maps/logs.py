"""Reading a log that is to be located. This is a child process's task."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.database import Database
from app.formats.reading import read_survey
from app.formats.tracks import label_tracks, to_tracks
from app.maps.located_track import MAX_SCANS, Log
from app.problems import OverLimitError


def read_log(_: Database, path: Path, limit: int | None, **reading: Any) -> Log:
    survey = read_survey(path, positions=False, **reading)
    if limit is None and len(survey.scans) > MAX_SCANS:
        raise OverLimitError(f"The file has {len(survey.scans):,} scans, over the limit of {MAX_SCANS:,}. Split it.")
    # A doubtful fix is no reason to leave a scan unlocated, but it is no truth to measure against.
    scans = survey.scans.with_columns(flag=None)
    tracks = to_tracks(scans, survey.readings)
    ordered = survey.scans.with_columns(label=label_tracks(scans)).sort("label", "time", "scan")
    tracks.lat[ordered["flag"].is_not_null().to_numpy()] = np.nan
    names = dict(ordered.group_by("label").agg(pl.col("track").first()).iter_rows())
    skipped = [f"Skipped {rows:,} of the rows: {why.replace('_', ' ')}." for why, rows in survey.skipped.items()]
    wanted = tracks.select(np.arange(len(tracks))[:limit])
    return Log(wanted, names, len(tracks), survey.warnings + skipped)
