"""/healthz, /readyz and /metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from app.error_replies import documented
from app.keys.guards import Monitor
from app.monitoring.metrics import exposition
from app.routing import GuardedRoute
from app.service import Running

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
def metrics(caller: Monitor) -> Response:
    """Prometheus metrics, summed over this host's API processes."""
    caller.require_every_site()
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
