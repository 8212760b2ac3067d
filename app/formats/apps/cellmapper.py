"""CellMapper: a row for the serving cell, with no header and no time."""

import re
from dataclasses import replace

import polars as pl

from app.formats.table import Table
from app.formats.values import ANY_RADIO

_ORDER = ("lat", "lon", "altitude", "mcc", "mnc", "tac", "eci", "rsrp", "radio", "subtype", "earfcn", "pci")


def recognises(table: Table) -> bool:
    row = table.header
    return len(row) >= 10 and bool(re.match(ANY_RADIO, row[8])) and all(re.search(r"\d", field) for field in row[:2])


def read(table: Table) -> pl.DataFrame:
    names = {name: index for index, name in enumerate(_ORDER)}
    table = replace(table, header_line=table.header_line - 1, header=_ORDER, names=names)
    return table.read({name: name for name in _ORDER}).with_columns(serving=1.0, scan="line")
