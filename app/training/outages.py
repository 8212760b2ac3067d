"""A worker waits out a database outage, and loses no work to it."""

import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from app.database import OUTAGE_ERRORS
from app.monitoring.logs import log

RETRY_S = 1

Result = TypeVar("Result")


class TaskOutageError(Exception):
    """A task in the child process could not read the database."""


def is_outage(error: Exception) -> bool:
    was_cut_off = isinstance(error, DBAPIError) and error.connection_invalidated
    return was_cut_off or isinstance(error, (*OUTAGE_ERRORS, TaskOutageError))


def patiently(action: Callable[[], Result]) -> Result:
    """The action must be safe to repeat: an outage may swallow the reply to a commit."""
    waiting = False
    while True:
        try:
            return action()
        except Exception as error:
            if not is_outage(error):
                raise
            if not waiting:
                log.warning("waiting for the database", exc_info=error)
            waiting = True
            time.sleep(RETRY_S)
