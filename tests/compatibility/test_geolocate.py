import gzip
import json

import numpy as np
import pytest

from app.compatibility.geolocate import window_of
from app.problems import NotLocatedError
from models.grid import distance_m
from models.scans import ECI, PCI, RSRP, SERVING
from tests.formats.test_values import cells_of

PATHS = ("/v1/geolocate", "/geolocation/v1/geolocate")
SCAN = 150


def failure(status, domain, reason, message):
    return {
        "error": {
            "errors": [{"domain": domain, "reason": reason, "message": message}],
            "code": status,
            "message": message,
        }
    }


NOT_FOUND = failure(404, "geolocation", "notFound", "Not found")


@pytest.fixture
def towers(survey):
    return [
        {"psc": int(cell[PCI]), "signalStrength": cell[RSRP]} | ({"cellId": int(cell[ECI])} if cell[SERVING] else {})
        for cell in survey.window(SCAN, SCAN).readings
    ]


@pytest.fixture
def ask(server):
    """As these clients do: with the key in the query, and none in a header."""

    def ask(path=PATHS[0], key=server.key, site="trained", **body):
        return anonymous.post(path, params={"key": key, "site": site}, **body)

    with server.client_with(None) as anonymous:
        yield ask


@pytest.mark.parametrize("path", PATHS)
def test_the_answer_is_locates_own_at_95_percent(ask, client, trained, towers, path):
    cells = [
        {"pci": t["psc"], "eci": t.get("cellId"), "serving": "cellId" in t, "rsrp": t["signalStrength"]} for t in towers
    ]
    own = client.post("/locate", json={"site": "trained", "confidence": 0.95, "scans": [{"cells": cells}]}).json()
    body = {"radioType": "lte", "considerIp": False, "cellTowers": towers, "wifiAccessPoints": [{"macAddress": "00"}]}
    location = {"lat": own["position"]["lat"], "lng": own["position"]["lon"]}
    assert ask(path, json=body).json() == {"location": location, "accuracy": own["radius_m"]}
    assert ask(path, content=gzip.compress(json.dumps(body).encode())).json()["location"] == location


def test_a_serving_eci_alone_is_enough_and_chooses_the_site(client, trained, towers, survey):
    eci = next(tower["cellId"] for tower in towers if "cellId" in tower)
    reply = client.post(PATHS[0], json={"radioType": "gsm", "cellTowers": [{"cellId": eci}]}).raise_for_status().json()
    served = survey.scan_of_reading[survey.readings[:, ECI] == eci]
    errors = distance_m(*np.broadcast_arrays(survey.lat[served], survey.lon[served], *reply["location"].values()))
    assert np.median(errors) < reply["accuracy"]


@pytest.mark.parametrize("body", [b"", b"{}", b'{"cellTowers": [{"radioType": "lte", "cellId": 99999999}]}'])
def test_an_unknown_place_is_not_found(ask, trained, body):
    reply = ask(content=body)
    assert (reply.status_code, reply.json()) == (404, NOT_FOUND)


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"cellTowers": [{"cellId": "x"}]}', b"\x1f\x8b\x08junk" * 9])
def test_a_bad_body_is_a_parse_error_with_its_cause(ask, body):
    reply = ask(content=body)
    assert (reply.status_code, reply.json()["error"]) == (
        400,
        failure(400, "global", "parseError", "Parse Error")["error"],
    )
    assert reply.json()["details"]["decode"]


def test_a_gzip_is_unpacked_only_so_far(ask):
    assert ask(content=gzip.compress(b" " * 5_000_000)).json()["error"]["code"] == 413


@pytest.mark.parametrize("path", [*PATHS, "/v2/geosubmit"])
@pytest.mark.parametrize("key", ["", "not-a-key-of-this-service"])
def test_a_missing_or_wrong_key_is_invalid(ask, path, key):
    reply = ask(path, key, content=b"{")
    assert (reply.status_code, reply.json()) == (
        400,
        failure(400, "usageLimits", "keyInvalid", "Missing or invalid API key."),
    )


def test_a_keys_scope_sites_and_rate_hold_and_it_never_reaches_the_log(ask, client, server, site):
    made = client.post("/keys", json={"name": "tracker", "scope": "locate", "sites": [site], "rate_limit": 2})
    key, body = made.raise_for_status().json()["key"], {"cellTowers": [{"psc": 7}]}
    replies = [ask("/v2/geosubmit", key, site, json={"items": []}), ask(key=key, json=body)]
    replies += [ask(key=key, site=site, json=body) for _ in range(4)]
    reasons = [reply.json()["error"]["errors"][0]["reason"] for reply in replies]
    assert reasons[:3] + reasons[-1:] == ["forbidden", "forbidden", "notFound", "userRateLimitExceeded"]
    assert (replies[-1].status_code, "retry-after" in replies[-1].headers) == (403, True)
    assert "/v1/geolocate" in server.log()
    assert key not in server.log()


def read(**body):
    return cells_of(window_of(json.dumps(body).encode()).readings)


def test_neostumblers_signal_strength_is_an_rssi():
    towers = [{"primaryScramblingCode": 7, "asu": 45, "signalStrength": -65}, {"psc": 8, "signalStrength": -101}]
    assert read(cellTowers=towers) == [{"pci": 7, "rsrp": -95, "rssi": -65}, {"pci": 8, "rsrp": -101}]


def test_the_first_lte_cell_with_an_id_is_the_serving_one():
    towers = [{"radioType": "wcdma", "cellId": 70001}, {"cellId": 0, "psc": 7}, {"cellId": 70002}, {"cellId": 70003}]
    assert read(cellTowers=towers) == [
        {"pci": 7, "serving": 0},
        {"eci": 70002, "serving": 1},
        {"eci": 70003, "serving": 0},
    ]


@pytest.mark.parametrize(("radio", "cell"), [("gsm", 2201), ("wcdma", 13828122), ("nr", 13828122)])
def test_another_radio_named_at_the_top_is_not_read_as_lte(radio, cell):
    with pytest.raises(NotLocatedError):
        read(radioType=radio, cellTowers=[{"cellId": cell}])
