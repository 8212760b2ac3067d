"""/keys. An admin key that is limited to some sites sees, and can make, only keys within those sites."""

from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from anyio import from_thread
from pydantic import BaseModel, ConfigDict, Field

from app.keys.admin_key import new_secret
from app.keys.caller import Caller, Scope
from app.keys.guards import Admin
from app.keys.keyring import hashed
from app.names import Id, Label, SiteName
from app.paging import Page, Paged
from app.problems import ForbiddenError, NotFoundError
from app.routing import api_router
from app.service import Running
from app.tables import Key, KeyUse, now

router = api_router("keys")

Sites = Annotated[list[SiteName], Field(min_length=1, max_length=1000)]


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"name": "trackers", "scope": "locate"}]})

    name: Label | None = None
    scope: Scope = "locate"
    sites: Sites | None = Field(None, description="Null: every site.")
    rate_limit: int | None = Field(None, ge=1, le=10**9, strict=True, description="Requests a minute. Null: no limit.")


class KeyReply(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    scope: Scope
    sites: list[str] | None
    rate_limit: int | None
    created_at: datetime
    revoked_at: datetime | None


class NewKeyReply(KeyReply):
    key: str = Field(description="Shown this once: only its hash is stored.")


@router.post("/keys", status_code=201)
def create_key(asked: KeyRequest, caller: Admin, service: Running) -> NewKeyReply:
    if not _within(asked.sites, caller):
        raise ForbiddenError(
            f"This key can make keys only for its own `sites`: {', '.join(sorted(caller.sites or ()))}."
        )
    if caller.rate_limit and (asked.rate_limit is None or asked.rate_limit > caller.rate_limit):
        raise ForbiddenError(f"This key can make keys only with a `rate_limit` of {caller.rate_limit} or less.")
    secret = new_secret()
    key = Key(sha256=hashed(secret), **asked.model_dump())
    with service.database.write() as session:
        session.add(key)
        session.flush()
        session.add(KeyUse(key_id=key.id))
    return NewKeyReply(key=secret, **dict(KeyReply.model_validate(key)))


@router.get("/keys")
def list_keys(caller: Admin, service: Running, paging: Paged, revoked: bool = False) -> Page[KeyReply]:
    """The valid keys, newest first; or with `revoked`, the revoked ones."""
    query = sa.select(Key).where(Key.revoked_at.is_not(None) if revoked else Key.revoked_at.is_(None))
    with service.database.read() as session:
        keys, cursor = paging.rows(session, query, Key.id, keep=lambda key: _within(key.sites, caller))
    return Page(items=[KeyReply.model_validate(key) for key in keys], next=cursor)


@router.delete("/keys/{id}", status_code=204)
def revoke_key(id: Id, caller: Admin, service: Running) -> None:
    """This process refuses the key at once, and every other within seconds."""
    with service.database.write() as session:
        key = session.get(Key, id)
        if key is None or not _within(key.sites, caller):
            raise NotFoundError("There is no key with this id.")
        key.revoked_at = key.revoked_at or now()
    from_thread.run(service.keys.refresher.now)


def _within(sites: list[str] | None, caller: Caller) -> bool:
    return caller.sites is None or (sites is not None and caller.sites.issuperset(sites))
