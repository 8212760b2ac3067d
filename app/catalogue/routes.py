"""/models."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from fastapi import Request
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.catalogue import store
from app.error_replies import documented
from app.files import FILE_BODY, received_file
from app.keys.guards import Admin, Surveyor
from app.names import Id, SiteName
from app.paging import Page, Paged
from app.problems import ConflictError
from app.routing import api_router
from app.rows import find, find_locked, find_now, of_site
from app.service import Running
from app.surveys.shapes import ReadingQuery
from app.tables import Site, StoredModel

router = api_router("models")


class ModelReply(BaseModel):
    id: str
    site: str
    recipe: str
    active: bool
    format_version: int
    sha256: str
    size_bytes: int
    created_at: datetime
    report: dict[str, Any] = Field(description="Errors and radius coverage, measured on held-out tracks.")


@router.get("/models")
def list_models(caller: Surveyor, service: Running, paging: Paged, site: SiteName | None = None) -> Page[ModelReply]:
    """Newest first. Each report is cut down to its single figures."""
    with service.database.read() as session:
        models, cursor = paging.rows(session, of_site(StoredModel, site, caller), StoredModel.id)
        items = _described(session, models)
    for item in items:
        item.report = _without_lists(item.report)
    return Page(items=items, next=cursor)


@router.get("/models/{id}")
def get_model(id: Id, caller: Surveyor, service: Running) -> ModelReply:
    with service.database.read() as session:
        return _described(session, [find(session, StoredModel, id, caller)])[0]


@router.post("/models/{id}/activate", responses=documented(409))
def activate_model(id: Id, caller: Admin, service: Running) -> ModelReply:
    """Makes this the model that answers for its site. A model that fails its checksum is refused."""
    with service.database.read() as session:
        content = store.read_content(session, find(session, StoredModel, id, caller).id)
    store.open_model(id, content)
    with service.database.write() as session:
        site, model = find_locked(session, StoredModel, id, caller)
        store.activate(session, site.name, id)
        reply = _described(session, [model])[0]
    service.catch_up_from_thread(site.name)
    return reply


@router.delete("/models/{id}", status_code=204, responses=documented(409))
def delete_model(id: Id, caller: Admin, service: Running, force: bool = False) -> None:
    """The active model is deleted only with `force`, because its site then stops answering."""
    with service.database.write() as session:
        site, model = find_locked(session, StoredModel, id, caller)
        if site.active_model_id == id:
            if not force:
                raise ConflictError("This is the site's active model. Activate another first, or add `force=true`.")
            store.activate(session, site.name, None)
        session.delete(model)
    service.catch_up_from_thread(site.name)


@router.post("/models/{id}/evaluate", responses=documented(409), openapi_extra=FILE_BODY)
async def evaluate_model(
    id: Id, options: ReadingQuery, caller: Surveyor, service: Running, request: Request
) -> dict[str, Any]:
    """Scores the model on a geotagged file, in the report's terms. The file is not stored."""
    await find_now(service.database, StoredModel, id, caller)
    async with received_file(request) as upload:
        reading = options.with_fields(upload.fields).for_reader()
        task = "app.catalogue.evaluating:evaluate_file"
        scores: dict[str, Any] = await service.children.run(task, model_id=id, path=upload.file, **reading)
    return scores


def _described(session: Session, models: list[StoredModel]) -> list[ModelReply]:
    active = set(session.scalars(sa.select(Site.active_model_id).where(Site.name.in_({m.site for m in models}))))
    stored = ModelReply.model_fields.keys() - {"active"}
    return [ModelReply(active=m.id in active, **{name: getattr(m, name) for name in stored}) for m in models]


def _without_lists(report: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in report.items() if not isinstance(value, list)}
    return {name: _without_lists(value) if isinstance(value, dict) else value for name, value in kept.items()}
