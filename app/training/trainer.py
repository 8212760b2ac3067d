"""The worker's handle on the child process that computes.

Computing apart lets a cancel stop any code at once, keeps heartbeats clear of the GIL, lets the worker outlive a stage
that runs out of memory, and gives all memory back, the GPU's too, when the worker is idle.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from app.settings import Settings

# How often a call stops waiting to report progress, which is also how soon it notices a cancel.
REPORT_EVERY_S = 0.5
# Long enough to spare a run of jobs the seconds that importing torch takes.
KEEP_IDLE_S = 300


@dataclass
class Progress:
    fraction: float = 0.0
    points: list[dict[str, Any]] = field(default_factory=list)


class TrainerDiedError(Exception):
    """The child ended without an answer."""


class TaskError(Exception):
    """The task raised what it should not have."""


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None
        self._busy = threading.Lock()
        self._used_at = 0.0

    def call(self, task: str, *arguments: object, report: Callable[[Progress], None]) -> Any:
        """Run a function of `app.training.tasks`, and return or raise what it does. Raise in `report` to stop it."""
        with self._busy:
            try:
                answer = self._ask(task, arguments, report)
            except BaseException:
                self._end()
                raise
            if isinstance(answer, TaskError):
                self._end()  # A CUDA error, for one, would fail every later job in that process.
            self._used_at = time.monotonic()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end_if_idle(self) -> None:
        if self._busy.acquire(blocking=False):
            if time.monotonic() - self._used_at > KEEP_IDLE_S:
                self._end()
            self._busy.release()

    def _ask(self, task: str, arguments: tuple[object, ...], report: Callable[[Progress], None]) -> object:
        if self._child is None or self._child[0].poll() is not None:
            self._end()
            self._child = _start(self._settings)
        process, connection = self._child
        progress, due = Progress(), time.monotonic() + REPORT_EVERY_S
        try:
            connection.send((task, arguments))
            while True:
                if connection.poll(max(due - time.monotonic(), 0)):
                    message = connection.recv()
                    if not isinstance(message, Progress):
                        if progress.points:
                            report(progress)
                        return message
                    progress = Progress(message.fraction, progress.points + message.points)
                if time.monotonic() >= due:
                    report(progress)
                    progress, due = Progress(progress.fraction), time.monotonic() + REPORT_EVERY_S
        except (EOFError, OSError):
            code = process.wait()
            raise TrainerDiedError(signal.strsignal(-code) if code < 0 else f"exit code {code}") from None

    def _end(self) -> None:
        if self._child is not None:
            process, connection = self._child
            with process, connection:
                process.kill()
            self._child = None


def _start(settings: Settings) -> tuple[subprocess.Popen[bytes], "Connection[Any, Any]"]:
    ours, theirs = Pipe()
    ours.send(settings)
    with theirs:
        command = [sys.executable, "-P", "-m", "app.training.child", str(theirs.fileno())]
        # By default torch's threads spin for milliseconds as they wait: ruinous on cores that the API also uses.
        env = {"GOMP_SPINCOUNT": "10000", **os.environ}
        # Its own process group, so that Ctrl-C reaches only the worker.
        child = subprocess.Popen(command, stdin=subprocess.PIPE, env=env, pass_fds=[theirs.fileno()], process_group=0)
    return child, ours
