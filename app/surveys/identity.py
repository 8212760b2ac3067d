"""A scan is identified by its content: time, position and readings, whatever the file, format or name of its track.

No digest is stored. Scans can be the same only if their time and position are, and then their readings are compared.
"""

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.surveys.runs import Run, runs_of_surveys
from app.surveys.stored import READING_SCHEMA, read_readings, read_scans
from app.tables import Scan, Survey

_MOMENT = ("time", "lat", "lon")
_CONTENT = (*_MOMENT, "digest")
_VALUES = {name: kind for name, kind in READING_SCHEMA.items() if name not in ("scan_id", "ordinal")}


def runs_of(ids: pl.Series) -> list[Run]:
    ids = ids.sort()
    first, last = (ids.filter(ids.diff(step).abs().ne_missing(1)) for step in (1, -1))
    return list(zip(first, last, strict=True))


def already_stored(session: Session, site: str, scans: pl.DataFrame, readings: pl.DataFrame) -> pl.DataFrame:
    """For each of these scans that the site has: `scan`, and its stored twin's `id`, `survey` and `track`."""
    surveys: list[sa.ColumnElement[bool]] = []
    times: list[sa.ColumnElement[bool]] = []
    if scans["time"].has_nulls():
        surveys.append(Survey.has_untimed_scans.is_(True))
        times.append(Scan.time_ms.is_(None))
    if (first := scans["time"].min()) is not None:
        last = scans["time"].max()
        surveys.append((Survey.first_time_ms <= last) & (Survey.last_time_ms >= first))
        times.append(Scan.time_ms.between(first, last))
    stored = read_scans(session, runs_of_surveys(session, Survey.site == site, sa.or_(*surveys)), sa.or_(*times))
    stored = stored.join(scans, on=_MOMENT, how="semi", nulls_equal=True)
    twins = _digested(stored, read_readings(session, runs_of(stored["scan"]))).rename({"scan": "id"})
    suspects = scans.select("scan", *_MOMENT).join(stored, on=_MOMENT, how="semi", nulls_equal=True)
    pairs = _digested(suspects, readings).join(twins, on=(*_CONTENT, "occurrence"), nulls_equal=True)
    return pairs.select("scan", "id", "survey", "track")


def _digested(scans: pl.DataFrame, readings: pl.DataFrame) -> pl.DataFrame:
    """Adds a digest of each scan's readings, in any order, and which of its equals the scan is."""
    values = {name: pl.col(name).cast(kind) for name, kind in _VALUES.items()}
    # An RSSI beside an RSRP is judged by the rest of its track, so two exports may differ in whether they keep it.
    values["rssi"] = pl.when(pl.col("rsrp").is_null()).then(values["rssi"]).alias("rssi")
    digest = pl.struct(list(values.values())).hash() // 1024  # Room for the sum.
    theirs = readings.join(scans, on="scan", how="semi").select("scan", digest=digest)
    digested = scans.join(theirs.group_by("scan").sum(), on="scan").sort("scan")
    return digested.with_columns(occurrence=pl.col("scan").rank("ordinal").over(_CONTENT) - 1)
