"""Storing a device's batches: each is loaded as an upload, then folded into the survey that it continues.

This runs in a child process.
"""

from collections import Counter
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.database import Database
from app.formats.errors import NoScansError
from app.formats.reading import MAX_WARNINGS
from app.formats.recordings import NAMED_GAP_S
from app.monitoring.logs import log
from app.sites.store import lock_site
from app.surveys.loading import load_survey
from app.surveys.runs import merged, runs_of_surveys, without
from app.tables import Reading, Scan, Survey, SurveyRun

MAX_FOLDED_SCANS = 5_000  # then a new survey begins, so that a batch costs the same however long the device records


def store_batch(database: Database, path: Path, site: str, device: str) -> None:
    """`device` names both the survey and the track."""
    try:
        loaded, is_new = load_survey(database, path, site, device, format="geosubmit", track=device, strict=False)
    except NoScansError:  # Wi-Fi alone, say. A refusal would make the app send it again for ever.
        log.info("a geosubmit batch held no LTE scan with a position")
        return
    if not is_new:
        return
    with database.write() as session:
        lock_site(session, site)
        batch = session.get(Survey, loaded.id)  # unless it was deleted, or folded by a batch that came at once
        if batch and (earlier := _continued_by(session, batch)):
            _fold(session, batch, earlier)


def _continued_by(session: Session, batch: Survey) -> Survey | None:
    if batch.first_time_ms is None or batch.last_time_ms is None:
        return None
    same_device = sa.select(Survey).filter_by(site=batch.site, name=batch.name, format=batch.format)
    return session.scalar(
        same_device.where(
            Survey.id != batch.id,
            Survey.scans < MAX_FOLDED_SCANS,
            Survey.last_time_ms >= batch.first_time_ms - 1000 * NAMED_GAP_S,
            Survey.first_time_ms <= batch.last_time_ms + 1000 * NAMED_GAP_S,
        ).order_by(Survey.id)
    )


def _fold(session: Session, batch: Survey, survey: Survey) -> None:
    """Scans that the survey already has, as when a batch is sent again, count once."""
    held = runs_of_surveys(session, Survey.id == survey.id)
    added = list(without(runs_of_surveys(session, Survey.id == batch.id), held))
    session.delete(batch)
    if not added:
        return
    session.execute(sa.delete(SurveyRun).filter_by(survey_id=survey.id))
    runs = merged(held + added)
    session.add_all(SurveyRun(survey_id=survey.id, first_scan_id=first, last_scan_id=last) for first, last in runs)

    flags: Counter[str | None] = Counter()
    for run in added:
        flags.update(session.scalars(sa.select(Scan.flag).where(Scan.id.between(*run))))
        survey.readings += session.execute(sa.select(sa.func.count()).where(Reading.scan_id.between(*run))).scalar_one()
    survey.scans += flags.total()
    survey.flagged = {flag: count for flag, count in (flags + Counter(survey.flagged)).items() if flag}
    survey.skipped = dict(Counter(survey.skipped) + Counter(batch.skipped))
    survey.skipped_lines = batch.skipped_lines | survey.skipped_lines
    survey.warnings = list(dict.fromkeys(survey.warnings + batch.warnings))[:MAX_WARNINGS]
    cells = sa.select(Reading.earfcn, Reading.pci, sa.case((Reading.pci.is_(None), Reading.eci))).distinct()
    cells = cells.join(SurveyRun, Reading.scan_id.between(SurveyRun.first_scan_id, SurveyRun.last_scan_id))
    survey.cells = len(session.execute(cells.where(SurveyRun.survey_id == survey.id)).all())
    survey.new_scans += batch.new_scans
    survey.tracks += batch.tracks - 1
    survey.has_untimed_scans |= batch.has_untimed_scans
    for pick, names in ((min, ("first_time_ms", "west", "south")), (max, ("last_time_ms", "east", "north"))):
        for name in names:
            setattr(survey, name, pick(getattr(survey, name), getattr(batch, name)))
