"""A deployment to do harm to, and traffic to watch it by."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import sqlalchemy as sa

from app.catalogue.store import activate, store_model
from app.sites.store import lock_or_create_site
from app.tables import Reading, Scan
from tests.processes import Deployment, wait_until
from tests.training.watching import logged

WORKER_TIMEOUT_S = 1.6
WAITING_FOR_LOCKS = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")


class Cluster(Deployment):
    """A migrated database with one API process, and workers on demand."""

    def __init__(self, folder, database_url):
        super().__init__(folder, database_url, worker_timeout_s=WORKER_TIMEOUT_S)
        self.env["OMP_NUM_THREADS"] = "1"  # Several workers share the cores.
        self.workers = []

    def __enter__(self):
        self.api = self.migrate().start("api")
        self.client = self.api.client
        return self

    def have_workers(self, count):
        """Exactly so many, all ready. The oldest are kept: they may have imported torch already."""
        alive = [worker for worker in self.workers if worker.popen.poll() is None]
        for worker in alive[count:]:
            worker.stop()
        self.workers = alive[:count] + [self.start("worker") for _ in range(count - len(alive))]
        wait_until(lambda: all(logged(worker, "worker ready") for worker in self.workers))
        return self.workers

    def stages_started(self, job):
        lines = [line for process in self.processes for line in logged(process, "stage started", job)]
        return [line["stage"] for line in sorted(lines, key=lambda line: line["time"])]

    def empty(self):
        for site in self.client.get("/sites").json()["items"]:
            self.client.delete(f"/sites/{site['name']}").raise_for_status()

    def rows(self):
        """How many scans and readings are stored, whether or not a survey owns them."""
        with self.database.read() as session:
            return tuple(session.scalar(sa.select(sa.func.count()).select_from(table)) for table in (Scan, Reading))

    def add_model(self, site, model, *, active=True):
        with self.database.write() as session:
            lock_or_create_site(session, site)
            model_id = store_model(session, site, *model)
            if active:
                activate(session, site, model_id)
        return model_id


class Traffic:
    """Sends one query over and over, each time on a new connection, so that every API process gets some."""

    def __init__(self, api, query, key=None):
        self.answers = []  # The model's id, or else the status or the error.
        self._client = api.client_with(key or api.key)
        self._query = query
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._send)

    def __enter__(self):
        self._thread.start()
        self.more()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def more(self, count=20):
        """The next so many answers, counted by kind."""
        first = len(self.answers)
        wait_until(lambda: len(self.answers) >= first + count, interval_s=0.02)
        return Counter(self.answers[first:])

    def _send(self):
        while not self._stopping.is_set():
            try:
                reply = self._client.post("/locate", json=self._query, headers={"Connection": "close"})
                self.answers.append(reply.json()["model_id"] if reply.is_success else reply.status_code)
            except httpx.TransportError as error:
                self.answers.append(repr(error))
            time.sleep(0.005)


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))
