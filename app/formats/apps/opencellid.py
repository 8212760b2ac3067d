"""OpenCellID's measurement CSV, which Network Cell Info and Tower Collector also write."""

import polars as pl

from app.formats.apps.towers import LARGEST_GSM_ID
from app.formats.errors import UnreadableError
from app.formats.spellings import number, word
from app.formats.table import Table

_COLUMNS = {"time": "measured_at", "accuracy": "rating", "radio": "act", "eci": "cellid", "level": "signal"} | {
    name: name for name in ("lat", "lon", "mcc", "mnc", "lac", "tac", "psc", "pci", "ta")
}


def recognises(table: Table) -> bool:
    return _is_cell_list(table) or (table.has("mcc", "mnc", "lac", "cellid", "lat", "lon") and not table.has("rsrp"))


def read(table: Table) -> pl.DataFrame:
    if _is_cell_list(table):
        raise UnreadableError(
            "This is a list of estimated cell positions, not a survey. Upload what a phone heard, and where."
        )
    rows = table.read(_COLUMNS, complete=True)
    moment = pl.struct("time", "lat", "lon")
    lte = (number("eci") > LARGEST_GSM_ID) | number("pci").is_not_null()
    return rows.with_columns(
        asu=number("level", whole=False).replace(0, None),  # ASU or dBm, which the sign tells apart
        tac=pl.coalesce(number("tac"), number("lac")),
        pci=pl.coalesce(number("pci"), number("psc")),
        radio=word("radio").fill_null(pl.when(lte).then(pl.lit("lte")).otherwise(pl.lit("gsm"))),
        serving=pl.when(pl.col("eci").n_unique().over(moment) == 1).then(1.0),  # a lone cell is the serving one
    )


def _is_cell_list(table: Table) -> bool:
    return table.has("mcc", "range", "samples")
