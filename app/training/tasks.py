"""What the worker's child process computes: the only part of the service that imports torch.

That takes seconds, so the scans are copied first.
"""

import io
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.catalogue.store import describe_model, open_model, read_content
from app.database import Database
from app.problems import DamagedModelError
from app.surveys.stored import site_tracks
from app.tables import Artefact, Job, Site
from app.training.attempt import SCANS, Verdict
from models.errors import UntrainableError
from models.options import Options
from models.scans import Tracks

Report = Callable[[float, dict[str, Any] | None], None]


def stage_shares(database: Database, report: Report) -> dict[str, float]:
    from models import pipeline

    return dict(pipeline.STAGES)


def copy_scans(database: Database, report: Report, job_id: str) -> bytes:
    with database.read() as session:
        site = session.scalars(sa.select(Site).join(Job).where(Job.id == job_id)).one()
        tracks = site_tracks(session, site.name)
    if not site.scans:
        raise UntrainableError("The site has no scans. Upload a survey to it.")
    if not len(tracks):
        raise UntrainableError(
            f"All {site.scans:,} of the site's scans are flagged as doubtful, and training leaves those out. "
            "Each survey's `flagged` says why. Survey again, with a good fix."
        )
    file = io.BytesIO()
    np.savez_compressed(file, **{field.name: getattr(tracks, field.name) for field in fields(Tracks)})
    return file.getvalue()


def run_stage(database: Database, report: Report, job_id: str, stage: str) -> bytes:
    from models import pipeline

    with database.read() as session:
        job = session.get_one(Job, job_id)
        tracks, artefacts = _inputs(session, job_id)
    return pipeline.run_stage(stage, tracks, job.recipe, Options(**job.options), artefacts, report)


def judge(database: Database, report: Report, job_id: str) -> Verdict:
    """Opens the new model, so that one that cannot serve is never published, and holds it against the active one."""
    from models import pipeline

    *_, last_stage = pipeline.STAGES
    with database.read() as session:
        tracks, artefacts = _inputs(session, job_id)
        rival_id = session.scalar(sa.select(Site.active_model_id).join(Job).where(Job.id == job_id))
        try:
            rival = open_model(rival_id, read_content(session, rival_id)) if rival_id else None
        except DamagedModelError:
            rival = None  # Training again is how a damaged model is replaced.
    reason = pipeline.reason_to_keep(rival, tracks, artefacts) if rival else None
    return Verdict(last_stage, describe_model(artefacts[last_stage]), rival_id, reason)


def _inputs(session: Session, job_id: str) -> tuple[Tracks, dict[str, bytes]]:
    stored = session.execute(sa.select(Artefact.stage, Artefact.content).filter_by(job_id=job_id))
    artefacts = {row.stage: row.content for row in stored}
    return Tracks(**np.load(io.BytesIO(artefacts.pop(SCANS)))), artefacts
