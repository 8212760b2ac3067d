"""Backup and restore, and moving a site to another database, by the commands in docs/operations.md."""

import sqlite3
import subprocess
from contextlib import closing

from models.simulator import csv_bytes, locate_body, simulate
from tests.faults.cluster import Cluster
from tests.training.watching import ENDLESS, Watched, upload


def furnish(cluster, site, survey, model):
    """Two surveys that overlap, the gap that a third has left, and two models."""
    deleted = upload(cluster.client, site, simulate(scale=0.05, tracks=1, scans=20, track_seed=3))
    for scans in (range(400), range(250, len(survey))):
        upload(cluster.client, site, survey.select(list(scans)))
    cluster.client.delete(f"/surveys/{deleted['id']}").raise_for_status()
    cluster.add_model(site, model)
    cluster.add_model(site, model, active=False)


def all_about(client, site, survey):
    def get(path, **query):
        return client.get(path, params=query).raise_for_status()

    surveys, models = (get(path, site=site).json()["items"] for path in ("/surveys", "/models"))
    assert len(surveys) == len(models) == 2
    return {
        "site": get(f"/sites/{site}").json(),
        "surveys": [(each, get(f"/surveys/{each['id']}/export").text) for each in surveys],
        "models": [get(f"/models/{each['id']}").json() for each in models],
        "answer": client.post("/locate", json=locate_body(survey, 50, site=site)).raise_for_status().json(),
    }


def test_a_site_moves_from_sqlite_to_postgresql(on_sqlite, on_postgres, site, survey, model):
    old, new = on_sqlite, on_postgres
    furnish(old, site, survey, model)
    for name in ("first", "second"):  # So that the site's scans get other ids.
        upload(new.client, f"{site}-{name}", survey)
    before, rows = all_about(old.client, site, survey), new.rows()

    done = new.run("copy-site", site, "--from", old.settings.data_dir)
    assert done.returncode == 0, done.stderr
    assert all_about(new.client, site, survey) == all_about(old.client, site, survey) == before
    assert new.rows() == (rows[0] + len(survey), rows[1] + len(survey.readings))
    again = new.client.post("/surveys", params={"site": site}, content=csv_bytes(survey.select(list(range(400)))))
    assert again.status_code == 200
    assert upload(new.client, site, simulate(scale=0.05, tracks=1, scans=20, track_seed=4))["new_scans"] == 20

    twice = new.run("copy-site", site, "--from", old.settings.data_dir)
    assert twice.returncode == 1
    assert "already a site" in twice.stderr


def test_a_site_with_a_damaged_model_is_not_copied_at_all(on_sqlite, on_postgres, site, survey, model):
    upload(on_sqlite.client, site, survey)
    on_sqlite.add_model(site, (model[0][:-1], model[1]), active=False)
    done = on_postgres.run("copy-site", site, "--from", on_sqlite.settings.data_dir)
    assert done.returncode == 1
    assert "checksum" in done.stderr
    assert on_postgres.rows() == (0, 0)
    assert on_postgres.client.get(f"/sites/{site}").status_code == 404


def test_a_backup_taken_in_use_restores_everything(request, cluster, tmp_path, site, survey, model):
    furnish(cluster, site, survey, model)
    key = cluster.client.post("/keys", json={"scope": "survey"}).json()["key"]
    cluster.have_workers(1)
    job = Watched(cluster.client, site, ENDLESS)
    job.ended("running")

    if cluster.database.is_sqlite:
        url = None
        (tmp_path / "data").mkdir()
        with closing(sqlite3.connect(cluster.settings.data_dir / "cellfix.db")) as database:
            database.execute(f"VACUUM INTO '{tmp_path}/data/cellfix.db'")
    else:
        postgres, dump = request.getfixturevalue("postgres"), tmp_path / "cellfix.dump"
        url = postgres.new_database()
        subprocess.run([postgres.bin / "pg_dump", "--format=custom", "--file", dump, cluster.database_url], check=True)
        restore = [postgres.bin / "pg_restore", "--single-transaction", "--no-owner", "--dbname", url, dump]
        subprocess.run(restore, check=True)
    job.cancel()
    cluster.have_workers(0)

    with Cluster(tmp_path, url) as restored:
        assert all_about(restored.api.client_with(key), site, survey) == all_about(cluster.client, site, survey)
        restored.have_workers(1)
        job.client = restored.client
        job.when(lambda now: now["attempt"] == 2)
