import numpy as np
import pytest
from pyproj import Geod

from models.scans import PCI, RSRP
from models.simulator import csv_bytes, locate_body, simulate

GEOD = Geod(ellps="WGS84")


def layer(client, path, **query):
    reply = client.get(path, params=query).raise_for_status()
    assert reply.headers["content-type"] == "application/geo+json"
    assert reply.json()["type"] == "FeatureCollection"
    return reply.json()["features"]


def values(features, name):
    return [feature["properties"][name] for feature in features]


def upload(client, site, content):
    return client.post("/surveys", params={"site": site}, content=content).raise_for_status().json()["id"]


@pytest.fixture(scope="session")
def surveyed(client, survey):
    upload(client, "mapped", csv_bytes(survey))
    return "/sites/mapped/map"


@pytest.mark.parametrize("square_m", [15, 40])
def test_coverage_counts_each_scan_in_a_true_anticlockwise_square(client, survey, surveyed, square_m):
    squares = layer(client, f"{surveyed}/coverage", square_m=square_m)
    assert sum(values(squares, "scans")) == len(survey)
    for square in squares:
        lon, lat = np.array(square["geometry"]["coordinates"][0]).T
        assert (lon[0], lat[0]) == (lon[-1], lat[-1])
        assert GEOD.polygon_area_perimeter(lon, lat)[0] == pytest.approx(square_m**2, rel=0.02)
        inside = (lon.min() <= survey.lon + 2e-6) & (survey.lon - 2e-6 <= lon.max())
        inside &= (lat.min() <= survey.lat + 2e-6) & (survey.lat - 2e-6 <= lat.max())
        assert 1 <= square["properties"]["tracks"] <= len(set(survey.track[inside]))


def test_a_cells_signal_is_its_own_readings_and_never_beats_the_strongest(client, survey, surveyed):
    cell = max(client.get(f"{surveyed}/cells").json()["cells"], key=lambda cell: cell["readings"])
    heard = survey.readings[survey.readings[:, PCI] == cell["pci"], RSRP]
    own = layer(client, f"{surveyed}/signal", pci=cell["pci"], earfcn=cell["earfcn"])
    assert sum(values(own, "readings")) == cell["readings"] == len(heard)
    assert heard.min() <= min(values(own, "rsrp")) < max(values(own, "rsrp")) <= heard.max()
    strongest = {f["properties"]["square"]: f["properties"]["rsrp"] for f in layer(client, f"{surveyed}/signal")}
    assert all(f["properties"]["rsrp"] <= strongest[f["properties"]["square"]] for f in own)
    assert layer(client, f"{surveyed}/signal", pci=9999) == []


def test_tracks_break_at_gaps_and_show_flags_and_their_surveys(client, site):
    def row(second, lat):
        return f"a,2025-01-01T10:{second // 60:02}:{second % 60:02}Z,{lat},7,{second},-90"

    walk = [row(second, 51.1 if second == 10 else 51 + second / 1e5) for second in range(20)]
    header, lone = "track,time,lat,lon,pci,rsrp", row(100, 51.004)
    first = upload(client, site, "\n".join([header, *walk]))
    second = upload(client, site, "\n".join([header, *walk, lone]))
    line, point, flagged = layer(client, f"/sites/{site}/map/tracks")
    assert [len(stroke) for stroke in line["geometry"]["coordinates"]] == [19]
    assert line["properties"] == {
        "kind": "track",
        "name": "a",
        "scans": 20,
        "start": "2025-01-01T10:00:00Z",
        "surveys": [first, second],
    }
    assert point["geometry"] == {"type": "MultiPoint", "coordinates": [[7, 51.004]]}
    assert (flagged["geometry"]["coordinates"], flagged["properties"]["flag"]) == ([7, 51.1], "jump")

    for id in (first, second):
        client.delete(f"/surveys/{id}").raise_for_status()
    assert [layer(client, f"/sites/{site}/map/{name}") for name in ("tracks", "coverage", "signal")] == [[], [], []]
    assert client.get("/sites/nowhere/map/tracks").status_code == 404


def test_a_models_layers_are_its_squares_and_its_reports_advice(client, trained):
    path = f"/models/{trained['model_id']}"
    report, squares = client.get(path).json()["report"], layer(client, f"{path}/map/error")
    assert len(squares) == report["data"]["squares"]
    assert any(error_m is not None for error_m in values(squares, "error_m"))
    outlines = {f["properties"]["square"]: f["geometry"]["coordinates"][0][:4] for f in squares}
    advice = layer(client, f"{path}/map/survey-next")
    assert values(advice, "reason") == [place["reason"] for place in report["survey_next"]] != []
    for place in advice:
        centre = np.mean(outlines[place["properties"]["square"]], axis=0)
        assert place["geometry"]["coordinates"] == pytest.approx(centre, abs=2e-6)


def test_a_located_track_is_what_locate_answers_for_each_window(client, trained):
    drive = simulate(scale=0.05, tracks=2, scans=40, track_seed=1)
    reply = client.post("/locate/track", params={"cells": True, "limit": 75}, content=csv_bytes(drive))
    scans = reply.json()["features"]
    assert (reply.headers["x-scans"], len(scans), reply.json()["scans"]) == ("75", 75, 80)
    for newest in (0, 39, 40, 74):
        body, found = locate_body(drive, newest), scans[newest]["properties"]
        answer = client.post("/locate", json=body).raise_for_status().json()
        lon, lat = scans[newest]["geometry"]["coordinates"]
        assert {"lat": lat, "lon": lon} == pytest.approx(answer["position"], abs=1e-6)
        assert found["error_m"] == pytest.approx(GEOD.inv(lon, lat, drive.lon[newest], drive.lat[newest])[2], abs=0.1)
        assert found["window_scans"] == len(body["scans"])
        assert {"time": found["time"], "cells": found["cells"]} == body["scans"][-1]


def test_a_track_with_no_model_to_locate_it_is_refused_whole(client, survey, surveyed):
    reply = client.post("/locate/track", params={"site": "mapped"}, content=csv_bytes(survey))
    assert (reply.status_code, reply.json()["type"]) == (404, "urn:cellfix:problem:no-model")
