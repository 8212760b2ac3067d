"""/healthz, /readyz and /metrics."""

from contextlib import suppress

import sqlalchemy as sa
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse

from app.database import OUTAGE_ERRORS
from app.error_replies import documented
from app.keys.guards import Monitor
from app.monitoring.metrics import exposition
from app.problems import UnavailableError
from app.routing import GuardedRoute
from app.service import Running, Service
from app.tables import Job
from app.training.jobs import UNFINISHED, live_workers

router = APIRouter(tags=["monitoring"], route_class=GuardedRoute)


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive. This holds through a database outage, as /locate does."""
    return {"status": "ok"}


@router.get("/readyz", responses=documented(503))
async def readiness(service: Running) -> dict[str, str]:
    """The database answers, so every route can."""
    await service.keys.refresher.now()
    await service.models.refresher.now()
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401, 403, 429, 503))
async def metrics(caller: Monitor, service: Running) -> Response:
    """Prometheus metrics, summed over this host's API processes."""
    caller.require_every_site()
    workers: int | None = None
    jobs: dict[str, int] = {}
    with suppress(UnavailableError, *OUTAGE_ERRORS):
        workers, jobs = await service.keys.refresher.unless_down(lambda: run_in_threadpool(_workers_and_jobs, service))
    return Response(await run_in_threadpool(exposition, workers, jobs), media_type=CONTENT_TYPE_LATEST)


def _workers_and_jobs(service: Service) -> tuple[int, dict[str, int]]:
    by_state = sa.select(Job.state, sa.func.count()).where(Job.state.in_(UNFINISHED)).group_by(Job.state)
    with service.database.read() as session:
        jobs = dict.fromkeys(UNFINISHED, 0) | dict(session.execute(by_state).all())
        return len(live_workers(session, service.settings.worker_timeout_s)), jobs
