"""Models in the database. Nothing here commits: the request or the job does."""

import hashlib
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.formats.window import screen_windows
from app.problems import DamagedModelError, NotFoundError
from app.tables import Site, StoredModel
from models.errors import CorruptModelError

if TYPE_CHECKING:
    from models.model import Model


def describe_model(content: bytes) -> dict[str, Any]:
    """The columns that a model's bytes determine. This opens the model, so call it before a transaction begins."""
    from models.model import FORMAT_VERSION

    model = _loaded(content)
    return {
        "recipe": model.recipe,
        "format_version": FORMAT_VERSION,
        "sha256": hashlib.sha256(content).hexdigest(),
        "size_bytes": len(content),
        "memory_bytes": model.nbytes,
        "report": model.report,
        "cells": {"pcis": sorted(map(int, model.pcis)), "ecis": sorted(map(int, model.ecis))},
    }


def store_model(session: Session, site: str, content: bytes, description: dict[str, Any]) -> str:
    model = StoredModel(site=site, content=content, **description)
    session.add(model)
    session.flush()
    return model.id


def activate(session: Session, site: str, model_id: str | None) -> None:
    session.execute(sa.update(Site).where(Site.name == site).values(active_model_id=model_id))


def read_content(session: Session, model_id: str) -> bytes:
    """A model's bytes. Raises a problem if it is gone, or if they do not match its checksum."""
    row = session.execute(sa.select(StoredModel.content, StoredModel.sha256).filter_by(id=model_id)).first()
    if row is None:
        raise NotFoundError("There is no model with this id.")
    content, checksum = row
    if hashlib.sha256(content).hexdigest() != checksum:
        raise DamagedModelError(f"Model {model_id} fails its checksum. Activate another, or train again.")
    return content


def open_model(model_id: str, content: bytes) -> "Model":
    try:
        return _loaded(content)
    except CorruptModelError as error:
        raise DamagedModelError(f"Model {model_id} cannot be opened: {error}") from error


def _loaded(content: bytes) -> "Model":
    from models.model import Model  # Slow to import, so the API starts without it.

    screen_windows()  # It shares the compiler with the model, and a job thus compiles it before the API needs it.
    return Model.load(content)
