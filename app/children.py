"""Heavy work (parsing, export, evaluation) runs in child processes, so that the API stays small and keeps answering.

A child stays for a minute after its task, because importing polars takes longer than most tasks do.
"""

import asyncio
import subprocess
import sys
from contextlib import suppress
from io import IOBase
from multiprocessing import Pipe
from multiprocessing.reduction import send_handle
from typing import Any

from app.monitoring.logs import log, request_id
from app.problems import OverLimitError, ProblemError, UnavailableError
from app.settings import Settings

IDLE_S = 60
TASK_LIMIT_S = 1800  # So that a task that hangs does not keep its place for good.


class Child:
    def __init__(self, settings: Settings) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # -P keeps the current folder's app.py off the path. Its own group keeps Ctrl-C from ending a task.
            command = [sys.executable, "-P", "-m", "app.child", str(theirs.fileno())]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], process_group=0)
        self._pipe.send(settings)

    def call(self, task: str, arguments: dict[str, Any]) -> tuple[Any, bool]:
        """The task's result or exception, and whether the child is fit for another."""
        files = {name: value for name, value in arguments.items() if isinstance(value, IOBase)}
        plain = {name: value for name, value in arguments.items() if name not in files}
        try:
            self._pipe.send((task, plain, list(files), request_id.get()))
            for file in files.values():
                file.flush()
                send_handle(self._pipe, file.fileno(), self.process.pid)
            if not self._pipe.poll(TASK_LIMIT_S):
                return OverLimitError(f"This took over {TASK_LIMIT_S // 60} minutes, and was stopped."), False
            outcome: tuple[Any, bool] = self._pipe.recv()
        except (EOFError, OSError):
            log.error("a child process died", extra={"task": task})
            return UnavailableError("The process doing this work died, perhaps for want of memory. Try again."), False
        return outcome

    def end(self) -> None:
        self.process.kill()
        self.process.wait()


class Children:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = asyncio.Semaphore(settings.child_processes)
        self._idle: dict[Child, asyncio.TimerHandle] = {}

    async def run(self, task: str, **arguments: Any) -> Any:
        """Calls `module:function` as `function(database, **arguments)`. An open file arrives as a path to it.

        A problem raised there is raised here. The result is pickled, so it must hold nothing of polars.
        """
        async with self._places:
            child, reusable = self._take(), False
            try:
                outcome, reusable = await asyncio.to_thread(child.call, task, arguments)
            finally:
                if reusable:
                    self._keep(child)
                else:
                    self._retire(child)
        with suppress(OSError):  # The task is done, whether or not another child can start.
            self.prepare()  # If that child was ended. Large uploads seldom come alone.
        if isinstance(outcome, ProblemError | RuntimeError):
            raise outcome
        return outcome

    def prepare(self) -> None:
        """Lets a child start up before it is needed, as while its file is still arriving."""
        if not self._idle and not self._places.locked():
            self._keep(Child(self._settings))

    def close(self) -> None:
        for child in self._idle:
            child.end()

    def _take(self) -> Child:
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.process.poll() is None:
                return child
        return Child(self._settings)

    def _keep(self, child: Child) -> None:
        self._idle[child] = asyncio.get_running_loop().call_later(IDLE_S, self._retire, child)

    def _retire(self, child: Child) -> None:
        self._idle.pop(child, None)
        asyncio.get_running_loop().run_in_executor(None, child.end)
