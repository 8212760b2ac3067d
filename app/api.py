"""The HTTP application: every feature's routes behind one set of errors, logs and docs."""

import gc
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.error_replies import Problem, handle_errors
from app.monitoring.logs import configure_logging
from app.monitoring.middleware import Monitored
from app.routing import Shortcut
from app.service import Service
from app.settings import Settings

# Tried in this order, so the hot path comes first.
ROUTERS = (
    "app.locating.routes:router",
    "app.compatibility.routes:router",
    "app.surveys.routes:router",
    "app.sites.routes:router",
    "app.catalogue.routes:router",
    "app.keys.routes:router",
    "app.monitoring.routes:router",
    "app.training.routes:router",
    "app.maps.routes:router",
    "app.web.routes:router",
)

DESCRIPTION = """Locates a device from the LTE cells it hears.

Press **Authorize** and give a key. Then upload a survey to `/surveys`, `/train` a model on it, and `/locate`.
The examples work in that order, on a small simulated survey. To send your own file, choose `multipart/form-data`.
"""


def create_app() -> FastAPI:
    configure_logging()
    settings = Settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        service = Service(settings)
        gc.freeze()  # Or each full collection would walk every imported module, and stall a request.
        async with service.running():
            yield {"service": service}

    app = FastAPIOffline(
        title="Cellfix",
        version=version("cellfix"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        strict_content_type=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # They would record request bodies.
    )
    app.add_middleware(Shortcut, routes=app.routes)
    app.add_middleware(Monitored, access_log=settings.access_log)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(pkgutil.resolve_name(router))
    _document_problems(app)
    return app


def _document_problems(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"].setdefault("schemas", {})["Problem"] = Problem.model_json_schema()
        return document

    app.openapi = openapi  # type: ignore[method-assign]
