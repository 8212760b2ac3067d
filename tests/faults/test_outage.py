"""PostgreSQL goes away under load, and comes back."""

from contextlib import contextmanager

import psutil
import pytest

from models.simulator import csv_bytes, locate_body
from tests.faults.cluster import Cluster, Traffic
from tests.postgres import Postgres
from tests.processes import wait_until
from tests.training.watching import Watched, logged, upload


@pytest.fixture(scope="module")
def own_postgres(postgres_installed):
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def fragile(own_postgres, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("outage"), own_postgres.new_database()) as cluster:
        yield cluster


@contextmanager
def crashed(server):
    server.stop("immediate")
    try:
        yield
    finally:
        server.start()


@contextmanager
def frozen(server):
    """As when its host or the network hangs: connections stay open, and nothing answers."""
    postmaster = psutil.Process(int((server.data / "postmaster.pid").read_text().split()[0]))
    postmaster.suspend()
    processes = postmaster.children()
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in (*processes, postmaster):
            process.resume()


@pytest.mark.parametrize("outage", [crashed, frozen])
def test_locate_goes_on_through_an_outage_and_all_else_recovers(own_postgres, fragile, site, survey, model, outage):
    client, query = fragile.client, locate_body(survey, 50, site=site)
    model_id = fragile.add_model(site, model)
    known, revoked = (client.post("/keys", json={"rate_limit": 10**6}).json() for _ in range(2))
    client.delete(f"/keys/{revoked['id']}").raise_for_status()

    with Traffic(fragile.api, query, known["key"]) as traffic:
        with outage(own_postgres):
            assert client.get("/surveys", timeout=15).status_code == 503  # Before the API has noticed.
            wait_until(lambda: client.get("/readyz").status_code == 503)
            for reply in (
                client.post("/train", json={"site": site}, timeout=10),
                client.post("/surveys", content=csv_bytes(survey), timeout=10),
                client.get("/keys", timeout=10),
                client.post("/locate", json=query | {"site": "not-loaded"}, timeout=10),
            ):
                assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
            for key, status in ((None, 401), ("made-up", 503), (revoked["key"], 503)):
                assert fragile.api.client_with(key).post("/locate", json=query).status_code == status
            assert fragile.api.client_with(known["key"]).get("/keys").status_code == 403
            assert client.get("/healthz").status_code == 200
            traffic.more()
        wait_until(lambda: client.get("/readyz").status_code == 200)
        traffic.more()

    assert set(traffic.answers) == {model_id}
    assert upload(client, site, survey)["scans"] == len(survey)
    assert fragile.api.client_with(revoked["key"]).post("/locate", json=query).status_code == 401


def test_a_job_carries_on_through_restarts(own_postgres, fragile, site, survey):
    workers = fragile.have_workers(2)
    upload(fragile.client, site, survey)
    job = Watched(fragile.client, site)

    def waits():
        return sum(len(logged(worker, "waiting for the database")) for worker in workers)

    def restart_once_the_job_waits():
        before = waits()
        with crashed(own_postgres):
            wait_until(lambda: waits() > before, timeout_s=120)
        wait_until(lambda: fragile.client.get("/readyz").status_code == 200)

    wait_until(lambda: any(psutil.Process(worker.pid).children() for worker in workers))
    restart_once_the_job_waits()  # Before the new child has read anything.
    stage = job.learning()["stage"]
    restart_once_the_job_waits()  # With a stage's result to store.
    assert job.when(lambda now: now["stage"] != stage)["attempt"] == 1
    started = fragile.stages_started(job)
    assert started.count("scans") == started.count(stage) == 1
