import pytest

CELL = {"pci": 1, "rsrp": -90}


@pytest.mark.parametrize(("path", "limit_mb"), [("/locate", 4), ("/train", 0.25), ("/locate/batch", 32)])
def test_a_body_over_the_limit_is_refused_with_or_without_a_length(client, path, limit_mb):
    full = b" " * int(limit_mb * 10**6)
    for content in (full + b" ", iter([full, b" "])):
        reply = client.post(path, content=content)
        assert (reply.status_code, f"{limit_mb} MB" in reply.json()["detail"]) == (413, True)
    assert client.post(path, content=full).status_code == 422


def test_a_request_of_too_many_values_is_refused_unparsed(client):
    crowded = {"scans": [{}] * 100_001}
    assert "200,000 values" in client.post("/locate", json=crowded).json()["detail"]
    assert client.post("/locate/batch", json={"requests": [crowded]}).json()["results"][0]["status"] == 413


def test_an_upload_over_the_limit_is_refused(local):
    client = local.migrate().start("api", max_upload_mb=1).client
    content = b"lat,lon,pci\n" + b"51.49,7.41,1\n" * 100_000

    for how in ({"content": content}, {"content": iter([content])}, {"files": {"file": content}}):
        assert client.post("/surveys", **how).status_code == 413
    assert client.get("/sites").json()["items"] == []


@pytest.mark.parametrize("path", ["/locate", "/locate/batch", "/train", "/keys"])
@pytest.mark.parametrize(
    "content",
    [b"[" * 100_000, b'{"requests": [' + b"[" * 100_000, b'{"site": "\\ud800"}', b'{"site": "\\u0000"}', b"\xff"],
    ids=["deep", "deep inside", "surrogate", "nul", "binary"],
)
def test_json_that_no_client_means_is_refused(client, path, content):
    assert client.post(path, content=content).status_code == 422


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/locate", {"scans": [{"cells": [CELL] * 129}]}, "at most 128"),
        ("/locate/batch", {"requests": [{"scans": [{"cells": [CELL]}]}] * 1001}, "at most 1000"),
        ("/keys", {"sites": ["a/b"]}, "no slash"),
    ],
    ids=["cells", "batch", "name"],
)
def test_a_refusal_states_the_limit(client, path, body, cause):
    reply = client.post(path, json=body)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_unknown_routes_and_broken_forms_are_problems_too(client):
    broken = client.post(
        "/surveys", content=b"--x\r\nnonsense", headers={"Content-Type": "multipart/form-data; boundary=x"}
    )
    replies = client.get("/nowhere"), client.put("/surveys"), client.post("/surveys", files={"other": b"1"}), broken

    assert [reply.status_code for reply in replies] == [404, 405, 422, 422]
    assert {reply.headers["content-type"] for reply in replies} == {"application/problem+json"}
    assert replies[1].headers["allow"] == "GET, HEAD, POST"
