"""Geosubmit v2 JSON, as NeoStumbler and Tower Collector write it, and NeoStumbler's cells.csv."""

import polars as pl

from app.formats.apps.towers import TOWER_FIELDS
from app.formats.records import Records, one_row_a_cell
from app.formats.spellings import number, word
from app.formats.table import Table

STALE_MS = 30_000  # a cell seen this long before or after the fix was seen somewhere else
_POSITION = {"lat": "latitude", "lon": "longitude", "accuracy": "accuracy", "fix_age": "age", "fix": "source"}
_CELL = TOWER_FIELDS | {"psc": "psc", "age": "age", "neostumbler": "mobileCountryCodeStr"}
_NEOSTUMBLER = {
    "time": "timestamp",
    "lat": "latitude",
    "lon": "longitude",
    "accuracy": "locationAccuracy",
    "fix_age": "locationAge",
    "age": "cellScanAge",
    "radio": "radioType",
    "eci": "cellId",
    "tac": "lac",
    "pci": "psc",
    "earfcn": "arfcn",
    "rssi": "signalStrength",
} | {name: name for name in ("mcc", "mnc", "asu")}


def recognises_json(records: Records) -> bool:
    return bool(records.keys & {"cellTowers", "position", "wifiAccessPoints", "bluetoothBeacons"})


def read_json(records: Records) -> pl.DataFrame:
    position, cell = dict.fromkeys(_POSITION.values(), str), dict.fromkeys(_CELL.values(), str)
    items = records.read({"timestamp": str, "radioType": str, "position": position, "cellTowers": [cell]})
    items = items.unnest("position").rename({"timestamp": "time"} | {key: name for name, key in _POSITION.items()})
    is_rssi = pl.col("neostumbler").is_not_null()
    rows = one_row_a_cell(items, "cellTowers", _CELL).with_columns(
        pci=pl.coalesce("pci", "psc"),
        radio=pl.coalesce("radio", "radioType"),
        rssi=pl.when(is_rssi).then("signal"),
        signal=pl.when(~is_rssi).then("signal"),
        skip=pl.when(word("fix").is_in(["query", "network"])).then(pl.lit("network_position")),
    )
    return _without_stale(rows)


def recognises_csv(table: Table) -> bool:
    return table.has("timestamp", "latitude", "longitude", "locationAccuracy", "radioType", "cellId", "asu")


def read_csv(table: Table) -> pl.DataFrame:
    return _without_stale(table.read(_NEOSTUMBLER, complete=True))


def _without_stale(rows: pl.DataFrame) -> pl.DataFrame:
    stale = (number("age").fill_null(0) - number("fix_age").fill_null(0)).abs() > STALE_MS
    return rows.with_columns(pl.col("skip").fill_null(pl.when(stale).then(pl.lit("stale"))))
