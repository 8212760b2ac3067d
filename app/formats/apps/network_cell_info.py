"""Network Cell Info's own layout, a row for the serving cell. Its other export is the OpenCellID layout."""

import polars as pl

from app.formats.table import Table

_COLUMNS = {
    "radio": "radiotype",
    "tac": "area",
    "eci": "cellid",
    "pci": "unit",
    "rsrp": "signal",
    "accuracy": "acc",
} | {name: name for name in ("time", "lat", "lon", "mcc", "mnc")}


def recognises(table: Table) -> bool:
    return table.has("radiotype", "area", "cellid", "unit", "lat", "lon", "signal")


def read(table: Table) -> pl.DataFrame:
    return table.read(_COLUMNS).with_columns(serving=1.0, scan="line")
