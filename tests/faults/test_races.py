"""Calls that meet each other, or a running job."""

from functools import partial

import sqlalchemy as sa

from app.tables import Artefact, Job, StoredModel
from models.simulator import csv_bytes
from tests.faults.cluster import at_once
from tests.processes import wait_until
from tests.training.watching import ENDLESS, Watched, has_ended, logged, trainer_of, upload


def test_two_workers_take_different_sites_and_a_site_trains_one_job_at_a_time(on_postgres, site, survey):
    cluster = on_postgres
    workers = cluster.have_workers(2)
    for name in (site, f"{site}-other"):
        upload(cluster.client, name, survey)
    jobs = at_once(*[partial(Watched, cluster.client, site, ENDLESS)] * 3)
    (first,) = wait_until(lambda: [job for job in jobs if job.now()["state"] == "running"])
    other = Watched(cluster.client, f"{site}-other", ENDLESS)
    other.ended("running")
    waiting = [job for job in jobs if job is not first]
    assert [(job.now()["state"], job.now()["notice"]) for job in waiting] == [("queued", None)] * 2
    taken = [{line["job_id"] for line in logged(worker, "job taken")} & {first.id, other.id} for worker in workers]
    assert sorted(map(len, taken)) == [1, 1]

    for job in (waiting[0], first, other):
        job.cancel()
    waiting[1].ended("running")
    assert waiting[0].now()["started_at"] is None
    waiting[1].cancel()


def test_deleting_a_site_stops_its_job_and_leaves_nothing(on_postgres, site, survey):
    cluster = on_postgres
    (worker,) = cluster.have_workers(1)
    upload(cluster.client, site, survey)
    job, queued = (Watched(cluster.client, site, ENDLESS) for _ in range(2))
    job.when(lambda now: now["stage"] not in (None, "scans"))
    trainer = trainer_of(worker)
    cluster.client.delete(f"/sites/{site}").raise_for_status()
    upload(cluster.client, site, survey)  # A new site of the same name inherits nothing.

    wait_until(lambda: has_ended(trainer), timeout_s=10)
    assert [cluster.client.get(gone.path).status_code for gone in (job, queued)] == [404, 404]
    with cluster.database.read() as session:
        assert session.scalar(sa.select(Artefact.stage).filter_by(job_id=job.id)) is None
        assert [session.scalar(sa.select(table.id).filter_by(site=site)) for table in (Job, StoredModel)] == [None] * 2


def test_identical_uploads_at_once_make_one_survey(cluster, site, survey):
    send = partial(cluster.client.post, "/surveys", params={"site": site}, content=csv_bytes(survey))
    replies = at_once(*[send] * 4)
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert cluster.rows() == (len(survey), len(survey.readings))
