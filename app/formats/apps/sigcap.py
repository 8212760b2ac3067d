"""SigCap: a JSON file for each scan."""

import polars as pl

from app.formats.records import Records, one_row_a_cell

_POSITION = {"lat": "latitude", "lon": "longitude", "accuracy": "hor_acc"}
_CELL = {"eci": "ci", "serving": "registered", "sinr": "rssnr", "ta": "timing"} | {
    name: name for name in ("mcc", "mnc", "tac", "pci", "earfcn", "rsrp", "rsrq", "rssi")
}


def recognises(records: Records) -> bool:
    return "cell_info" in records.keys


def read(records: Records) -> pl.DataFrame:
    location, cell = dict.fromkeys(_POSITION.values(), str), dict.fromkeys(_CELL.values(), str)
    scans = records.read({"datetimeIso": str, "location": location, "cell_info": [cell]}).unnest("location")
    scans = scans.rename({"datetimeIso": "time"} | {key: name for name, key in _POSITION.items()})
    return one_row_a_cell(scans, "cell_info", _CELL)
