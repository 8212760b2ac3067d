"""What the API does with jobs. Nothing here commits: the request does."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.problems import ConflictError, NotFoundError
from app.tables import Artefact, Job, Site, Worker, now
from app.training.queue import enqueue
from models.options import Options

UNFINISHED = ("queued", "running")
MAX_UNFINISHED_PER_SITE = 100


def start(session: Session, site_name: str, recipe: str, options: Options) -> Job:
    site = session.scalar(sa.select(Site).filter_by(name=site_name).with_for_update(key_share=True, read=True))
    if site is None:
        raise NotFoundError(f"There is no site {site_name!r}. Upload a survey to create it, or name another `site`.")
    waiting = session.scalars(sa.select(Job.id).where(Job.site == site_name, Job.state.in_(UNFINISHED))).all()
    if len(waiting) >= MAX_UNFINISHED_PER_SITE:
        raise ConflictError(f"The site has {len(waiting)} unfinished jobs, the limit. Wait, or cancel some.")
    job = Job(site=site_name, recipe=recipe, options=asdict(options))
    session.add(job)
    session.flush()
    enqueue(session, job, site)
    return job


def finish(session: Session, job_id: str, state: str, **outcome: Any) -> None:
    """Ends a job, unless it has ended. Its worker finds out at its next write, and stops."""
    unfinished = sa.update(Job).where(Job.id == job_id, Job.state.in_(UNFINISHED))
    session.execute(unfinished.values(state=state, eta_s=None, finished_at=now(), **outcome))
    session.execute(sa.delete(Artefact).filter_by(job_id=job_id))


def live_workers(session: Session, timeout_s: float) -> set[str]:
    return set(session.scalars(sa.select(Worker.id).where(Worker.seen_at > now() - timedelta(seconds=timeout_s))))


def notice(job: Job, live: set[str]) -> str | None:
    """Why an unfinished job is getting nowhere, if it is."""
    if job.state in UNFINISHED and not live:
        return "No worker is alive. The job waits until one starts: run `cellfix worker`."
    if job.state == "running" and job.worker_id not in live:
        return "The job's worker has stopped. Another will take it over from its last finished stage."
    return None
