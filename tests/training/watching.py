"""Starting jobs over HTTP, and watching them and the processes that run them."""

import json

import psutil

from models.simulator import csv_bytes
from tests.processes import wait_until

QUICK = {"effort": "quick", "epochs": 1}
ENDLESS = {"effort": "thorough", "epochs": 1000}


def upload(client, site, tracks):
    return client.post("/surveys", params={"site": site}, content=csv_bytes(tracks)).raise_for_status().json()


class Watched:
    """A job, just started."""

    def __init__(self, client, site, options=QUICK):
        self.client = client
        reply = client.post("/train", json={"site": site, "options": options})
        assert reply.status_code == 202, reply.text
        self.id, self.path = reply.json()["id"], reply.headers["location"]

    def now(self):
        return self.client.get(self.path).raise_for_status().json()

    def when(self, condition):
        """The job, once it meets the condition. It must not end without."""

        def met():
            job = self.now()
            assert condition(job) or not job["finished_at"], job
            return condition(job) and job

        return wait_until(met, timeout_s=600)

    def learning(self):
        return self.when(lambda job: job["history"])

    def ended(self, state):
        return self.when(lambda job: job["state"] == state)

    def cancel(self):
        return self.client.post(f"{self.path}/cancel")


def logged(process, event, job=None):
    lines = [json.loads(line) for line in process.log().splitlines() if line.startswith("{") and line.endswith("}")]
    return [line for line in lines if line["event"] == event and (job is None or line.get("job_id") == job.id)]


def trainer_of(worker):
    """The worker's child process, which computes."""
    return wait_until(psutil.Process(worker.pid).children, interval_s=0.02)[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
