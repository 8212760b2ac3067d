"""Locking a site, and taking things out of it. Nothing here commits."""

from collections.abc import Iterable
from importlib import import_module

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.surveys.runs import Run, runs_of_surveys, without
from app.tables import Reading, Scan, Site, Survey


def lock_site(session: Session, name: str) -> Site | None:
    return session.scalar(sa.select(Site).filter_by(name=name).with_for_update())


def lock_or_create_site(session: Session, name: str) -> Site:
    insert = import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}").insert
    while (site := lock_site(session, name)) is None:
        session.execute(insert(Site).values(name=name).on_conflict_do_nothing())
    return site


def delete_survey(session: Session, site: Site, survey: Survey) -> None:
    """Its scans go too, except those that another survey has."""
    own = runs_of_surveys(session, Survey.id == survey.id)
    others = runs_of_surveys(session, Survey.site == site.name, Survey.id != survey.id)
    _delete_scans(session, site, without(own, others))
    session.delete(survey)


def delete_site(session: Session, site: Site) -> None:
    """Its surveys, models and jobs follow by their foreign keys."""
    _delete_scans(session, site, [site.scan_ids])
    session.delete(site)


def _delete_scans(session: Session, site: Site, runs: Iterable[Run]) -> None:
    connection = session.connection()
    for run in runs:
        site.readings -= connection.execute(sa.delete(Reading).where(Reading.scan_id.between(*run))).rowcount
        site.scans -= connection.execute(sa.delete(Scan).where(Scan.id.between(*run))).rowcount
    site.revision += 1
