"""A window as JSON, in the shape that a device sends."""

import math
from datetime import UTC, datetime
from typing import Any

from models.scans import FIELDS, Window


def wire_scans(window: Window) -> list[dict[str, Any]]:
    cells = [_wire_reading(row) for row in window.readings.tolist()]
    scans: list[dict[str, Any]] = []
    for time_s, first, end in zip(window.time_s.tolist(), window.start[:-1], window.start[1:], strict=True):
        time = {} if math.isnan(time_s) else {"time": wire_time(time_s)}
        scans.append(time | {"cells": cells[first:end]})
    return scans


def wire_time(time_s: float) -> str | None:
    return None if math.isnan(time_s) else datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def _wire_reading(row: list[float]) -> dict[str, float]:
    present = ((field, value) for field, value in zip(FIELDS, row, strict=True) if not math.isnan(value))
    return {
        field: bool(value) if field == "serving" else int(value) if value.is_integer() else value
        for field, value in present
    }
