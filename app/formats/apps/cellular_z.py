"""Cellular-Z: a CSV of the serving cell, and JSON with neighbours."""

import polars as pl

from app.formats.records import Records, one_row_a_cell
from app.formats.table import Table

_SCAN = {"time": "time", "lat": "latitude", "lon": "longitude"}
_CELL = {"radio": "type"} | {name: name for name in ("tac", "pci", "eci", "earfcn", "rsrp", "rsrq", "rssi", "sinr")}


def recognises_csv(table: Table) -> bool:
    own = table.has("nr-pci") or table.has("band_width") or table.has("cdmadbm") or table.has("rxlev")
    return own and table.has(*_SCAN.values(), "type", "eci")


def read_csv(table: Table) -> pl.DataFrame:
    return _with_lte_anchor(table.read(_SCAN | _CELL).with_columns(serving=pl.lit("1"), scan="line"))


def recognises_json(records: Records) -> bool:
    return bool(records.keys & {"cell", "ncells"})


def read_json(records: Records) -> pl.DataFrame:
    cell = dict.fromkeys(_CELL.values(), str)
    scans = records.read(dict.fromkeys((*_SCAN.values(), "mcc", "mnc"), str) | {"cell": cell, "ncells": [cell]})
    scans = scans.rename({key: name for name, key in _SCAN.items()})
    serving = scans.drop("ncells").unnest("cell").rename({"type": "radio"}).with_columns(serving=pl.lit("1"))
    neighbours = one_row_a_cell(
        scans.filter(pl.col("ncells").list.len() > 0).drop("cell", "mcc", "mnc"), "ncells", _CELL
    )
    rows = pl.concat([serving, neighbours.with_columns(serving=pl.lit("0"))], how="diagonal")
    return _with_lte_anchor(rows.sort("line", maintain_order=True))


def _with_lte_anchor(rows: pl.DataFrame) -> pl.DataFrame:
    """NR has fields of its own, so what an NR row holds in the LTE ones is its anchor's."""
    radio = pl.col("radio").str.strip_chars().str.to_uppercase()
    anchored = (radio == "NR") & (pl.col("eci").cast(pl.String).str.strip_chars() != "")
    rows = rows.with_columns(radio=pl.when(anchored).then(pl.lit("LTE")).otherwise(radio))
    return rows.with_columns(skip=pl.col("skip").fill_null(pl.when(radio == "NONE").then(pl.lit("no_service"))))
