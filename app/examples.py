"""The examples in /docs. They work in order: upload the survey, train on it, and locate the window."""

from typing import Any

_STEPS = 40


def _cells(step: int) -> list[dict[str, Any]]:
    """Simulated: going north along a street, one cell fades as another rises."""
    return [
        {"earfcn": 1300, "pci": 452, "eci": 13828122, "serving": True, "rsrp": -75 - step, "rsrq": -10},
        {"earfcn": 1300, "pci": 146, "rsrp": -118 + step},
    ]


def _survey() -> str:
    columns = ("earfcn", "pci", "eci", "serving", "rsrp", "rsrq")
    rows: list[tuple[str, ...]] = [("track", "time", "lat", "lon", *columns)]
    for hour in (7, 8, 9):
        for step in range(_STEPS):
            scan = f"simulated-{hour}", f"2026-05-04T{hour:02}:00:{step:02}Z", f"{51.49 + step / 10_000:.4f}", "7.4122"
            rows += [(*scan, *(str(cell.get(name, "")).lower() for name in columns)) for cell in _cells(step)]
    return "\n".join(map(",".join, rows))


SURVEY = _survey()
WINDOW: dict[str, Any] = {"scans": [{"time": f"2026-05-04T10:00:{step}Z", "cells": _cells(step)} for step in (19, 20)]}
