"""/locate: answered on the event loop, from memory."""

import io
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Request, Response
from msgspec import Raw

from app.catalogue.cache import ModelCache
from app.error_replies import documented
from app.keys.caller import Caller
from app.keys.guards import Locator
from app.locating import shapes
from app.locating.locator import Batch, locate_window, named_model
from app.locating.parsing import MAX_REQUEST_BYTES, parse_request, split_batch
from app.locating.slicing import in_slices
from app.problems import NotLocatedError, OverLimitError, ProblemError
from app.routing import DirectRoute, api_router, documented_as
from models.errors import NotHereError

MAX_BATCH_BYTES = 32_000_000  # Each way.

OneBody = Annotated[bytes, *documented_as(shapes.LocateRequest)]
BatchBody = Annotated[bytes, *documented_as(shapes.BatchRequest)]


class WindowRoute(DirectRoute):
    max_bytes = MAX_REQUEST_BYTES


class BatchRoute(DirectRoute):
    max_bytes = MAX_BATCH_BYTES


window_router, batch_router = api_router("locate", WindowRoute), api_router("locate", BatchRoute)


@window_router.post("/locate", response_model=shapes.Answer)
async def locate(body: OneBody, caller: Locator, request: Request) -> Response:
    """Where the device was at its newest scan. A window from elsewhere gets 404, never a guess."""
    return _json(await _answer(request.state.service.models, caller, body))


@batch_router.post("/locate/batch", response_model=shapes.BatchReply)
async def locate_batch(body: BatchBody, caller: Locator, request: Request) -> Response:
    """Many windows at once. Each result is an answer or a problem, and each counts against the key's rate limit."""
    requests = split_batch(body)
    service = request.state.service
    service.keys.charge_extra(caller, len(requests) - 1)
    batch, size = Batch.begin(), 0

    async def result_of(one: Raw) -> bytes:
        nonlocal size
        try:
            result = await _answer(service.models, caller, bytes(one), batch)
        except ProblemError as problem:
            result = orjson.dumps(problem.body())
        if (size := size + len(result)) > MAX_BATCH_BYTES:
            raise OverLimitError(f"The results pass {MAX_BATCH_BYTES / 1e6:g} MB. Ask for fewer, or lower `top_k`.")
        return result

    results = [result async for some in in_slices(result_of, requests, len) for result in some]
    return _json(b'{"results":[%b]}' % b",".join(results))


@window_router.post("/locate/image", response_model=shapes.ImageReply, responses={200: {"content": {"image/png": {}}}})
async def locate_image(body: OneBody, caller: Locator, request: Request) -> Response:
    """The window's united-direct image: PNG, or its cells and pixels with `Accept: application/json`."""
    asked, window, _ = parse_request(body)
    models, site, model_id = request.state.service.models, asked.site, asked.model_id
    if site is None and model_id is None:
        loaded, _fix = await locate_window(models, caller, window)
    else:
        loaded = await named_model(models, caller, site, model_id)
    try:
        cells, pixels = loaded.model.image(window)
    except NotHereError as error:
        raise NotLocatedError(str(error)) from None
    accepted = request.headers.get("accept", "")
    if "application/json" in accepted and "image/png" not in accepted:
        return _json(_dumps({"cells": cells, "pixels": pixels.tolist()}))

    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return Response(png.getvalue(), media_type="image/png")


router = APIRouter(responses=documented(409))
router.include_router(window_router)
router.include_router(batch_router)


async def _answer(models: ModelCache, caller: Caller, body: bytes, batch: Batch | None = None) -> bytes:
    asked, window, warnings = parse_request(body)
    site, model_id, confidence = asked.site, asked.model_id, asked.confidence
    loaded, fix = await locate_window(models, caller, window, site, model_id, asked.top_k, confidence, batch)
    return _dumps(
        {
            "site": loaded.site,
            "model_id": loaded.id,
            "position": {"lat": fix.lat, "lon": fix.lon},
            "radius_m": fix.radius_m,
            "confidence": confidence,
            "centroid": {"lat": fix.centroid[0], "lon": fix.centroid[1]},
            "grid": fix.grid,
            "warnings": [*warnings, *fix.warnings],
        }
    )


def _dumps(content: dict[str, Any]) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")
