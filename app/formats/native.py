"""Cellfix's own CSV and JSON. Its CSV is read as any other table is."""

from pathlib import Path
from typing import IO

import polars as pl

from app.formats.errors import UnreadableError
from app.formats.modems import read_reply
from app.formats.records import Records, one_row_a_cell
from app.formats.table import Table
from app.formats.values import COLUMNS, RADIO_KEYS

CSV_COLUMNS = ("track", "time", "lat", "lon", "earfcn", "pci", "eci", "serving", "rsrp", "rsrq", "rssi", "sinr", "ta")
OPTIONAL_COLUMNS = ("mcc", "mnc", "tac", "accuracy")
_SCAN = ("track", "time", "lat", "lon", "accuracy")
_CELL = (*COLUMNS, *RADIO_KEYS)


def recognises_csv(table: Table) -> bool:
    return table.has("lat", "lon") and (table.has("pci") or table.has("eci"))


def recognises_json(records: Records) -> bool:
    return bool(records.keys & {"cells", "modem"})


def read_json(records: Records) -> pl.DataFrame:
    scans = records.read(dict.fromkeys((*_SCAN, "modem"), str) | {"cells": [dict.fromkeys(_CELL, str)]})
    replies = scans.drop_nulls("modem").drop("cells")
    listed = scans.filter(pl.col("modem").is_null() | (pl.col("cells").list.len() > 0)).drop("modem")
    rows = one_row_a_cell(listed, "cells", {name: name for name in _CELL}).with_columns(radio=pl.coalesce(RADIO_KEYS))
    if replies.is_empty():
        return rows
    return pl.concat([rows, with_modem_cells(replies)], how="diagonal").sort("line", maintain_order=True)


def with_modem_cells(scans: pl.DataFrame) -> pl.DataFrame:
    """One row for each cell in each scan's `modem` reply."""
    cells: list[dict[str, object]] = []
    for index, reply in enumerate(scans["modem"]):
        try:
            cells += [{"index": index, **cell} for cell in read_reply(reply or "") or [{"skip": "no_service"}]]
        except UnreadableError:
            cells.append({"index": index, "skip": "unreadable_modem_reply"})
    schema = {"index": pl.UInt32, "skip": pl.String, "radio": pl.String} | dict.fromkeys(COLUMNS, pl.Float64)
    found = pl.DataFrame(cells, schema=schema)
    as_text = found.drop("index").cast(pl.String)
    return scans.drop("modem", *schema, strict=False)[found["index"]].hstack(as_text)


def write_csv(scans: pl.DataFrame, readings: pl.DataFrame, file: Path | IO[bytes]) -> None:
    """CSV that uploads to the same scans, and whose text no spreadsheet takes for a formula."""
    scans = scans.with_columns(
        pl.col("track").str.replace(r"^(['=+@-])", "'$1"),
        pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
    )
    numbered = ["scan"] if scans["time"].null_count() else []  # nothing else tells untimed scans apart
    rows = scans.lazy().join(readings.lazy(), on="scan", maintain_order="left_right")
    rows.with_columns(pl.col("serving").cast(pl.Int8)).select(*CSV_COLUMNS, *OPTIONAL_COLUMNS, *numbered).sink_csv(file)
