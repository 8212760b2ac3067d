"""Tower Collector's own CSV, a row a cell. Its other exports are the OpenCellID layout and geosubmit."""

import polars as pl

from app.formats.shapes import with_serving
from app.formats.table import Table

_COLUMNS = {
    "time": "measured_at",
    "radio": "net_type",
    "tac": "lac",
    "eci": "cell_id",
    "pci": "psc",
    "earfcn": "arfcn",
    "neighbour": "neighboring",
    "signal": "dbm",
    "sinr": "rssnr",
} | {name: name for name in ("lat", "lon", "accuracy", "mcc", "mnc", "rsrp", "rsrq", "rssi", "asu", "ta")}


def recognises(table: Table) -> bool:
    return table.has("lat", "lon", "cell_id", "measured_at", "net_type", "neighboring")


def read(table: Table) -> pl.DataFrame:
    return with_serving(table.read(_COLUMNS))
