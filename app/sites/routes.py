"""/sites."""

from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import Path
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.keys.guards import Admin, Surveyor
from app.names import SiteName
from app.paging import Page, Paged
from app.problems import NotFoundError
from app.routing import api_router
from app.service import Running
from app.sites import store
from app.surveys.shapes import Extent
from app.tables import Site, StoredModel, Survey

router = api_router("sites")

Name = Annotated[SiteName, Path(openapi_examples={"default": {"value": "default"}})]


class Coverage(BaseModel):
    """What the active model was trained on."""

    tracks: int
    cells: int
    squares: int


class SiteReply(BaseModel):
    name: str
    surveys: int
    scans: int = Field(description="A scan that several surveys have counts once.")
    readings: int
    extent: Extent | None
    coverage: Coverage | None
    active_model_id: str | None
    created_at: datetime


@router.get("/sites")
def list_sites(caller: Surveyor, service: Running, paging: Paged) -> Page[SiteReply]:
    """By name."""
    with service.database.read() as session:
        sites, cursor = paging.rows(session, sa.select(Site).where(caller.seen(Site.name)), Site.name, descending=False)
        return Page(items=_described(session, sites), next=cursor)


@router.get("/sites/{name}")
def get_site(name: Name, caller: Surveyor, service: Running) -> SiteReply:
    caller.require_site(name)
    with service.database.read() as session:
        return _described(session, [_found(session.scalar(sa.select(Site).filter_by(name=name)))])[0]


@router.delete("/sites/{name}", status_code=204)
def delete_site(name: Name, caller: Admin, service: Running) -> None:
    """Deletes the site with its surveys, models and jobs."""
    caller.require_site(name)
    with service.database.write() as session:
        store.delete_site(session, _found(store.lock_site(session, name)))
    service.catch_up_from_thread(name)


def _found(site: Site | None) -> Site:
    if site is None:
        raise NotFoundError("There is no site of this name. A site's first upload creates it.")
    return site


def _described(session: Session, sites: list[Site]) -> list[SiteReply]:
    least, most = sa.func.min, sa.func.max
    edges = least(Survey.west), least(Survey.south), most(Survey.east), most(Survey.north)
    surveyed = sa.select(Survey.site, sa.func.count().label("surveys"), *map(sa.label, Extent.model_fields, edges))
    surveyed = surveyed.where(Survey.site.in_(site.name for site in sites)).group_by(Survey.site)
    totals = {row.site: row for row in session.execute(surveyed)}
    active = StoredModel.id.in_(site.active_model_id for site in sites if site.active_model_id)
    coverage = dict(session.execute(sa.select(StoredModel.site, StoredModel.report["data"]).where(active)).all())
    return [
        SiteReply(
            name=site.name,
            surveys=totals[site.name].surveys if site.name in totals else 0,
            scans=site.scans,
            readings=site.readings,
            extent=totals.get(site.name),
            coverage=coverage.get(site.name),
            active_model_id=site.active_model_id,
            created_at=site.created_at,
        )
        for site in sites
    ]
