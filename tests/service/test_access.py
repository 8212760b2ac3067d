import json
import re
import time

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from app.api import create_app
from app.examples import SURVEY
from app.keys.caller import GRANTS
from app.tables import Key
from tests.processes import wait_until

OPEN = re.compile(r"/|/healthz|/readyz|/openapi\.json|/docs(/.*)?|/static(/.*)?")
# These answer a bad key in their own protocols' way.
OTHER_PROTOCOL = re.compile(r".*/geo(locate|submit)")


def least_scope(method, path):
    if path == "/metrics":
        return "metrics"
    if path in ("/locate", "/locate/batch", "/locate/image") or path.endswith("/geolocate"):
        return "locate"
    reads = method == "GET" and not path.startswith("/keys")
    takes_a_file = path.endswith(("/surveys", "/evaluate", "/geosubmit", "/locate/track"))
    return "survey" if reads or takes_a_file else "admin"


@pytest.fixture(scope="module")
def routes():
    """From the application itself, so that a route left out of the OpenAPI document is walked too."""
    every = iter_route_contexts(create_app().routes)
    found = [(method, route.path) for route in every if not OPEN.fullmatch(route.path) for method in route.methods]
    assert {("POST", "/locate"), ("DELETE", "/keys/{id}"), ("POST", "/train")} <= set(found)
    return found


def test_every_route_refuses_no_key_a_wrong_key_and_too_small_a_scope(server, key_client, routes):
    strangers = server.client_with(None), server.client_with("cfx_wrong"), server.client_with(server.key[:-1])
    holders = {scope: key_client(scope) for scope in GRANTS}

    for method, path in routes:
        url = re.sub(r"\{\w+\}", "absent", path)
        for stranger in strangers:
            status = stranger.request(method, url, content=b"{").status_code
            assert status == (400 if OTHER_PROTOCOL.fullmatch(path) else 401), (method, path)
        for scope, holder in holders.items() if path != "/sign-in" else ():
            status = holder.request(method, url, content=b"{").status_code
            assert (status != 403) == (least_scope(method, path) in GRANTS[scope]), (method, path, scope)
            assert status != 401
            assert status < 500


def test_a_key_for_one_site_learns_nothing_of_another(client, key_client, routes, trained, site, window):
    """Each route answers about the other site just as it does about one that does not exist."""
    client.post("/surveys", params={"site": site}, content=SURVEY).raise_for_status()
    limited = key_client("admin", sites=[site])
    theirs = {
        "sites": "trained",
        "surveys": client.get("/surveys", params={"site": "trained"}).json()["items"][0]["id"],
        "models": trained["model_id"],
        "train": trained["id"],
        "keys": client.post("/keys", json={"sites": ["trained", site]}).json()["id"],
    }
    absent = dict.fromkeys(theirs, "absent")

    def ask(method, path, names):
        url = re.sub(r"\{\w+\}", names.get(path.split("/")[1], ""), path, count=1)
        url = re.sub(r"\{\w+\}", "1", url)
        site_only, model_only = {"site": names["sites"]}, {"model_id": names["models"]}
        replies = [limited.request(method, url, params=query, content=SURVEY) for query in (site_only, model_only)]
        for body in (site_only, window | site_only, window | model_only, {"requests": [window | model_only]}):
            replies.append(limited.request(method, url, params=site_only, json=body))
        return [(reply.status_code, reply.text.replace(names["sites"], "SITE")) for reply in replies]

    for method, path in routes:
        assert ask(method, path, theirs) == ask(method, path, absent), (method, path)
    for listing in theirs:
        assert "trained" not in limited.get(f"/{listing}").raise_for_status().text
    for path in ("/locate", "/locate/image"):
        unnamed = limited.post(path, json=window)
        assert (unnamed.status_code, "trained" in unnamed.text) == (404, False)
    assert limited.get("/metrics").status_code == 403
    assert client.get(f"/models/{trained['model_id']}").json()["active"]


def test_a_key_for_one_site_need_not_name_it(key_client, site):
    assert key_client("survey", sites=[site]).post("/surveys", content=SURVEY).json()["site"] == site


def test_a_key_makes_none_greater_than_itself(key_client, site):
    limited = key_client("admin", sites=[site], rate_limit=100)

    for greater in ({"rate_limit": 100}, {"sites": [site, "other"], "rate_limit": 100}, {"sites": [site]}):
        assert limited.post("/keys", json=greater).status_code == 403
    assert limited.post("/keys", json={"sites": [site], "rate_limit": 100}).status_code == 201


def test_a_key_is_shown_once_and_refused_once_revoked(server, client, shared):
    made = client.post("/keys", json={"name": "surveyors", "scope": "survey"}).json()
    holder = server.client_with(secret := made.pop("key"))

    assert holder.get("/sites").status_code == 200
    assert client.get("/keys").json()["items"][0] == made
    with shared.database.read() as session:
        assert secret not in str(session.execute(sa.select(Key.__table__)).all())

    assert client.delete(f"/keys/{made['id']}").status_code == 204
    assert holder.get("/sites").status_code == 401
    assert made["id"] not in client.get("/keys").text
    assert made["id"] in client.get("/keys", params={"revoked": True}).text


def test_a_rate_limit_says_when_to_come_back(key_client):
    slow = key_client("survey", rate_limit=3)
    replies = [slow.get("/sites") for _ in range(4)]

    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 20


def test_each_request_of_a_batch_counts_and_the_wait_given_is_enough(key_client):
    device = key_client("locate", rate_limit=60)
    assert device.post("/locate/batch", json={"requests": [{}] * 61}).status_code == 200

    refused = device.post("/locate", json={})
    assert refused.status_code == 429
    time.sleep(int(refused.headers["retry-after"]))
    assert device.post("/locate", json={}).status_code == 422


def test_keys_and_their_limits_hold_across_processes(shared, server, client):
    other = shared.start("api")
    made = client.post("/keys", json={"scope": "survey", "rate_limit": 20}).json()
    here, there = server.client_with(made["key"]), other.client_with(made["key"])

    assert there.get("/sites").status_code == 200
    assert here.post("/locate/batch", content=json.dumps({"requests": [{}] * 100})).status_code == 200
    wait_until(lambda: there.get("/sites").status_code == 429, timeout_s=20, interval_s=0.5)
    assert int(there.get("/sites").headers["retry-after"]) > 60  # Its own requests alone would give 3 s.

    client.delete(f"/keys/{made['id']}")
    wait_until(lambda: there.get("/sites").status_code == 401, timeout_s=10)
    other.stop()
