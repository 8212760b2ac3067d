import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa

from app.surveys.stored import site_tracks
from app.tables import Reading, Scan, Site
from models.simulator import csv_bytes, simulate, wire_scans

WALK = simulate(scale=0.05, tracks=1, scans=90)


def part(first, end, step=1):
    return WALK.select(np.arange(first, end, step))


@pytest.fixture
def upload(client, site):
    def post(content, status=201, **params):
        content = content if isinstance(content, bytes) else csv_bytes(content)
        reply = client.post("/surveys", params={"site": site} | params, content=content)
        assert reply.status_code == status, reply.text
        return reply.json()

    return post


@pytest.fixture
def stored(shared, site):
    def read():
        with shared.database.read() as session:
            return site_tracks(session, site)

    return read


def assert_same_scans(found, expected):
    for name in ("time_s", "lat", "lon", "start", "readings"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), err_msg=name)


def test_an_upload_is_stored_exactly(upload, stored, client, site, survey):
    reply = upload(survey, name="first drive")

    assert (reply["tracks"], reply["scans"], reply["readings"]) == (6, len(survey), len(survey.readings))
    assert (reply["site"], reply["name"], reply["format"]) == (site, "first drive", "native-csv")
    assert_same_scans(stored(), survey)
    assert client.get(f"/surveys/{reply['id']}").json() == reply
    assert client.get("/surveys", params={"site": site}).json() == {"items": [reply], "next": None}
    described = client.get(f"/sites/{site}").json()
    assert (described["surveys"], described["scans"], described["readings"]) == (1, len(survey), len(survey.readings))
    edges = survey.lon.min(), survey.lat.min(), survey.lon.max(), survey.lat.max()
    assert tuple(described["extent"].values()) == edges


def test_the_same_scans_in_any_wrapping_are_the_same_survey(upload, stored, client, site):
    first = upload(WALK)["id"]
    scans = wire_scans(WALK.window(0, len(WALK) - 1))
    as_json = [
        {"time": scan["time"], "cells": scan["cells"][::-1], "lat": lat, "lon": lon, "track": "renamed"}
        for scan, lat, lon in zip(scans, WALK.lat, WALK.lon, strict=True)
    ]
    exported = client.get(f"/surveys/{first}/export").content

    for content in (csv_bytes(WALK), gzip.compress(csv_bytes(WALK)), json.dumps({"scans": as_json}).encode(), exported):
        assert upload(content, status=200)["id"] == first
    assert_same_scans(stored(), WALK)


def test_options_may_come_as_fields_of_the_form(client, site):
    table = b"when,Y,X,Q,Level\n2026-05-04 12:00:00,51.49,7.41,452,-98\n"
    columns = json.dumps({"time": "when", "lat": "Y", "lon": "X", "pci": "Q", "rsrp": "Level"})
    fields = {"site": site, "timezone": "Europe/Berlin", "columns": columns}

    reply = client.post("/surveys", data=fields, files={"file": ("walk.csv", table)}).json()

    assert (reply["site"], reply["name"], reply["first_time"]) == (site, "walk.csv", "2026-05-04T10:00:00Z")


def test_an_imei_in_a_files_name_is_not_stored(client, site):
    file = "walk-490154203237518.csv", b"lat,lon,pci\n51.49,7.41,452\n"
    assert client.post("/surveys", params={"site": site}, files={"file": file}).json()["name"] == "walk-***.csv"


def test_overlapping_exports_count_once_and_form_one_track(upload, stored, client, site):
    upload(part(20, 60, 2))
    whole = csv_bytes(WALK).replace(b"\n%d," % WALK.track[0], b"\nanother name,")

    assert upload(whole)["new_scans"] == 70
    assert_same_scans(stored(), WALK)
    assert len(set(stored().track)) == 1
    assert client.get(f"/sites/{site}").json()["scans"] == 90


def test_a_track_spans_uploads_but_not_days(upload, stored):
    upload(part(45, 90))
    upload(part(0, 45))
    assert len(set(stored().track)) == 1

    next_week = simulate(scale=0.05, tracks=1, scans=30, track_seed=1)
    next_week.track[:] = WALK.track[0]
    upload(next_week)
    assert len(set(stored().track)) == 2


def test_two_phones_at_one_time_and_place_are_both_kept(upload, stored):
    other_phone = part(0, 90)
    other_phone.readings[:, 6] -= 1
    upload(WALK)

    assert upload(other_phone)["new_scans"] == 90
    assert len(set(stored().track)) == 2


def test_a_scan_stays_until_its_last_survey_is_deleted(upload, stored, client, site):
    first, second = upload(part(0, 60, 3))["id"], upload(part(30, 90))["id"]

    assert client.delete(f"/surveys/{first}").status_code == 204
    assert client.get(f"/surveys/{first}").status_code == 404
    assert_same_scans(stored(), part(30, 90))
    assert client.get(f"/sites/{site}").json()["readings"] == len(part(30, 90).readings)
    client.delete(f"/surveys/{second}")
    assert (len(stored()), client.get(f"/sites/{site}").json()["scans"]) == (0, 0)
    assert upload(part(0, 60, 3))["new_scans"] == 20


def test_an_export_holds_its_own_scans_and_all_of_them(upload, stored, client, shared, site):
    upload(part(0, 60))
    second = upload(part(30, 90, 2))["id"]

    upload(client.get(f"/surveys/{second}/export").content, site=f"{site}-copy")

    with shared.database.read() as session:
        assert_same_scans(site_tracks(session, f"{site}-copy"), part(30, 90, 2))


def test_untimed_scans_and_odd_names_survive_an_export(upload, client):
    rows = ['"=1+1, \0é",51.49,7.41,452,-98', '"=1+1, \0é",51.4901,7.41,452,-99.5', ",51.5,7.42,7,"]
    first = upload("\n".join(["track,lat,lon,pci,rsrp", *rows]).encode())

    exported = client.get(f"/surveys/{first['id']}/export")

    assert first["scans"] == 3
    assert exported.headers["content-type"].startswith("text/csv")
    assert "'=1+1," in exported.text
    assert upload(exported.content, status=200)["id"] == first["id"]


def test_concurrent_identical_uploads_store_one_survey(client, site, stored):
    content = csv_bytes(WALK)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: client.post("/surveys", params={"site": site}, content=content), range(4)))

    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert_same_scans(stored(), WALK)


def test_a_dry_run_stores_nothing(upload, client, site):
    reply = upload(WALK, status=200, dry_run=True)

    assert (reply["id"], reply["scans"], reply["preview"][0]["lat"]) == (None, 90, WALK.lat[0])
    assert client.get(f"/sites/{site}").status_code == 404


@pytest.mark.parametrize(
    ("content", "params", "cause"),
    [
        (b"", {}, "empty"),
        (b"lat,pci\n51.49,452\n", {}, "lon"),
        (WALK, {"format": "nonesuch"}, "nonesuch"),
        (WALK, {"columns": "rsrp=Level"}, "JSON object"),
        (WALK, {"dryrun": "true"}, "dryrun"),
    ],
    ids=["empty", "column", "format", "columns", "misspelt"],
)
def test_a_refusal_names_the_cause_and_stores_nothing(upload, client, site, content, params, cause):
    assert cause in upload(content, status=422, **params)["detail"]
    assert client.get(f"/sites/{site}").status_code == 404


def test_lists_are_paged_newest_first(upload, client, site):
    ids = [upload(part(first, first + 10))["id"] for first in (0, 10, 20)]

    first = client.get("/surveys", params={"site": site, "limit": 2}).json()
    second = client.get("/surveys", params={"site": site, "limit": 2, "cursor": first["next"]}).json()

    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


def test_deleting_a_site_leaves_none_of_its_rows(upload, client, shared, site):
    survey_id = upload(WALK)["id"]
    upload(WALK, site=f"{site}-next")
    with shared.database.read() as session:
        ids = session.scalar(sa.select(Site).filter_by(name=site)).scan_ids

    assert client.delete(f"/sites/{site}").status_code == 204

    assert client.get(f"/surveys/{survey_id}").status_code == 404
    with shared.database.read() as session:
        for column in (Scan.id, Reading.scan_id):
            assert session.scalar(sa.select(sa.func.count()).where(column.between(*ids))) == 0
        assert_same_scans(site_tracks(session, f"{site}-next"), WALK)
