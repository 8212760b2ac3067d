"""Starting, watching and stopping the service."""

import json
import re
import signal
import socket
import stat
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from app.examples import SURVEY, WINDOW
from app.settings import Settings
from tests.postgres import free_port
from tests.processes import wait_until


def test_the_first_start_makes_a_private_key_that_later_starts_keep(local):
    del local.env["CELLFIX_ADMIN_KEY"]
    first = local.start("serve")
    key = local.settings.admin_key_file.read_text().strip()

    assert first.client.get("/sites").status_code == 401
    assert first.client_with(key).get("/sites").status_code == 200
    assert stat.S_IMODE(local.settings.admin_key_file.stat().st_mode) == 0o600
    assert stat.S_IMODE((local.settings.data_dir / "cellfix.db").stat().st_mode) == 0o600
    assert key not in first.log()
    assert first.stop(signal.SIGINT) == 0
    assert local.start("api").client_with(key).get("/sites").status_code == 200


def test_a_mistake_at_the_start_is_explained(local):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in local.run("api", "--port", taken.getsockname()[1]).stderr
    for name, value, cause in (
        ("CELLFIX_DATABASE_URL", f"postgresql://cellfix:hush@127.0.0.1:{free_port()}/none", "Cannot migrate"),
        ("CELLFIX_DATABASE_URL", "cellfix:hush@somewhere", "CELLFIX_DATABASE_URL"),
    ):
        local.env[name] = value
        done = local.run("migrate")
        assert (done.returncode, cause in done.stderr) == (1, True)
        assert not re.search("hush|Traceback", done.stderr)


def test_a_server_stopped_while_it_migrates_leaves_nothing_running(local):
    with local.migrate().database.write() as holding_the_lock:
        holding_the_lock.connection()
        server = local.start("serve", wait=False)
        wait_until(psutil.Process(server.pid).children)
        [migration] = psutil.Process(server.pid).children()
        server.stop()
        assert not migration.is_running()


def test_an_api_is_alive_but_not_ready_until_the_database_is_migrated(deployment):
    api = deployment.start("api", wait=False).wait_ready("/healthz")
    assert (api.client.get("/readyz").status_code, api.client.get("/sites").status_code) == (503, 503)
    assert "cellfix migrate" in api.log()
    assert "cellfix_database_up 0.0" in api.client.get("/metrics").text

    deployment.migrate()

    api.wait_ready().client.post("/surveys", content=SURVEY).raise_for_status()
    api.client.post("/train").raise_for_status()
    expected = {"cellfix_database_up 1.0", "cellfix_workers 0.0", 'cellfix_jobs{state="queued"} 1.0'}
    assert expected <= set(api.client.get("/metrics").text.splitlines())


def test_an_upload_under_way_outlives_sigterm(local):
    api = local.migrate().start("api")

    def refuses_connections():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", httpx.URL(api.url).port)):
            return False
        return True

    def slowly():
        yield SURVEY[:100].encode()
        api.client_with(None).get("/healthz")  # Once this is answered, the upload's start has been read.
        api.popen.terminate()
        wait_until(refuses_connections)
        yield SURVEY[100:].encode()

    assert api.client.post("/surveys", content=slowly()).status_code == 201
    assert api.popen.wait(30) == 0


def test_metrics_add_up_over_processes(local):
    api = local.migrate().start("api", "--workers", "2")

    def both_have_answered():
        with api.client_with(api.key) as fresh:
            fresh.get("/surveys/absent", headers={"X-Request-ID": "counted"})
        lines = [json.loads(line) for line in api.log().splitlines() if '"counted"' in line]
        return len({line["pid"] for line in lines}) == 2

    sent = []
    wait_until(lambda: sent.append(1) or both_have_answered(), interval_s=0.01)

    def counted():
        families = text_string_to_metric_families(api.client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        labels = {"method": "GET", "route": "/surveys/{id}", "status": "404"}
        return [
            sample.value for sample in samples if sample.name == "cellfix_requests_total" and sample.labels == labels
        ]

    wait_until(lambda: counted() == [len(sent)], timeout_s=5)
    assert api.stop() == 0


def test_the_log_follows_a_request_and_holds_no_key_reading_or_position(server, client, site, trained, window):
    secret = client.post("/keys", json={"scope": "survey"}).json()["key"]
    device = server.client_with(secret)
    device.post("/surveys", params={"site": site}, content=SURVEY)
    device.post("/surveys", params={"site": site}, content=SURVEY.replace("lon", "x"))
    device.post("/locate", json=WINDOW | {"top_k": "13828122"})
    device.post("/v1/geolocate", params={"key": secret}, json={"cellTowers": [{"cellId": 13828122}]})
    device.get(f"/nowhere/{secret}", params={"key": secret})
    reply = device.post("/locate", json=window, headers={"X-Request-ID": site})

    line = json.loads(wait_until(lambda: re.search(f'.*"request_id":"{site}".*', server.log()))[0])
    assert (reply.headers["x-request-id"], line["route"], line["status"]) == (site, "/locate", 200)
    log = re.sub(r'"time":"[^"]*"', "", server.log())
    for private in (secret, server.key, "13828122", "51.4901", str(reply.json()["position"]["lat"])[:7]):
        assert private not in log


def test_every_setting_is_in_the_example_file():
    example = (Path(__file__).parents[2] / ".env.example").read_text()
    assert {f"CELLFIX_{name.upper()}" for name in Settings.model_fields} <= set(re.findall(r"(CELLFIX_\w+)=", example))
