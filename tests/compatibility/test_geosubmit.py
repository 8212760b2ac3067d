import gzip
import json

import numpy as np
import pytest

from app.surveys.stored import site_tracks


def reports(first, count, lon=7.4):
    return [
        {
            "timestamp": 1778752800000 + 2000 * n,
            "position": {"latitude": 51.5 + n / 1e5, "longitude": lon},
            "cellTowers": [
                {"radioType": "lte", "cellId": 13828122, "primaryScramblingCode": 452, "serving": 1, "asu": 30 + n % 9},
                {"radioType": "lte", "primaryScramblingCode": 100 + n // 5, "serving": 0, "asu": 25},
                {"radioType": "gsm", "cellId": 2201},
            ],
        }
        for n in range(first, first + count)
    ]


@pytest.fixture
def submit(client, server, site):
    def submit(items, **query):
        body = gzip.compress(json.dumps({"items": items}).encode())
        query |= {"key": server.key, "site": site}
        reply = client.post("/v2/geosubmit", params=query, content=body, headers={"Content-Encoding": "gzip"})
        assert (reply.status_code, reply.json()) == (200, {})
        return client.get("/surveys", params={"site": site}).json()["items"]

    return submit


def track_lengths(shared, site):
    with shared.database.read() as session:
        return np.bincount(site_tracks(session, site).track).tolist()


def test_small_batches_become_one_survey_and_one_track(submit, client, shared, site):
    for batch in (reports(0, 5), reports(10, 5), reports(5, 5), reports(5, 5), reports(12, 8)):
        surveys = submit(batch)
    counts = [[survey[name] for name in ("tracks", "scans", "new_scans", "readings", "cells")] for survey in surveys]
    assert counts == [[1, 20, 20, 40, 5]]
    assert surveys[0]["extent"]["north"] == pytest.approx(51.50019)
    assert track_lengths(shared, site) == [20]
    assert len(client.get(f"/surveys/{surveys[0]['id']}/export").text.splitlines()) == 41
    client.delete(f"/surveys/{surveys[0]['id']}").raise_for_status()
    assert client.get(f"/sites/{site}").json()["scans"] == 0


def test_other_devices_and_other_days_are_other_tracks(submit, shared, site):
    submit(reports(0, 4), device="490154203237518")
    submit(reports(4, 3, lon=7.4001), device="another")
    submit(reports(4, 4), device="490154203237518")
    surveys = submit(reports(50_000, 2), device="490154203237518")
    assert sorted(survey["scans"] for survey in surveys) == [2, 3, 8]
    assert track_lengths(shared, site) == [8, 3, 2]
    assert "490154203237518" not in str(surveys)


def test_a_batch_with_nothing_to_keep_is_accepted_and_stores_nothing(submit):
    wifi = {"timestamp": 1778752800000, "position": {"latitude": 51.5, "longitude": 7.4}, "wifiAccessPoints": [{}]}
    assert submit([]) == submit([wifi]) == []


def test_bad_values_do_not_make_an_app_send_its_batch_for_ever(submit):
    good, *odd = reports(0, 4)
    for report in odd:
        report["cellTowers"] = [{"radioType": "lte", "cellId": 13828122, "signalStrength": 23}]
    assert submit([good | {"timestamp": -1}]) == []
    submit([good])
    (survey,) = submit(odd)
    assert (survey["scans"], survey["readings"]) == (4, 5)
    assert "signal 23 is out of range" in survey["warnings"][0]


@pytest.mark.parametrize("body", [b"", b"{}", b'{"items": [', b'{"items": 3}', b"time,lat,lon,pci\n1,51.5,7.4,7\n"])
def test_anything_else_is_a_parse_error(client, site, body):
    reply = client.post("/v2/geosubmit", params={"site": site}, content=body)
    assert (reply.status_code, reply.json()["error"]["errors"][0]["reason"]) == (400, "parseError")
