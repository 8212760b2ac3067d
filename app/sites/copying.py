"""Copying a site, with its surveys and models, from another Cellfix database."""

from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy.orm import Session

from app.catalogue.store import read_content
from app.database import Database
from app.problems import ConflictError, NotFoundError
from app.settings import Settings
from app.surveys.bulk import read_frame, write_frame
from app.surveys.stored import READING_SCHEMA, SCAN_SCHEMA
from app.tables import Base, Reading, Scan, Site, StoredModel, Survey, SurveyRun

SCANS_AT_ONCE = 100_000


def open_source(place: str, settings: Settings, target: Database) -> Database:
    """`place` is a PostgreSQL URL, a data folder or a SQLite file."""
    if "://" not in place:
        file = Path(place, "cellfix.db") if Path(place).is_dir() else Path(place)
        if not file.is_file():
            raise NotFoundError(f"There is no database at {file}. Give the old data folder, or a PostgreSQL URL.")
        place = sa.URL.create("sqlite", database=str(file)).render_as_string()
    source = Database(settings.model_copy(update={"database_url": SecretStr(place)}))
    if _revision(source) != _revision(target):
        raise ConflictError("The source does not have this release's tables. Run `cellfix migrate` on it first.")
    return source


def site_names(source: Database) -> list[str]:
    with source.read() as session:
        return list(session.scalars(sa.select(Site.name).order_by(Site.name)))


def copy_site(source: Database, target: Database, name: str) -> Site:
    """All or nothing, from one snapshot of the source, which stays as it is. Surveys and models keep their ids."""
    with source.read() as old, target.write() as new:
        original = old.scalar(sa.select(Site).filter_by(name=name))
        if original is None:
            raise NotFoundError(f"The source has no site {name!r}.")
        if new.scalar(sa.select(Site.id).filter_by(name=name)):
            raise ConflictError(f"There is already a site {name!r} here. Delete it first to replace it.")
        site = Site(**{column: value for column, value in _row(original).items() if column != "id"})
        new.add(site)
        new.flush()
        shift = site.scan_ids[0] - original.scan_ids[0]
        _copy_scans(old, new, original, shift)
        new.add_all(Survey(**_row(survey)) for survey in old.scalars(sa.select(Survey).filter_by(site=name)))
        new.flush()
        runs = sa.select(SurveyRun.__table__).join(Survey).where(Survey.site == name)
        new.add_all(
            SurveyRun(survey_id=survey_id, first_scan_id=first + shift, last_scan_id=last + shift)
            for survey_id, first, last in old.execute(runs)
        )
        for model_id in old.scalars(sa.select(StoredModel.id).filter_by(site=name)).all():
            read_content(old, model_id)  # Verifies the checksum.
            new.execute(sa.insert(StoredModel), [_row(old.get_one(StoredModel, model_id))])
    return site


def _copy_scans(old: Session, new: Session, original: Site, shift: int) -> None:
    first, last = original.scan_ids
    for start in range(first, last + 1, SCANS_AT_ONCE):
        span = start, min(start + SCANS_AT_ONCE - 1, last)
        scans = read_frame(old, Scan, SCAN_SCHEMA, Scan.id.between(*span))
        write_frame(new, Scan, scans.with_columns(pl.col("id", "track_id") + shift))
        readings = read_frame(old, Reading, READING_SCHEMA, Reading.scan_id.between(*span))
        write_frame(new, Reading, readings.with_columns(pl.col("scan_id") + shift))


def _row(stored: Base) -> dict[str, Any]:
    return {column.name: getattr(stored, column.name) for column in stored.__table__.c}


def _revision(database: Database) -> str | None:
    with database.read() as session:
        return MigrationContext.configure(session.connection()).get_current_revision()
