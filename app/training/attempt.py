"""One worker's hold on a job. Each write is a transaction conditional on the job's state and attempt, so a worker
whose job was cancelled, deleted or taken over writes nothing, however late it wakes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.catalogue.store import activate, store_model
from app.database import Database
from app.settings import Settings
from app.tables import Artefact, Job, Site, now
from app.training import jobs
from app.training.outages import patiently

# The stages that the service adds, before and after the recipe's.
SCANS, PUBLISH = "scans", "publish"
MAX_HISTORY = 1000

Result = TypeVar("Result")


class LostJobError(Exception):
    """The job is no longer this attempt's."""


@dataclass(frozen=True)
class Verdict:
    model_stage: str  # The stage whose artefact is the model.
    description: dict[str, Any]
    rival_id: str | None  # The active model that it was held against.
    reason_to_keep: str | None


@contextmanager
def brief_write(database: Database, settings: Settings) -> Iterator[Session]:
    """PostgreSQL rolls it back if the worker freezes inside it, or its locks would hold up the takeover."""
    with database.write() as session:
        if not database.is_sqlite:
            limit_ms = str(round(settings.worker_timeout_s * 1000))
            session.execute(sa.select(sa.func.set_config("idle_in_transaction_session_timeout", limit_ms, True)))
        yield session


class Attempt:
    def __init__(self, database: Database, settings: Settings, job_id: str, number: int) -> None:
        self.job_id = job_id
        self.number = number
        self._database = database
        self._settings = settings

    def claim(self, worker_id: str) -> bool:
        def write() -> bool:
            free = sa.update(Job).where(Job.id == self.job_id, Job.state.in_(jobs.UNFINISHED))
            claim = free.where(Job.attempt <= self.number).values(
                state="running",
                attempt=self.number,
                worker_id=worker_id,
                started_at=sa.func.coalesce(Job.started_at, sa.literal(now(), Job.started_at.type)),
            )
            with brief_write(self._database, self._settings) as session:
                return session.scalar(claim.returning(Job.id)) is not None

        return patiently(write)

    def has_artefact(self, stage: str) -> bool:
        stored = sa.select(Artefact.stage).filter_by(job_id=self.job_id, stage=stage)
        return self._write(lambda session, _: session.scalar(stored) is not None)

    def begin(self, stage: str, progress: float) -> int:
        """Counts a try at a stage, and returns how many before it came to nothing."""

        def change(_: Session, job: Job) -> int:
            job.stage, job.progress = stage, progress
            job.history = [point for point in job.history if point["stage"] != stage]
            job.tries += 1
            return job.tries - 1

        return self._write(change)

    def report(self, progress: float, eta_s: float | None, points: list[dict[str, Any]]) -> None:
        """Tries once, so that the computation goes on through an outage."""
        with self._held() as (_, job):
            job.progress, job.eta_s = progress, eta_s
            if points:
                history = job.history + [{"stage": job.stage, **point} for point in points]
                job.history = history[:: 1 + len(history) // MAX_HISTORY]

    def store(self, stage: str, content: bytes) -> None:
        def change(session: Session, job: Job) -> None:
            session.merge(Artefact(job_id=job.id, stage=stage, content=content))
            job.tries = 0

        self._write(change)

    def publish(self, verdict: Verdict) -> bool:
        """Stores the model, activates it and ends the job, all or nothing. False if the verdict is out of date."""

        def write() -> bool:
            with self._held(lock_site=True) as (session, job):
                if session.scalar(sa.select(Site.active_model_id).filter_by(name=job.site)) != verdict.rival_id:
                    return False
                content = session.get_one(Artefact, (job.id, verdict.model_stage)).content
                model_id = store_model(session, job.site, content, verdict.description)
                reason = verdict.reason_to_keep
                if reason is None:
                    activate(session, job.site, model_id)
                outcome = {"model_id": model_id, "activated": reason is None, "not_activated_reason": reason}
                jobs.finish(session, job.id, "succeeded", progress=1, **outcome)
                return True

        return patiently(write)

    def fail(self, error: str) -> None:
        self._write(lambda session, job: jobs.finish(session, job.id, "failed", error=error))

    def _write(self, change: Callable[[Session, Job], Result]) -> Result:
        def write() -> Result:
            with self._held() as (session, job):
                return change(session, job)

        return patiently(write)

    @contextmanager
    def _held(self, *, lock_site: bool = False) -> Iterator[tuple[Session, Job]]:
        with brief_write(self._database, self._settings) as session:
            if lock_site:  # Before the job, as deleting a site does, or the two could deadlock.
                session.execute(sa.select(Site.id).join(Job).where(Job.id == self.job_id).with_for_update(of=Site))
            mine = sa.select(Job).filter_by(id=self.job_id, state="running", attempt=self.number)
            job = session.scalar(mine.with_for_update(key_share=True))
            if job is None:
                raise LostJobError
            yield session, job
