"""G-NetTrack: a line a scan, with up to 18 neighbours. Layouts differ, so columns go by name."""

import polars as pl

from app.formats.rows import stack
from app.formats.shapes import one_row_a_slot, with_eci, with_operator
from app.formats.spellings import number, word
from app.formats.table import Table
from app.formats.values import RULES

_SLOTS = range(1, 19)
_SERVING = {
    "time": "Timestamp",
    "lat": "Latitude",
    "lon": "Longitude",
    "accuracy": "Accuracy",
    "fix": "Location",
    "radio": "NetworkTech",
    "plmn": "Operator",
    "tac": "LAC",
    "enb": "Node",
    "eci": "CellID",
    "raw_eci": "RAWCELLID",
    "pci": "PSC",
    "earfcn": "ARFCN",
    "rsrp": "Level",
    "rsrq": "Qual",
    "rssi": "LTERSSI",
    "sinr": "SNR",
    "ta": "TA",
}
_SECOND = {
    "enb": "NODE",
    "eci": "CELLID",
    "pci": "PSC",
    "earfcn": "ARFCN",
    "rsrp": "RSRP",
    "rsrq": "RSRQ",
    "sinr": "SNR",
}
_NEIGHBOUR = {"radio": "NTech", "pci": "NCell", "earfcn": "NARFCN", "rsrp": "NRxLev", "rsrq": "NQual"}
_LEVELS = ("rsrp", "rsrq", "sinr")
_FIRST_NR_CHANNEL = 100_000  # LTE's end near 70,000, and NR's begin near 120,000


def recognises(table: Table) -> bool:
    return table.has("Timestamp", "Longitude", "Latitude", "NetworkTech", "Level")


def read(table: Table) -> pl.DataFrame:
    return stack(map(_read_part, table.parts()))


def _read_part(table: Table) -> pl.DataFrame:
    columns = _SERVING | {f"second_{name}": f"SecondCell_{header}" for name, header in _SECOND.items()}
    neighbours = {f"{name}:{slot}": f"{header}{slot}" for slot in _SLOTS for name, header in _NEIGHBOUR.items()}
    lines = table.read(
        columns | {name: header for name, header in neighbours.items() if table.has(header)}, ragged=True, complete=True
    )
    lines = with_operator(with_eci(_with_lte_anchor(lines)))

    radio, level = word("radio"), number("rsrp", whole=False)
    skip = (
        pl.when(radio.is_in(["2g", "3g"]))  # phones mislabel such a line's neighbours as 4G
        .then(pl.lit("not_lte"))
        .when(
            (radio == "--") | ((radio == "4g") & (level < 0) & ~level.is_between(RULES["rsrp"].low, RULES["rsrp"].high))
        )
        .then(pl.lit("no_service"))  # -200, -251, -164 or -24, beside the last cell's identity
        .when(word("fix") == "n")
        .then(pl.lit("network_position"))
    )
    lines = lines.with_columns(skip=skip, eci=pl.when(number("raw_eci") > 0).then(number("raw_eci")).otherwise("eci"))
    return one_row_a_slot(lines.drop(pl.selectors.starts_with("second_")), _SLOTS)


def _with_lte_anchor(lines: pl.DataFrame) -> pl.DataFrame:
    """On a 5G line the levels are the NR leg's. Under NSA the LTE anchor's are in the SecondCell columns."""
    is_5g = word("radio").str.starts_with("5g").fill_null(False)
    is_lte = (number("earfcn") < _FIRST_NR_CHANNEL).fill_null(False)
    second_is_lte = (number("second_earfcn") < _FIRST_NR_CHANNEL).fill_null(is_lte)
    second = is_5g & second_is_lte & number("second_rsrp", whole=False).is_not_null()
    another = second & ((number("second_pci") != number("pci")) | (number("second_earfcn") != number("earfcn")))

    def own(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String)

    return lines.with_columns(
        *(pl.when(second).then(f"second_{name}").when(~is_5g).then(own(name)).alias(name) for name in _LEVELS),
        *(
            pl.when(another).then(f"second_{name}").otherwise(own(name)).alias(name)
            for name in _SECOND
            if name not in _LEVELS
        ),
        pl.when(~another.fill_null(False)).then(pl.col("raw_eci", "ta")),
        pl.when(~is_5g).then("rssi"),
        radio=pl.when(second | (is_5g & is_lte)).then(pl.lit("4G")).otherwise("radio"),
    )
