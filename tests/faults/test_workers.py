"""Workers that die, freeze or are told to stop."""

import signal
import time
from contextlib import ExitStack

import psycopg
import sqlalchemy as sa

from app.tables import Artefact, Job, Site, Worker
from models.simulator import simulate
from tests.faults.cluster import WAITING_FOR_LOCKS, WORKER_TIMEOUT_S
from tests.processes import wait_until
from tests.training.watching import ENDLESS, Watched, has_ended, logged, trainer_of, upload


def holder_of(cluster, job):
    with cluster.database.read() as session:
        worker_id = session.get_one(Job, job.id).worker_id
    return next(worker for worker in cluster.workers if logged(worker, "worker ready")[0]["worker_id"] == worker_id)


def models_of(client, site):
    return [model["id"] for model in client.get("/models", params={"site": site}).json()["items"]]


def test_a_job_waits_for_a_worker_and_says_so(on_sqlite, site, survey):
    cluster = on_sqlite
    cluster.have_workers(0)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site)
    assert job.now()["state"] == "queued"
    assert "No worker is alive" in job.now()["notice"]
    assert job.cancel().json()["state"] == job.cancel().json()["state"] == "cancelled"
    assert job.now()["notice"] is None


def test_a_worker_killed_in_every_stage_loses_only_that_stage(on_postgres, site, survey):
    from models.pipeline import STAGES

    cluster, stages = on_postgres, ["scans", *STAGES, "publish"]
    cluster.have_workers(0)
    first = upload(cluster.client, site, survey)
    job = Watched(cluster.client, site)
    with ExitStack() as stack:
        # An uncommitted row in a stage's way keeps it from finishing, however quick it is.
        gates = {stage: stack.enter_context(psycopg.connect(cluster.database_url)) for stage in stages}
        for stage in stages[:-1]:
            gates[stage].execute("INSERT INTO artefacts VALUES (%s, %s, '')", (job.id, stage))
        for stage in stages:
            cluster.have_workers(2)
            job.when(lambda now, stage=stage: now["stage"] == stage)
            holder_of(cluster, job).stop(signal.SIGKILL)
            if stage == stages[1]:  # The job has its own copy of the scans.
                cluster.client.delete(f"/surveys/{first['id']}").raise_for_status()
                upload(cluster.client, site, simulate(seed=5, scale=0.05, tracks=3, scans=50))
            if stage == stages[-2]:
                gates["publish"].execute("LOCK TABLE models IN SHARE MODE")
            gates[stage].rollback()

    done = job.ended("succeeded")
    assert cluster.stages_started(job) == [stage for stage in stages for _ in range(2)]
    assert models_of(cluster.client, site) == [done["model_id"]]
    assert cluster.client.get(f"/models/{done['model_id']}").json()["report"]["data"]["scans"] == len(survey)
    steps = [(point["stage"], point["localizer"], point["step"]) for point in done["history"]]
    assert len(steps) == len(set(steps))


def test_a_frozen_worker_that_wakes_after_a_takeover_publishes_nothing(on_postgres, site, survey):
    cluster = on_postgres
    cluster.have_workers(2)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site)
    with cluster.database.write() as gate:
        gate.execute(sa.select(Site).filter_by(name=site).with_for_update(key_share=True))
        # Its model is trained, and it has begun the transaction that publishes it.
        job.when(lambda now: now["stage"] == "publish")
        wait_until(lambda: gate.scalar(WAITING_FOR_LOCKS))
        frozen = holder_of(cluster, job)
        frozen.popen.send_signal(signal.SIGSTOP)
    try:
        done = job.ended("succeeded")
    finally:
        frozen.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: logged(frozen, "job was cancelled, deleted or taken over", job))

    assert done["attempt"] == 2
    assert job.now() == done
    assert models_of(cluster.client, site) == [done["model_id"]]


def test_a_worker_frozen_in_a_stage_finds_its_job_gone(cluster, site, survey):
    cluster.have_workers(2)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site, ENDLESS)
    job.when(lambda now: now["stage"] not in (None, "scans"))
    frozen = holder_of(cluster, job)
    # On SQLite this keeps it from freezing in a write, which would stop every other.
    with cluster.database.write() as session:
        if not cluster.database.is_sqlite:  # The worst case: it is granted the job's lock as this block ends.
            session.execute(sa.select(Job).filter_by(id=job.id).with_for_update())
            wait_until(lambda: session.scalar(WAITING_FOR_LOCKS))
        frozen.popen.send_signal(signal.SIGSTOP)
    try:
        job.when(lambda now: now["attempt"] == 2)
    finally:
        frozen.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: logged(frozen, "job was cancelled, deleted or taken over", job))
    assert (job.now()["state"], job.now()["attempt"]) == ("running", 2)


def test_a_long_write_lock_is_not_taken_for_a_death(on_sqlite, site, survey):
    cluster = on_sqlite
    cluster.have_workers(2)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site, ENDLESS)
    job.ended("running")
    silences = sum(len(logged(worker, "a worker has gone silent")) for worker in cluster.workers)
    with cluster.database.write():
        time.sleep(2 * WORKER_TIMEOUT_S)
    time.sleep(WORKER_TIMEOUT_S / 2)
    assert sum(len(logged(worker, "a worker has gone silent")) for worker in cluster.workers) == silences
    assert job.cancel().json()["attempt"] == 1


def test_cancelling_ends_the_computation(on_postgres, site, survey):
    (worker,) = on_postgres.have_workers(1)
    upload(on_postgres.client, site, survey)
    job = Watched(on_postgres.client, site, ENDLESS)
    assert 0 < job.learning()["progress"] < 1
    trainer = trainer_of(worker)
    cancelled = job.cancel().json()
    wait_until(lambda: has_ended(trainer), timeout_s=10)

    assert cancelled["state"] == "cancelled"
    assert job.now() == cancelled
    assert models_of(on_postgres.client, site) == []
    with on_postgres.database.read() as session:
        assert session.scalars(sa.select(Artefact.stage).filter_by(job_id=job.id)).all() == []


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(on_sqlite, site, survey):
    """The first death is the whole worker's, so this is also a takeover after a restart."""
    cluster = on_sqlite
    cluster.have_workers(0)
    (worker,) = cluster.have_workers(1)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site)
    trainer = trainer_of(worker)
    worker.stop(signal.SIGKILL)
    wait_until(lambda: has_ended(trainer))
    job.when(lambda now: now["notice"])

    (worker,) = cluster.have_workers(1)
    for _ in range(2):
        trainer = trainer_of(worker)
        trainer.kill()
        wait_until(lambda trainer=trainer: not trainer.is_running(), interval_s=0.01)
    assert "died 3 times in stage `scans`" in job.ended("failed")["error"]
    assert worker.popen.poll() is None


def test_a_stopped_worker_hands_its_job_back_without_a_timeout(on_postgres, site, survey):
    cluster = on_postgres
    cluster.have_workers(0)
    upload(cluster.client, site, survey)
    job = Watched(cluster.client, site, ENDLESS)
    for attempt in (1, 2):
        worker = cluster.start("worker", worker_timeout_s=3600, job_tries=1)
        trainer = trainer_of(worker)
        assert worker.stop() == 0
        wait_until(lambda trainer=trainer: has_ended(trainer))
        assert (job.now()["state"], job.now()["attempt"]) == ("running", attempt)
    with cluster.database.read() as session:
        assert logged(worker, "worker ready")[0]["worker_id"] not in session.scalars(sa.select(Worker.id)).all()
    job.cancel()
