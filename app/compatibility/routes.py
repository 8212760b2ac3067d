"""/v1/geolocate and /v2/geosubmit."""

import hashlib
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, TypeAdapter

from app.compatibility.geolocate import GeolocateRequest, window_of
from app.compatibility.protocol import FAILURES, KEY_IN_QUERY, Locator, ProtocolDatabaseRoute, ProtocolRoute, Surveyor
from app.files import received_file
from app.locating.locator import locate_window
from app.names import Label, SiteName

CONFIDENCE = 0.95  # what Ichnaea documents for `accuracy`

_COMMON: dict[str, Any] = {"tags": ["compatibility"], "responses": FAILURES, "dependencies": [KEY_IN_QUERY]}
_locating = APIRouter(route_class=ProtocolRoute, **_COMMON)
_storing = APIRouter(route_class=ProtocolDatabaseRoute, **_COMMON)


def _json_body(schema: dict[str, Any], *, required: bool) -> dict[str, Any]:
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}


def _request_schema() -> dict[str, Any]:
    schema = TypeAdapter(GeolocateRequest).json_schema()
    schema["properties"]["cellTowers"]["anyOf"][0]["items"] = schema.pop("$defs")["Tower"]
    return schema


_GEOLOCATE_BODY = _json_body(_request_schema(), required=False)
_ITEMS = {
    "type": "object",
    "properties": {"items": {"type": "array", "items": {"type": "object"}}},
    "required": ["items"],
}


class Location(BaseModel):
    lat: float
    lng: float


class Geolocation(BaseModel):
    location: Location
    accuracy: float = Field(description="The device is within this many metres with probability 0.95.")


@_locating.post("/v1/geolocate", openapi_extra=_GEOLOCATE_BODY)
@_locating.post("/geolocation/v1/geolocate", openapi_extra=_GEOLOCATE_BODY, name="geolocate_at_googles_path")
async def geolocate(caller: Locator, request: Request, site: SiteName | None = None) -> Geolocation:
    """Locates one scan, in the shapes of Google's Geolocation API and of Ichnaea. The body may be gzipped."""
    window = window_of(await request.body())
    _, fix = await locate_window(request.state.service.models, caller, window, site, confidence=CONFIDENCE)
    return Geolocation(location=Location(lat=fix.lat, lng=fix.lon), accuracy=fix.radius_m)


@_storing.post("/v2/geosubmit", openapi_extra=_json_body(_ITEMS, required=True))
async def geosubmit(
    caller: Surveyor,
    request: Request,
    site: SiteName | None = None,
    device: Annotated[Label, Query(description="Tells apart the devices that share a key. It is not stored.")] = "",
) -> dict[str, Any]:
    """Stores reports from NeoStumbler, Tower Collector and the like. A device's batches are joined into tracks."""
    site = caller.site_or_default(site)
    sender = repr((caller.id, request.headers.get("user-agent"), device))
    name = f"geosubmit {hashlib.sha256(sender.encode()).hexdigest()[:8]}"
    async with received_file(request) as upload:
        task = "app.compatibility.geosubmit:store_batch"
        await request.state.service.children.run(task, path=upload.file, site=site, device=name)
    return {}


router = APIRouter()
router.include_router(_locating)
router.include_router(_storing)
