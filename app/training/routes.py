"""/train: starting, watching and cancelling jobs."""

from typing import Annotated

from fastapi import Body, Response
from sqlalchemy.orm import Session, defer
from starlette.concurrency import run_in_threadpool

from app.error_replies import documented
from app.keys.guards import Admin, Surveyor
from app.names import Id, SiteName
from app.paging import Page, Paged
from app.problems import ConflictError
from app.routing import api_router
from app.rows import find, of_site
from app.service import Running, Service
from app.tables import Job
from app.training import jobs
from app.training.schemas import JobReply, State, TrainRequest

router = api_router("training")


@router.post("/train", status_code=202, responses=documented(409))
def start_job(
    caller: Admin,
    service: Running,
    response: Response,
    body: Annotated[TrainRequest, Body()] = TrainRequest(),  # noqa: B008
) -> JobReply:
    """Queue a job that trains a model on all the site's surveys. A site's jobs run one at a time, oldest first."""
    site = caller.site_or_default(body.site)
    with service.database.write() as session:
        job = jobs.start(session, site, body.recipe, body.options)
        response.headers["Location"] = f"/train/{job.id}"
        return _reply(session, service, job)


@router.get("/train")
def list_jobs(
    caller: Surveyor, service: Running, paging: Paged, site: SiteName | None = None, state: State | None = None
) -> Page[JobReply]:
    """Newest first."""
    query = of_site(Job, site, caller).options(defer(Job.history))
    if state:
        query = query.where(Job.state == state)
    with service.database.read() as session:
        rows, cursor = paging.rows(session, query, Job.id)
        live = jobs.live_workers(session, service.settings.worker_timeout_s)
    return Page(items=[JobReply.of(job, [], live) for job in rows], next=cursor)


@router.get("/train/{id}")
async def get_job(caller: Surveyor, service: Running, id: Id) -> JobReply:
    """Once a job that activated its model reads `succeeded`, /locate answers for its site."""

    def read() -> JobReply:
        with service.database.read() as session:
            return _reply(session, service, find(session, Job, id, caller))

    job = await run_in_threadpool(read)
    if job.activated:
        await service.models.catch_up(job.site)
    return job


@router.post("/train/{id}/cancel", responses=documented(409))
def cancel_job(caller: Admin, service: Running, id: Id) -> JobReply:
    """The computation stops within a second or so, and no model comes of it. Cancelling twice is harmless."""
    with service.database.write() as session:
        jobs.finish(session, find(session, Job, id, caller).id, "cancelled")
        session.expire_all()  # The worker may have finished it between the two statements.
        job = find(session, Job, id, caller)
        if job.state != "cancelled":
            raise ConflictError(f"The job has already {job.state}, so there is nothing to cancel.")
        return _reply(session, service, job)


def _reply(session: Session, service: Service, job: Job) -> JobReply:
    return JobReply.of(job, job.history, jobs.live_workers(session, service.settings.worker_timeout_s))
