"""The formats. The first one that recognises a file reads it, so the particular ones come before the general."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from app.formats import native
from app.formats.apps import (
    cellmapper,
    cellular_z,
    g_nettrack,
    geosubmit,
    netmonitor,
    network_cell_info,
    network_survey,
    opencellid,
    sigcap,
    tower_collector,
)
from app.formats.errors import UnreadableError
from app.formats.records import Records
from app.formats.table import Table, plain_name

Source = TypeVar("Source", Table, Records)


@dataclass(frozen=True)
class Format(Generic[Source]):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], pl.DataFrame]  # see rows.py for the columns


TABLES: list[Format[Table]] = [
    Format("cellular-z", cellular_z.recognises_csv, cellular_z.read_csv),
    Format("g-nettrack", g_nettrack.recognises, g_nettrack.read),
    Format("network-survey", network_survey.recognises, network_survey.read),
    Format("tower-collector", tower_collector.recognises, tower_collector.read),
    Format("neostumbler", geosubmit.recognises_csv, geosubmit.read_csv),
    Format("network-cell-info", network_cell_info.recognises, network_cell_info.read),
    Format("opencellid", opencellid.recognises, opencellid.read),
    Format("netmonitor", netmonitor.recognises, netmonitor.read),
    Format("cellmapper", cellmapper.recognises, cellmapper.read),
]
JSON: list[Format[Records]] = [
    Format("native-json", native.recognises_json, native.read_json),
    Format("geosubmit", geosubmit.recognises_json, geosubmit.read_json),
    Format("cellular-z-json", cellular_z.recognises_json, cellular_z.read_json),
    Format("sigcap", sigcap.recognises, sigcap.read),
]
NATIVE_CSV, ANY_TABLE = "native-csv", "table"
_KINDS_OF_FILE = ("", "auto", "native", "csv", "tsv", "json", "xlsx", "zip", "gzip")
NAMES = (NATIVE_CSV, ANY_TABLE, *(format.name for format in TABLES), *(format.name for format in JSON))


def named(name: str | None) -> str | None:
    """The format that a user means, however it is punctuated. None leaves it to the content."""
    known = dict.fromkeys(_KINDS_OF_FILE) | {plain_name(format): format for format in NAMES}
    if (key := plain_name(name or "")) not in known:
        raise UnreadableError(f"Unknown format {key[:40]!r}. Leave it out, or give one of: {', '.join(NAMES)}.")
    return known[key]
