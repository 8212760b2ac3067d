"""Limits on what a file may unpack to. Each is far above a real survey."""

import re

import numpy as np

from app.formats.errors import TooLargeError, UnreadableError

MAX_UNPACKED_BYTES = 512 * 2**20  # a million readings take 70 MB as CSV and 120 MB as JSON
MAX_ROWS = 5_000_000
MAX_VALUES = 16 * MAX_ROWS
MAX_COLUMNS = 2_000  # G-NetTrack writes 390
MAX_ZIP_ENTRIES = 20_000  # SigCap writes a file a scan
MAX_LOGS_IN_ZIP = 500  # files that are more than one scan
MAX_JSON_DEPTH = 32
MAX_RECORD_BYTES = 2**20  # one scan in JSON
MAX_CELLS_IN_SCAN = 128

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",'))
_STEP = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")


def check_json(json: bytes) -> None:
    """Refuse JSON that is too deep or has too many parts, before a parser builds them."""
    check_rows(json.count(b"{") // 2, json.count(b","))
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = re.sub(rb'"[^"]*"?', b"", unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""))
    step = np.frombuffer(marks.translate(_STEP), np.int8)
    depth = step.cumsum(dtype=np.int8)  # a byte is wide enough: the depth passes the limit before it can overflow
    if depth.max(initial=0) > MAX_JSON_DEPTH:
        raise UnreadableError(
            f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep, or its brackets do not pair."
        )
    check_rows(int(np.count_nonzero((step == 0) & (depth <= 2))) // 2)  # the commas between records


def check_rows(rows: int, values: int = 0) -> None:
    if rows > MAX_ROWS or values > MAX_VALUES:
        raise TooLargeError(f"The file has more than {MAX_ROWS:,} rows or {MAX_VALUES:,} values. Upload it in parts.")
