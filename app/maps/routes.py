"""The map routes of sites and models, and /locate/track."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field

from app.error_replies import documented
from app.files import FILE_BODY, received_file, written_by_child
from app.keys.guards import Surveyor
from app.locating.locator import Batch, locate_window
from app.maps.located_track import MAX_SCANS, located_track
from app.names import Id, SiteName
from app.routing import api_router
from app.rows import find_now
from app.service import Running
from app.sites.routes import SiteReply, get_site
from app.surveys.shapes import ReadingOptions
from app.tables import StoredModel
from models.options import Options

router = api_router("maps")

GEOJSON = "application/geo+json"
AS_GEOJSON: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {GEOJSON: {}}}}}
FROM_MODEL = AS_GEOJSON | {"responses": AS_GEOJSON["responses"] | documented(409)}

SeenSite = Annotated[SiteReply, Depends(get_site)]
SquareWidth = Annotated[float, Query(ge=2, le=10_000, description="The width of a square, in metres.")]
Identity = Annotated[int | None, Query(ge=0, lt=2**31)]


class MapSettings(BaseModel):
    tile_url: str = Field(description="The street map's tiles, with {z}, {x} and {y}.")
    tile_attribution: str


class Cell(BaseModel):
    earfcn: int | None
    pci: int | None
    eci: int | None = Field(description="Given only for readings that have no PCI.")
    readings: int


class Cells(BaseModel):
    cells: list[Cell]


class TrackOptions(ReadingOptions):
    site: SiteName | None = Field(None, description="Without it, the cells heard choose the site of each scan.")
    model_id: Id | None = None
    confidence: float = Field(0.9, ge=0.5, le=0.99)
    limit: int | None = Field(None, ge=1, le=MAX_SCANS, description="Locate only this many scans, from the start.")
    cells: bool = Field(False, description="Add each scan's readings to its properties.")


@router.get("/map/settings")
async def map_settings(caller: Surveyor, service: Running) -> MapSettings:
    return MapSettings(tile_url=service.settings.tile_url, tile_attribution=service.settings.tile_attribution)


@router.get("/sites/{name}/map/tracks", **AS_GEOJSON)
async def map_tracks(caller: Surveyor, site: SeenSite, request: Request) -> Response:
    """A line for each track, and a point for each flagged scan."""
    return await written_by_child(request, "app.maps.site_layers:tracks", GEOJSON, site=site.name)


@router.get("/sites/{name}/map/coverage", **AS_GEOJSON)
async def map_coverage(
    caller: Surveyor, site: SeenSite, request: Request, square_m: SquareWidth = Options.square_m
) -> Response:
    """Each surveyed square, with its `tracks`, `scans` and `cells`."""
    return await written_by_child(request, "app.maps.site_layers:coverage", GEOJSON, site=site.name, square_m=square_m)


@router.get("/sites/{name}/map/cells")
async def map_cells(caller: Surveyor, site: SeenSite, service: Running) -> Cells:
    """The cells that the signal layer can show."""
    return Cells(cells=await service.children.run("app.maps.site_layers:cells", site=site.name))


@router.get("/sites/{name}/map/signal", **AS_GEOJSON)
async def map_signal(
    caller: Surveyor,
    site: SeenSite,
    request: Request,
    pci: Identity = None,
    earfcn: Identity = None,
    eci: Identity = None,
    square_m: SquareWidth = Options.square_m,
) -> Response:
    """One cell's median levels in each square where it was heard. With no cell named, each square's strongest."""
    cell: dict[str, Any] = {"pci": pci, "earfcn": earfcn, "eci": eci}
    cell = {name: value for name, value in cell.items() if value is not None}
    task = "app.maps.site_layers:signal"
    return await written_by_child(request, task, GEOJSON, site=site.name, square_m=square_m, **cell)


@router.get("/models/{id}/map/error", **FROM_MODEL)
async def map_error(id: Id, caller: Surveyor, service: Running, request: Request) -> Response:
    """Each of the model's squares, with `error_m` where a held-out track passed through it."""
    await find_now(service.database, StoredModel, id, caller)
    return await written_by_child(request, "app.maps.model_layers:error", GEOJSON, model_id=id)


@router.get("/models/{id}/map/survey-next", **AS_GEOJSON)
async def map_survey_next(id: Id, caller: Surveyor, service: Running) -> Response:
    """A point for each place where more surveying would help most, with the `reason`."""
    model = await find_now(service.database, StoredModel, id, caller)
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": (at["lon"], at["lat"])}, "properties": at}
        for at in model.report["survey_next"]
    ]
    return JSONResponse({"type": "FeatureCollection", "features": features}, media_type=GEOJSON)


@router.post("/locate/track", openapi_extra=FILE_BODY, **FROM_MODEL)
async def locate_track(
    options: Annotated[TrackOptions, Query()], caller: Surveyor, service: Running, request: Request
) -> Response:
    """Locates each scan of a log, from the window that ends with it. The file needs no GPS, and is not stored.

    A refused scan has no geometry, and the reason in `refused`. The header `X-Scans` says how many are to come.
    """
    async with received_file(request) as upload:
        options = options.with_fields(upload.fields)
        arguments = {"path": upload.file, "limit": options.limit, **options.for_reader()}
        log = await service.children.run("app.maps.logs:read_log", **arguments)
    choices = options.model_dump(include={"site", "model_id", "confidence"})
    locate = partial(locate_window, service.models, caller, batch=Batch.begin(), **choices)
    pieces = located_track(log, locate, options.cells)
    first = await anext(pieces)  # While a problem can still be the reply.

    async def whole() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    return StreamingResponse(whole(), headers={"X-Scans": str(len(log.tracks))}, media_type=GEOJSON)
