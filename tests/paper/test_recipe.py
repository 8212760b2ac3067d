"""A `paper` model is trained and served like any other."""

import numpy as np
import pytest

from models.image import draw
from models.localizers import fit_localizers, open_localizers
from models.options import Options
from models.progress import unwatched
from models.simulator import csv_bytes
from models.splits import hold_out
from models.survey import Survey
from models.wire import wire_scans
from tests.processes import wait_until

# Nothing here depends on the database.
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def test_the_exported_networks_answer_as_the_trained_ones_did(squares):
    survey = Survey.of(squares, 60.0)
    options = Options(60.0, epochs=1, image_size=16, fingerprint="united-branch")
    parts, trials, notes = fit_localizers("paper", survey, options, unwatched)
    later = survey.select(hold_out(survey)[0])
    served = open_localizers("paper", parts).score([draw(survey.table, later.tracks.window(0, 29))[0]])[0]
    trained, truth = trials[29]
    assert truth.tolist() == later.xy[29].tolist()
    assert np.allclose([served.coarse, served.fine], [trained.coarse, trained.fine], atol=0.02)  # bfloat16's rounding
    assert "derived as RSRP - RSRQ + 10 log10(50 resource blocks)" in notes[1]


@on_sqlite
def test_a_paper_job_gives_a_model_that_locates(client, site, squares):
    client.post("/surveys", params={"site": site}, content=csv_bytes(squares)).raise_for_status()
    options = {"square_m": 60, "epochs": 12, "image_size": 16, "augment": False, "batch_size": 8, "max_cells": 3}
    job = client.post("/train", json={"site": site, "recipe": "paper", "options": options}).raise_for_status().json()
    path = f"/train/{job['id']}"
    wait_until(lambda: client.get(path).json()["state"] not in ("queued", "running"), timeout_s=600, interval_s=0.3)
    job = client.get(path).json()
    assert job["state"] == "succeeded", job
    assert {point["localizer"] for point in job["history"]} == {"coarse", "fine"}
    assert min(point["loss"] for point in job["history"] if point["localizer"] == "coarse") < 0.7  # Chance is 1.39.
    report = client.get(f"/models/{job['model_id']}").json()["report"]
    assert report["recipe"] == "paper"
    assert report["errors"].keys() == {"coarse", "fine", "wknn"}

    asked = {"site": site, "top_k": 0, "scans": wire_scans(squares.window(0, 29))}
    grid = client.post("/locate", json=asked).raise_for_status().json()["grid"]
    assert len(grid) == 4
    assert sum(square["probability"] for square in grid) == pytest.approx(1, abs=1e-4)

    asked["scans"] = [{"cells": asked["scans"][0]["cells"][:1]}]
    image = client.post("/locate/image", json=asked, headers={"Accept": "application/json"}).raise_for_status().json()
    assert (len(image["cells"]), np.shape(image["pixels"])) == (3, (30, 9))


@on_sqlite
@pytest.mark.parametrize(
    ("order", "named"),
    [
        ({"options": {"image_size": 64}}, "standard recipe does not use image_size"),
        ({"recipe": "paper", "options": {"image_size": 4096}}, "image_size"),
        ({"recipe": "paper", "options": {"learning_rate": 0}}, "learning_rate"),
        ({"recipe": "paper", "options": {"activation": "gelu"}}, "selu"),
    ],
)
def test_options_that_would_be_ignored_or_are_out_of_range_are_refused(client, order, named):
    reply = client.post("/train", json=order)
    assert reply.status_code == 422
    assert named in reply.json()["detail"]
