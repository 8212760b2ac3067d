"""The program of a child process: see `app.children`. It ends when its parent does."""

import importlib
import os
import pkgutil
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

from app.database import OUTAGE_ERRORS, Database
from app.formats.errors import TooLargeError, UnreadableError
from app.monitoring.logs import configure_logging, log, request_id
from app.problems import OverLimitError, ProblemError, UnavailableError, UnreadableFileError

# A child that once grew past this is ended after its task, to give the memory back.
MAX_KEPT_BYTES = 400_000_000


def outcome_of(task: str, database: Database, arguments: dict[str, Any]) -> Any:
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(task)
        return function(database, **arguments)
    except ProblemError as problem:
        return problem
    except TooLargeError as error:
        return OverLimitError(str(error))
    except UnreadableError as error:
        return UnreadableFileError(str(error))
    except OUTAGE_ERRORS as error:
        log.warning("database error", exc_info=error)
        return UnavailableError()
    except Exception:  # noqa: BLE001 - logged, and the caller gets a 500
        log.exception("task failed", extra={"task": task})
        return RuntimeError(f"{task} failed")


def serve(pipe: "Connection[Any, Any]") -> None:
    database = Database(pipe.recv())
    importlib.import_module("app.surveys.loading")  # Nearly every task needs what this imports.
    while True:
        task, arguments, file_names, name_of_request = pipe.recv()
        request_id.set(name_of_request)
        files = {name: recv_handle(pipe) for name in file_names}
        outcome = outcome_of(task, database, arguments | {name: Path(f"/dev/fd/{fd}") for name, fd in files.items()})
        for fd in files.values():
            os.close(fd)
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        pipe.send((outcome, peak_bytes < MAX_KEPT_BYTES))


if __name__ == "__main__":
    os.nice(10)  # /locate comes first.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")  # polars's threads then reuse each other's freed pages.
    configure_logging()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
