"""Netmonitor (Cell Signal Logging), a row for the serving cell. Its `rssi` holds RSRP."""

import polars as pl

from app.formats.shapes import with_eci
from app.formats.spellings import number
from app.formats.table import Table
from app.formats.values import UNAVAILABLE

_COLUMNS = {"time": "sys_time", "lon": "long", "radio": "tech", "pci": "psc_pci", "earfcn": "arfcn", "rsrp": "rssi"} | {
    name: name for name in ("lat", "accuracy", "mcc", "mnc", "rsrq", "rssnr")
}
_IDENTITIES = (
    {"tac": "lac_tac", "enb": "node_id", "eci": "cid"},
    {"tac": "lac_tac_sid", "enb": "node_id_nid", "eci": "cid_bid"},
)


def recognises(table: Table) -> bool:
    return table.has("sys_time", "psc_pci", "rssi", "lat", "long")


def read(table: Table) -> pl.DataFrame:
    rows = with_eci(table.read(_COLUMNS | _IDENTITIES[table.has("cid_bid")], complete=True))
    tenths = number("rssnr", whole=False)
    return rows.with_columns(sinr=pl.when(tenths < UNAVAILABLE).then(tenths / 10), serving=1.0, scan="line")
