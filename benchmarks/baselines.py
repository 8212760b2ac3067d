"""What /locate is held against. `python -m benchmarks.baselines api` is Cellfix's API with these routes for its own.

So they have the same server, keys, log, metrics and parser, and differ only in how they place a window.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import orjson
import torch
from fastapi import Request, Response
from sklearn.neighbors import KNeighborsRegressor
from torch import nn
from torchvision.models.resnet import BasicBlock, ResNet

from app import api
from app.cli import main
from app.database import Database
from app.keys.guards import Locator
from app.locating.parsing import parse_request
from app.locating.routes import OneBody, WindowRoute
from app.routing import api_router
from app.surveys.stored import site_tracks
from models.arrays import Floats, groups
from models.image import draw, united_direct
from models.options import Options
from models.paper.networks import BLOCKS, FEATURES, Perceptron
from models.paper.settings import Settings
from models.scans import ECI, PCI, RSRP, Window
from models.survey import Survey
from models.windows import sliding_windows
from models.wknn import FLOOR_DBM, NEIGHBOURS

Place = Callable[[Window], Floats]  # Latitude and longitude.

router = api_router("baselines", WindowRoute)


@router.post("/wknn")
async def locate_by_wknn(body: OneBody, caller: Locator, request: Request) -> Response:
    return _answer(wknn, body, request)


@router.post("/paper")
async def locate_by_paper(body: OneBody, caller: Locator, request: Request) -> Response:
    return _answer(paper, body, request)


def _answer(method: Callable[[Database, str], Place], body: bytes, request: Request) -> Response:
    asked, window, _ = parse_request(body)
    assert asked.site
    lat, lon = method(request.state.service.database, asked.site)(window).tolist()
    return Response(orjson.dumps({"position": {"lat": lat, "lon": lon}}), media_type="application/json")


@cache
def wknn(database: Database, site: str) -> Place:
    """scikit-learn at its quickest: dense float32 fingerprints, each cell's mean power over the window."""
    with database.read() as session:
        tracks = site_tracks(session, site)
    cells = np.unique(_identities(tracks.readings))

    def fingerprint(window: Window) -> Floats:
        heard = _identities(window.readings)
        column = cells.searchsorted(heard).clip(max=len(cells) - 1)
        power = np.fmax(window.readings[:, RSRP] - FLOOR_DBM, 1) * (cells[column] == heard)
        return (np.bincount(column, power, len(cells)) / len(window.time_s)).astype(np.float32)

    search = KNeighborsRegressor(NEIGHBOURS, weights="distance")
    search.fit(np.stack(list(map(fingerprint, sliding_windows(tracks)))), np.column_stack((tracks.lat, tracks.lon)))
    return lambda window: search.predict(fingerprint(window)[None])[0]


@cache
def paper(database: Database, site: str) -> Place:
    """The paper's coarse localizer alone, in eager torch. It is not trained: that would not change its speed."""
    with database.read() as session:
        survey = Survey.of(site_tracks(session, site), Options.square_m)
    example = groups(*survey.grid.squares_at(survey.xy).T)[1]
    places = np.column_stack((survey.tracks.lat, survey.tracks.lon))[example]
    settings, network = Settings.of(Options()), ResNet(BasicBlock, BLOCKS)
    network.fc = Perceptron(FEATURES, len(places), settings)
    network.eval()

    @torch.inference_mode()
    def place(window: Window) -> Floats:
        picture = torch.from_numpy(united_direct(draw(survey.table, window)[0]))[None, None] / 255
        image = nn.functional.interpolate(picture, settings.image_size, mode="bilinear").expand(-1, 3, -1, -1)
        return np.asarray(places[int(network(image).argmax())])

    return place


def _identities(readings: Floats) -> Floats:
    return np.where(np.isnan(readings[:, PCI]), -readings[:, ECI], readings[:, PCI])


if __name__ == "__main__":
    api.ROUTERS = ("__main__:router", "app.monitoring.routes:router")  # type: ignore[assignment]
    main()
