"""One JSON object a line on stderr. Nothing here writes a key, a reading or a position."""

import logging
import os
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

log = logging.getLogger("cellfix")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_PID = os.getpid()
_NOT_EXTRA = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def write_line(level: str, event: str, fields: dict[str, Any]) -> None:
    line = {"time": datetime.now(UTC), "level": level, "event": event, "pid": _PID, **fields}
    sys.stderr.write(orjson.dumps(line, str, orjson.OPT_APPEND_NEWLINE).decode())


def describe(error: BaseException) -> dict[str, Any]:
    """An exception's type and frames. Its message is left out: it may quote the data that caused it."""
    frames = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    description = {"type": f"{type(error).__module__}.{type(error).__qualname__}", "frames": frames[-12:]}
    return description | ({"cause": describe(error.__cause__)} if error.__cause__ else {})


class JsonLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {name: value for name, value in vars(record).items() if name not in _NOT_EXTRA}
        if request_id.get():
            fields["request_id"] = request_id.get()
        if record.exc_info and record.exc_info[1]:
            fields["error"] = describe(record.exc_info[1])
        write_line(record.levelname.lower(), record.getMessage(), {"logger": record.name, **fields})


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[JsonLines()], force=True)
    logging.captureWarnings(True)
    for ours in ("cellfix", "app"):
        logging.getLogger(ours).setLevel(logging.INFO)
