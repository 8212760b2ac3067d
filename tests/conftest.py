"""A test that takes `backend`, or any fixture built on it, runs once on SQLite and once on PostgreSQL."""

import os
import secrets

import pytest

from models.simulator import csv_bytes, simulate
from tests.postgres import Postgres, find_bin
from tests.processes import Deployment, wait_until


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `make test`, one process has the shared servers and the other the faults, so that neither starts both.

    The science goes, a file at a time, to whichever is free.
    """
    for item in items:
        folder = item.path.parent.name
        if "server" in item.fixturenames or folder not in ("faults", "paper", "science"):
            group = "served"
        elif folder == "faults":
            group = "faults"
        else:
            group = item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def postgres_installed():
    if find_bin() is None:
        reason = "PostgreSQL is not installed (on Debian: apt-get install postgresql)"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres(postgres_installed):
    """The shared server. A test that stops one makes its own: `with Postgres() as postgres`."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def new_database_url(request, backend):
    """A function that makes an empty database. SQLite's URL is None, the default."""
    return request.getfixturevalue("postgres").new_database if backend == "postgresql" else lambda: None


@pytest.fixture
def deployment(tmp_path, new_database_url):
    """The test's own empty database, not yet migrated, with no process running."""
    with Deployment(tmp_path, new_database_url()) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def shared(tmp_path_factory, new_database_url):
    """The deployment behind `server`."""
    with Deployment(tmp_path_factory.mktemp("shared"), new_database_url()) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def server(shared):
    """One `cellfix serve` for every test that can share it. Each keeps to a site of its own."""
    return shared.start("serve")


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture
def site():
    return f"site-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def survey():
    """A small simulated survey, as Tracks."""
    return simulate(scale=0.05, tracks=6, scans=100)


@pytest.fixture(scope="session")
def trained(client, survey):
    """The finished job that trained the site `trained` on `survey`, over HTTP. Change nothing in that site."""
    client.post("/surveys", params={"site": "trained"}, content=csv_bytes(survey)).raise_for_status()
    order = {"site": "trained", "options": {"effort": "quick", "epochs": 1}}
    path = f"/train/{client.post('/train', json=order).raise_for_status().json()['id']}"
    wait_until(lambda: client.get(path).json()["state"] not in ("queued", "running"), timeout_s=600, interval_s=0.3)
    job = client.get(path).json()
    assert job["state"] == "succeeded", job
    return job
