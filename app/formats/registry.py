"""The formats. The first one that recognises a file reads it, so the particular ones come before the general."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from app.formats import native
from app.formats.records import Records
from app.formats.table import Table

Source = TypeVar("Source", Table, Records)


@dataclass(frozen=True)
class Format(Generic[Source]):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], pl.DataFrame]  # see rows.py for the columns


TABLES: list[Format[Table]] = []
JSON: list[Format[Records]] = [Format("native-json", native.recognises_json, native.read_json)]
NATIVE_CSV, ANY_TABLE = "native-csv", "table"
NAMES = (NATIVE_CSV, ANY_TABLE, *(format.name for format in TABLES), *(format.name for format in JSON))
