"""Finding surveys, models and jobs for a caller. One of a site that they cannot see is as absent as one never made."""

from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.database import Database
from app.keys.caller import Caller
from app.problems import NotFoundError
from app.sites.store import lock_site
from app.tables import Job, Site, StoredModel, Survey

Owned = TypeVar("Owned", Survey, StoredModel, Job)


def of_site(table: type[Owned], site: str | None, caller: Caller) -> sa.Select[Owned]:
    """The rows of one site, or with None of all that the caller sees."""
    if site is None:
        return sa.select(table).where(caller.seen(table.site))
    caller.require_site(site)
    return sa.select(table).where(table.site == site)


def find(session: Session, table: type[Owned], id: str, caller: Caller) -> Owned:
    row = session.scalar(of_site(table, None, caller).where(table.id == id))
    if row is None:
        raise NotFoundError(f"There is no {table.__tablename__.removesuffix('s')} with this id.")
    return row


def find_locked(session: Session, table: type[Owned], id: str, caller: Caller) -> tuple[Site, Owned]:
    """Locks the row's site, then looks again: the row may have gone during the wait."""
    site = lock_site(session, find(session, table, id, caller).site)
    row = find(session, table, id, caller)
    assert site is not None  # A row goes with its site.
    return site, row


async def find_now(database: Database, table: type[Owned], id: str, caller: Caller) -> Owned:
    """`find` for an async route."""

    def look() -> Owned:
        with database.read() as session:
            return find(session, table, id, caller)

    return await run_in_threadpool(look)
