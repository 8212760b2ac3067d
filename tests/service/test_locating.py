import asyncio
import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from app.catalogue.store import read_content
from app.locating.grouping import MOST_AT_ONCE, locate_in_group
from app.locating.shapes import Answer
from app.locating.slicing import FIRST_SLICE, LEAST_SLICE, SLICE_BYTES, SLICE_S, in_slices
from models.grid import distance_m
from models.model import Model
from models.scans import Query
from models.simulator import locate_body, simulate

STRANGER = {"scans": [{"cells": [{"earfcn": 6300, "pci": 503, "eci": 7, "rsrp": -90}]}]}


@pytest.fixture
def locate(client, trained):
    return lambda body, **fields: client.post("/locate", json={"site": "trained"} | body | fields)


def kind(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.status_code, reply.json()["type"].removeprefix("urn:cellfix:problem:")


def test_an_answer_is_near_the_newest_scan(locate, survey, trained):
    newest = np.arange(50, len(survey), 100)
    answers = [locate(locate_body(survey, scan)).json() for scan in newest]

    lat, lon = np.array([(answer["position"]["lat"], answer["position"]["lon"]) for answer in answers]).T
    assert np.median(distance_m(lat, lon, survey.lat[newest], survey.lon[newest])) < 30
    first = answers[0]
    assert Answer.model_validate(first).model_dump() == first
    assert (first["site"], first["model_id"], first["confidence"]) == ("trained", trained["model_id"], 0.9)
    probabilities = [square["probability"] for square in first["grid"]]
    assert len(probabilities) == 5
    assert probabilities == sorted(probabilities, reverse=True)
    assert first["centroid"] == {name: first["grid"][0][name] for name in ("lat", "lon")}


def test_top_k_and_confidence(locate, window):
    assert sum(square["probability"] for square in locate(window, top_k=0).json()["grid"]) == pytest.approx(1, abs=1e-3)
    assert locate(window, confidence=0.5).json()["radius_m"] < locate(window, confidence=0.99).json()["radius_m"]


def test_scans_with_times_may_come_in_any_order(locate, window):
    shuffled = random.Random(0).sample(window["scans"], len(window["scans"]))
    assert locate({"scans": shuffled}).json() == locate(window).raise_for_status().json()


def test_other_spellings_get_the_same_answer(locate, window):
    spelt = [
        {"time": datetime.fromisoformat(scan["time"]).timestamp(), "cells": [{"tac": None} | c for c in scan["cells"]]}
        for scan in window["scans"]
    ]
    assert locate({"scans": spelt}, top_k="2").json() == locate(window, top_k=2).raise_for_status().json()


@pytest.mark.parametrize(("scans", "status"), [(0, 422), (1, 200), (600, 200), (601, 422)])
def test_a_window_has_1_to_600_scans(locate, window, scans, status):
    assert locate({"scans": [{"cells": window["scans"][-1]["cells"]}] * scans}).status_code == status


def test_what_cannot_be_located_gets_404_with_its_kind(locate, window):
    assert kind(locate(STRANGER)) == kind(locate(STRANGER, site=None)) == (404, "not-located")
    assert kind(locate(window, site="nowhere")) == kind(locate(window, model_id="0")) == (404, "no-model")


def test_a_fault_in_the_body_is_named_with_its_place(locate, window):
    window["scans"][3]["cells"][0]["pci"] = "many"
    assert locate(window).json()["detail"].startswith("scans[3].cells[0].pci: ")
    assert "topk" in locate(STRANGER, topk=3).json()["detail"]


def test_without_a_site_the_cells_choose_it(client, key_client, plant, site, window):
    plant(site)
    elsewhere = locate_body(simulate(seed=1, scale=0.05, tracks=1, scans=30), -1)
    device = key_client("locate", sites=[site, "nowhere"])

    assert device.post("/locate", json=window).json()["site"] == site
    assert kind(device.post("/locate", json=elsewhere)) == (404, "not-located")


def test_json_is_understood_whatever_its_content_type(client, trained, window):
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/locate", json=window, headers=as_curl_sends).status_code == 200
    assert client.post("/keys", json={"scope": "locate"}, headers=as_curl_sends).status_code == 201


def test_a_batch_gives_each_request_what_it_would_get_alone(client, locate, window):
    bodies = [body | {"site": "trained"} for body in (window, STRANGER, {"scans": []}, window | {"top_k": 1})]

    results = client.post("/locate/batch", json={"requests": bodies}).json()["results"]

    assert results == [locate(body).json() for body in bodies]
    assert [result.get("status") for result in results] == [None, 404, 422, None]


def test_a_batch_of_many_slices_keeps_its_order(client, locate, survey):
    bodies = [locate_body(survey, scan, 1 + scan % 30, site="trained") for scan in range(2 * MOST_AT_ONCE + 7)]
    bodies[MOST_AT_ONCE] = STRANGER | {"site": "trained"}
    results = client.post("/locate/batch", json={"requests": bodies}).json()["results"]
    assert results == [locate(body).json() for body in bodies]
    assert client.post("/locate/batch", json={"requests": []}).json() == {"results": []}


def test_requests_that_come_together_each_get_their_own_answer(locate, plant, site, survey):
    plant(site)
    sites = cycle(("trained", site, "trained"))
    bodies = [locate_body(survey, scan, top_k=scan % 4, site=next(sites)) for scan in range(0, 600, 5)]
    bodies[::10] = [STRANGER] * len(bodies[::10])
    with ThreadPoolExecutor(20) as devices:
        together = [reply.json() for reply in devices.map(locate, bodies)]
    assert together == [locate(body).json() for body in bodies]


def test_a_window_that_breaks_the_model_fails_alone(shared, trained, survey):
    with shared.database.read() as session:
        model = Model.load(read_content(session, trained["model_id"]))
    good, broken = Query(survey.window(0, 29), 1, 0.9), Query(survey.window(0, 29), 1, "sure")

    async def outcomes():
        located = (locate_in_group(model, one) for one in (good, broken, good, good))
        return await asyncio.gather(*located, return_exceptions=True)

    first, fault, *rest = asyncio.run(outcomes())
    assert [first, *rest] == [model.locate(*good)] * 3
    assert isinstance(fault, ValueError)


def test_slices_shrink_when_windows_are_slow_or_large():
    async def slowly(item):
        time.sleep(SLICE_S / 4)
        return item

    async def slices(*arguments):
        return [some async for some in in_slices(slowly, *arguments)]

    slow = asyncio.run(slices(range(FIRST_SLICE + LEAST_SLICE + 1)))
    assert list(map(len, slow)) == [FIRST_SLICE, LEAST_SLICE, 1]
    assert asyncio.run(slices([SLICE_BYTES, 1, 2, SLICE_BYTES + 1, 3], int)) == [
        [SLICE_BYTES, 1],
        [2, SLICE_BYTES + 1],
        [3],
    ]


def test_the_image_is_the_same_as_png_and_as_json(client, trained, window):
    png = client.post("/locate/image", json=window | {"site": "trained"})
    image = client.post("/locate/image", json=window, headers={"Accept": "application/json"}).json()

    assert png.headers["content-type"] == "image/png"
    assert np.asarray(Image.open(io.BytesIO(png.content))).tolist() == image["pixels"]
    assert len(image["pixels"][0]) == 3 * len(image["cells"])
    assert kind(client.post("/locate/image", json=STRANGER | {"site": "trained"})) == (404, "not-located")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
def test_the_api_process_serves_without_the_libraries_of_training_and_uploads(server, locate, window):
    locate(window).raise_for_status()
    libraries = Path(f"/proc/{server.pid}/maps").read_text()

    assert "/onnxruntime/" in libraries
    assert not [name for name in ("/torch/", "polars", "/sklearn/", "/scipy/linalg/") if name in libraries]
