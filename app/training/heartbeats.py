"""Workers show that they are alive, and put the jobs of those that are not back in the queue."""

from datetime import datetime

import sqlalchemy as sa
from dbos import DBOS

from app.database import Database
from app.monitoring.logs import log
from app.settings import Settings
from app.tables import Job, Worker, new_id, now
from app.training.attempt import brief_write

BEATS_PER_TIMEOUT = 8


class Heartbeats:
    """A worker is dead once this one has written several heartbeats in a row and seen none of its.

    Counting beats rather than seconds needs no common clock. Nor does it take for a death what stops every worker
    alike: a database outage, or an upload that holds SQLite's write lock.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        self.worker_id = new_id()
        self.interval_s = settings.worker_timeout_s / BEATS_PER_TIMEOUT
        self._database = database
        self._settings = settings
        self._silences: dict[tuple[str, datetime], int] = {}  # A worker's last heartbeat, and ours since.

    def beat(self) -> None:
        before, self._silences = self._silences, {}  # An error starts the count afresh.
        with brief_write(self._database, self._settings) as session:
            session.merge(Worker(id=self.worker_id, seen_at=now()))
            heard = session.execute(sa.select(Worker.id, Worker.seen_at)).all()
            silences = {(id, seen_at): before.get((id, seen_at), -1) + 1 for id, seen_at in heard}
            for (id, seen_at), beats in silences.items():
                if beats >= BEATS_PER_TIMEOUT:
                    session.execute(sa.delete(Worker).filter_by(id=id, seen_at=seen_at))
                    log.warning("a worker has gone silent", extra={"worker_id": id})
        self._silences = silences
        (self._settings.data_dir / "worker-heartbeat").touch()  # For a container's health check.

    def take_over(self) -> None:
        # The queue first: a worker enters `workers` before it takes a job, so a new one is never missed.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        holders = {workflow.executor_id for workflow in pending if workflow.executor_id} - {self.worker_id}
        if holders:
            with self._database.read() as session:
                gone = holders.difference(session.scalars(sa.select(Worker.id)))
            for workflow in DBOS.recover_workflows(list(gone)):
                log.info("job queued again", extra={"job_id": workflow.workflow_id})

    def leave(self) -> None:
        """The next worker takes this one's job at once, and does not hold the interruption against it."""
        with brief_write(self._database, self._settings) as session:
            session.execute(sa.update(Job).filter_by(worker_id=self.worker_id, state="running").values(tries=0))
            session.execute(sa.delete(Worker).filter_by(id=self.worker_id))
