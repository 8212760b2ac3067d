"""The program of the process that computes: see `app.training.trainer`. It only reads from the database."""

import math
import os
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from app.database import Database
from app.monitoring.logs import configure_logging, log
from app.training.outages import TaskOutageError, is_outage
from app.training.trainer import REPORT_EVERY_S, Progress, TaskError
from models.errors import UntrainableError


class Reporter:
    """Gathers what a stage reports, many times a second, into a few messages."""

    def __init__(self, pipe: "Connection[Any, Any]") -> None:
        self._pipe = pipe
        self._progress = Progress()
        self._due = 0.0

    def __call__(self, fraction: float, point: dict[str, Any] | None = None) -> None:
        self._progress.fraction = min(float(fraction), 1)
        if point and math.isfinite(point["loss"]):  # JSON has no NaN.
            self._progress.points.append(point)
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        self._pipe.send(self._progress)
        self._progress = Progress(self._progress.fraction)
        self._due = time.monotonic() + REPORT_EVERY_S / 2


def outcome_of(task: str, database: Database, report: Reporter, arguments: tuple[object, ...]) -> object:
    try:
        from app.training import tasks

        return getattr(tasks, task)(database, report, *arguments)
    except UntrainableError as error:
        return error
    except Exception as error:  # noqa: BLE001 - logged, and the job fails with it
        if is_outage(error):
            return TaskOutageError()
        log.exception("task failed", extra={"task": task})
        return TaskError(f"{type(error).__name__}: {error!s:.300}")


def serve(pipe: "Connection[Any, Any]") -> None:
    database = Database(pipe.recv())
    while True:
        task, arguments = pipe.recv()
        report = Reporter(pipe)
        outcome = outcome_of(task, database, report, arguments)
        report.flush()
        pipe.send(outcome)


def end_with_the_worker() -> None:
    os.read(0, 1)  # The worker never writes, so this returns when it is gone, however it went.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=end_with_the_worker, daemon=True).start()
    os.nice(10)  # /locate comes first.
    configure_logging()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
