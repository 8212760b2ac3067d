"""Shapes that several kinds of table share."""

from collections.abc import Iterable

import polars as pl

from app.formats.limits import check_rows
from app.formats.spellings import MISSING, number, to_flags, to_numbers, word

_OF_THE_SCAN = ("line", "track", "time", "lat", "lon", "accuracy", "skip")


def one_row_a_slot(lines: pl.DataFrame, slots: Iterable[int]) -> pl.DataFrame:
    """Plain columns are the serving cell's, and one named like `pci:2` is the second neighbour's."""
    shared = [name for name in _OF_THE_SCAN if name in lines]
    own = [name for name in lines.columns if ":" not in name]
    serves = "pci" in lines or "eci" in lines
    cells = [
        lines.select(own).with_columns(slot=0, **({} if "serving" in lines else {"serving": pl.lit("1")}))
    ] * serves
    for slot in slots:
        fields = {name.partition(":")[0]: name for name in lines.columns if name.endswith(f":{slot}")}
        filled = [~word(fields[name]).is_in(MISSING) for name in ("pci", "eci", "rsrp") if name in fields]
        if filled:
            serving = {"serving": pl.lit("0")} if serves else {}
            # The first slot stays on an empty line too, so that the line is counted.
            heard = lines.filter(pl.any_horizontal(filled)) if cells else lines
            cells.append(heard.select(*shared, slot=slot + 1, **(serving | fields)))
            check_rows(sum(map(len, cells)))
    return pl.concat(cells, how="diagonal_relaxed").sort("line", "slot").with_columns(scan="line")


def with_eci(rows: pl.DataFrame) -> pl.DataFrame:
    """Where `eci` holds only the sector, complete it from `enb`: eNB 402576 and sector 141 are ECI 103059597."""
    enb, cell = number("enb"), number("eci")
    whole = pl.when(enb > 0).then(enb * 256 + cell)
    return rows.with_columns(eci=pl.when(cell.is_between(0, 255)).then(whole).otherwise(cell))


def with_operator(rows: pl.DataFrame) -> pl.DataFrame:
    """MCC and MNC from `plmn`, as in 26201 or 262-01. A spreadsheet makes 101 of the test network's 00101."""
    digits = pl.col("plmn").str.replace_all(r"[.,]0$|\D", "").str.extract(r"^(\d{3,6})$").str.pad_start(5, "0")
    return rows.with_columns(mcc=digits.str.head(3), mnc=digits.str.slice(3))


def with_serving(rows: pl.DataFrame) -> pl.DataFrame:
    """From the opposite flag, `neighbour`."""
    return rows.with_columns(serving=1 - to_numbers(to_flags(rows["neighbour"]))[0])
