"""Network Survey: a CSV for each radio type, a row a cell."""

import polars as pl

from app.formats.spellings import word
from app.formats.table import Table

_COLUMNS = {
    "time": "deviceTime",
    "lat": "latitude",
    "lon": "longitude",
    "mission": "missionId",  # holds the device's serial number, so it never names the track
    "group": "groupNumber",
    "serving": "servingCell",
    "rssi": "signalStrength",
    "sinr": "snr",
} | {name: name for name in ("accuracy", "mcc", "mnc", "tac", "eci", "earfcn", "pci", "rsrp", "rsrq", "ta")}


def recognises(table: Table) -> bool:
    return table.has("deviceTime", "latitude", "longitude", "groupNumber")


def read(table: Table) -> pl.DataFrame:
    rows = table.read(_COLUMNS, complete=True)
    if not table.has("earfcn"):
        return rows.with_columns(skip=pl.lit("not_lte"))
    # Each row reads the clock and the fix anew: a scan has those of its first row.
    first = pl.col("time", "lat", "lon").first().over(word("mission"), word("group"))
    return rows.with_columns(pl.when(word("group").is_not_null()).then(first).otherwise(pl.col("time", "lat", "lon")))
