"""Uploads that are cut short, or take long."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import psutil
import pytest
import sqlalchemy as sa

from models.simulator import locate_body, simulate
from tests.faults.cluster import WAITING_FOR_LOCKS, Traffic
from tests.processes import wait_until
from tests.training.watching import has_ended, upload


@pytest.fixture(scope="module")
def large():
    return simulate(scale=3)


@contextmanager
def half_stored(cluster, api, site, tracks):
    """Holds an upload still at a moment when it has written scans and not committed. Yields its processes and reply."""
    with ThreadPoolExecutor(1) as pool:
        with ExitStack() as stack:
            if cluster.database.is_sqlite:
                file = cluster.settings.data_dir / "cellfix.db"
                connection = stack.enter_context(closing(sqlite3.connect(file)))
                wait_until(lambda: not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
                reply = pool.submit(upload, api.client, site, tracks)
                wait_until(lambda: file.with_suffix(".db-wal").stat().st_size > 500_000, interval_s=0.001)
            else:
                session = stack.enter_context(cluster.database.write())
                session.execute(sa.text("LOCK TABLE surveys IN SHARE MODE"))
                reply = pool.submit(upload, api.client, site, tracks)
                wait_until(lambda: session.scalar(WAITING_FOR_LOCKS))
            children = psutil.Process(api.pid).children()
            for child in children:
                child.suspend()
        try:
            yield children, reply
        finally:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.resume()


def test_an_api_killed_during_an_upload_leaves_all_of_the_survey_or_none(cluster, site, large):
    api, second_api = (cluster.start("api", wait=False) for _ in range(2))
    with half_stored(cluster, api.wait_ready(), site, large) as ((child,), reply):  # The whole host goes.
        api.stop(signal.SIGKILL)
        child.kill()
        wait_until(lambda: has_ended(child))
    assert isinstance(reply.exception(), httpx.TransportError)
    assert cluster.rows() == (0, 0)
    assert cluster.client.get(f"/sites/{site}").status_code == 404

    api = second_api.wait_ready()
    with half_stored(cluster, api, site, large) as ((child,), reply):  # Only the API goes.
        api.stop(signal.SIGKILL)
    wait_until(lambda: has_ended(child))
    whole = len(large), len(large.readings)
    assert cluster.rows() in {(0, 0), whole}
    upload(cluster.client, site, large)
    assert cluster.rows() == whole
    (stored,) = cluster.client.get("/surveys", params={"site": site}).json()["items"]
    assert stored["scans"] == len(large)


def test_locate_answers_while_an_upload_holds_up_every_other_write(cluster, site, large, survey, model):
    cluster.have_workers(0)
    model_id = cluster.add_model(site, model)
    key = cluster.client.post("/keys", json={"rate_limit": 10**6}).json()["key"]
    with ThreadPoolExecutor(60) as pool:
        with half_stored(cluster, cluster.api, site, large) as (_, reply):
            # More than the API has threads.
            held = [pool.submit(cluster.client.post, "/train", json={"site": site}) for _ in range(60)]
            with Traffic(cluster.api, locate_body(survey, 50, site=site), key) as traffic:
                traffic.more(100)
            assert cluster.client.get("/readyz").status_code == 200
            assert not any(call.done() for call in (reply, *held))
        assert {call.result().status_code for call in held} == {202}
    assert set(traffic.answers) == {model_id}
    assert reply.result()["scans"] == len(large)
