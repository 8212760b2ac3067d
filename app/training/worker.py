"""The worker process: it takes one job at a time from the queue, and hands it back when told to stop."""

import logging
import os
import signal
import threading
from contextlib import suppress
from contextvars import Context
from typing import NoReturn

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from sqlalchemy.exc import SQLAlchemyError

from app.database import Database
from app.monitoring.logs import log
from app.settings import Settings
from app.training import queue
from app.training.attempt import Attempt
from app.training.heartbeats import Heartbeats
from app.training.outages import patiently
from app.training.trainer import Trainer
from app.training.workflow import Training

POLL_QUEUE_S = 1
# Time for DBOS to note that a job has ended. Waiting for the poll would cost a second for each cancelled job.
NEXT_JOB_AFTER_S = 0.05
# A worker that cannot say goodbye in this time just goes, and is taken over as a dead one is.
LEAVE_WITHIN_S = 5


def run_worker(settings: Settings) -> NoReturn:
    """Works until SIGTERM or SIGINT."""
    worker = WorkerProcess(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = 1
    # In a thread, because a signal cannot interrupt one that waits for SQLite's lock.
    thread = threading.Thread(target=worker.run, daemon=True)
    try:
        thread.start()
        thread.join()
    except KeyboardInterrupt:
        worker.stopping.set()
        worker.stopped.wait(LEAVE_WITHIN_S)
        log.info("worker stopped")
        code = 0
    finally:
        os._exit(code)  # DBOS's thread would wait for the job to end. The child process ends when this one does.


class WorkerProcess:
    def __init__(self, settings: Settings) -> None:
        settings.make_data_dir()
        self.stopping, self.stopped = threading.Event(), threading.Event()
        self._settings = settings
        self._database = Database(settings)
        self._heartbeats = Heartbeats(self._database, settings)
        self._trainer = Trainer(settings)

    def run(self) -> None:
        launched = failing = False
        while not self.stopping.is_set():
            try:
                self._heartbeats.beat()
                if not launched:
                    self._launch()
                    launched = True
                self._heartbeats.take_over()
            except SQLAlchemyError as error:
                if not failing:
                    log.error("cannot reach the database: is it up, and has `cellfix migrate` run?", exc_info=error)
                failing = True
            else:
                if failing:
                    log.info("the database is back")
                failing = False
            self._trainer.end_if_idle()
            self.stopping.wait(self._heartbeats.interval_s)
        with suppress(SQLAlchemyError):
            self._heartbeats.leave()
        self.stopped.set()

    def _launch(self) -> None:
        DBOS.destroy(destroy_registry=True)  # What is left of a launch that an outage cut short.
        logging.getLogger("dbos").addHandler(logging.NullHandler())  # Or it adds one that writes in its own format.
        config = DBOSConfig(
            name=queue.APPLICATION,
            application_version=queue.VERSION,
            executor_id=self._heartbeats.worker_id,
            system_database_url=queue.queue_url(self._settings),
            serializer=DBOSPortableJSONSerializer(),
            sys_db_idle_transaction_timeout_sec=self._settings.worker_timeout_s,
            notification_listener_polling_interval_sec=3600,  # Jobs send no messages.
            log_level="WARNING",
        )
        DBOS(config=config)

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)  # Tries are counted by stage instead.
        def train(job_id: str) -> None:
            self._train(job_id)
            threading.Timer(NEXT_JOB_AFTER_S, DBOS.wake_queue, [queue.QUEUE]).start()

        DBOS.launch()
        poll_s = min(POLL_QUEUE_S, self._heartbeats.interval_s)
        DBOS.register_queue(queue.QUEUE, worker_concurrency=1, partition_concurrency=1, polling_interval_sec=poll_s)
        log.info("worker ready", extra={"worker_id": self._heartbeats.worker_id})

    def _train(self, job_id: str) -> None:
        # Outside the workflow's context, in which DBOS would replay the first attempt's answer.
        status = patiently(lambda: Context().run(DBOS.get_workflow_status, job_id))
        if status is None or status.executor_id != self._heartbeats.worker_id:
            return
        # DBOS counts the times that it has handed the job out, so a later holder always has a higher number.
        attempt = Attempt(self._database, self._settings, job_id, status.recovery_attempts or 0)
        if attempt.claim(self._heartbeats.worker_id):
            log.info("job taken", extra={"job_id": job_id, "attempt": attempt.number})
            Training(attempt, self._trainer, self._settings.job_tries).run()
