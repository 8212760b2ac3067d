"""From the text that a format picked out of a file to typed rows, each usable or marked with the reason why not.

A format gives one row a reading, with `line` and any of: the columns of `values.COLUMNS`; `track`, `time`, `lat`,
`lon`, `accuracy`; `radio`, the type; `scan`, which groups rows that have no time; `slot`, where one line holds several
cells; and `skip`, a reason of its own.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from app.formats import values as rules
from app.formats.errors import UnreadableError
from app.formats.limits import check_rows
from app.formats.private import PRIVATE_NUMBER
from app.formats.spellings import MISSING, to_flags, to_numbers
from app.formats.times import Clock, to_milliseconds

REASONS = {
    "too_many_fields": "more fields than the header, as when a decimal comma is not quoted",
    "unreadable_modem_reply": "a modem reply that cannot be read",
    "not_lte": "another radio type than LTE",
    "no_service": "no service",
    "no_cell_identity": "no usable PCI or ECI",
    "unreadable_time": "a time that cannot be read",
    "no_position": "no position",
    "bad_position": "a position that is not a latitude and a longitude in degrees",
    "stale": "a reading from long before or after its position",
    "network_position": "a position that was itself taken from the network",
    "repeated": "the same scan or cell as another row",
    "too_many_cells": "more cells in one scan than a device can hear",
}
Reason = pl.Enum(list(REASONS))
MAX_TRACK_CHARS = 200
_POSITION = ("lat", "lon", "accuracy")
_ESSENTIAL = ("lat", "lon", "pci", "eci", "rsrp", "rssi", "signal", "asu")
_ABSENT = {
    "track": pl.String,
    "time": pl.String,
    "radio": pl.String,
    "skip": pl.String,
    "scan": pl.UInt32,
    "slot": pl.UInt8,
}


def to_rows(frame: pl.DataFrame, clock: Clock, unit: str, warnings: list[str], *, strict: bool = True) -> pl.DataFrame:
    """`unit` is what the file's `line` counts: "line" or "record". `strict` refuses a column that is mostly faults."""
    frame = frame.with_columns(pl.lit(None, kind).alias(name) for name, kind in _ABSENT.items() if name not in frame)
    radios = frame["radio"].drop_nulls().unique()
    others = [radio for radio in radios if radio.strip().lower() not in MISSING and not rules.is_lte(radio[:32])]
    frame = mark(frame.with_columns(pl.col("skip").cast(Reason)), pl.col("radio").is_in(others), "not_lte")
    judged, lines = frame["skip"].is_null(), frame["line"]
    if len(overlong := lines.filter(frame["skip"] == "too_many_fields")) > max(1, len(frame) // 10):
        # Its rows that end in empty fields have shifted too, and nothing shows it.
        raise UnreadableError(f"Line {overlong[0]} and {len(overlong) - 1:,} others have {REASONS['too_many_fields']}.")

    def complain(name: str, rows: pl.Series, fault: str, good: int) -> None:
        """A few faults are dropped with a warning. An essential column that is mostly faults is in another unit."""
        where = f"{unit.capitalize()} {lines[rows[0]]}: {fault}"
        is_essential = name in _ESSENTIAL and (name not in ("rssi", "signal", "asu") or "rsrp" not in frame)
        if strict and is_essential and len(rows) > good:
            raise UnreadableError(f"{where}, like most of that column. Convert it, or name another with `columns`.")
        warnings.append(f"{where}. Ignored {len(rows):,} such {'value' if len(rows) == 1 else 'values'}.")

    def numbers(name: str) -> pl.Series:
        if name not in frame:
            return pl.repeat(None, len(frame), dtype=pl.Float64, eager=True).alias(name)
        text = to_flags(frame[name]) if name == "serving" else frame[name]
        found, unreadable = to_numbers(text, whole=name in rules.WHOLE_NUMBERS and name != "ta")
        if len(rows := (unreadable & judged).arg_true()):
            expected = rules.RULES[name].unit if name in rules.RULES else "a decimal number"
            complain(name, rows, f"{name} {text[rows[0]][:24]!r} cannot be read as {expected}", found.count())
        return found

    time_warnings: list[str] = []  # apart, so that the warnings keep one order
    with ThreadPoolExecutor(1) as other_core:  # the text takes about as long as the numbers
        times = other_core.submit(to_milliseconds, frame["time"], clock, time_warnings)
        tracks = other_core.submit(_track_names, frame["track"])
        values = np.empty((len(frame), len(rules.COLUMNS)), order="F")
        for column, name in enumerate(rules.COLUMNS):
            values[:, column] = numbers(name).to_numpy()
        values[~judged.to_numpy()] = np.nan  # other radio types have other ranges
        for bad in rules.clean(values):
            good = np.count_nonzero(~np.isnan(values[:, rules.COLUMNS.index(bad.column)]))
            complain(bad.column, pl.Series(bad.rows), str(bad), int(good))
        stored = [pl.Series(name, values[:, column]) for column, name in enumerate(rules.STORED)]

    time, bad_time = times.result()
    warnings += time_warnings
    if strict and len(rows := (bad_time & judged).arg_true()) > time.count():
        raise UnreadableError(
            f"{unit.capitalize()} {lines[rows[0]]}: the time {str(frame['time'][rows[0]])[:40]!r} is not a date with a "
            'time of day. Write it as 2026-05-04T10:00:00Z, or upload with columns={"time": ""} to do without times.'
        )
    typed = frame.select("line", "skip", pl.col("scan").rank("dense"), pl.col("slot").cast(pl.UInt8)).with_columns(
        *(numbers(name) for name in _POSITION),
        *stored,
        track=tracks.result(),
        time=time,
    )
    lat, lon = pl.col("lat"), pl.col("lon")
    typed = mark(typed, pl.lit(pl.Series(~rules.has_identity(values))), "no_cell_identity")
    typed = mark(typed, pl.lit(bad_time), "unreadable_time")
    fixed = ~((lat == lon) & lat.is_in([0.0, -1.0])) & (lat.abs() < rules.UNAVAILABLE)
    typed = typed.with_columns(
        pl.when(fixed).then(pl.col("lat", "lon")),
        pl.when(pl.col("accuracy").is_between(0, 1e8, "right")).then("accuracy"),
    )
    return mark(typed, (lat.abs() > 90) | (lon.abs() > 180), "bad_position")


def stack(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Join the parts of a large file. Text is bulky, so each part first sheds what it can."""

    def shrink(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or column.name not in (*rules.COLUMNS, *_POSITION):
            return column
        numbers = column.cast(pl.Int64 if column.name in rules.WHOLE_NUMBERS else pl.Float64, strict=False)
        return numbers if numbers.count() == column.count() else column

    used = (*rules.COLUMNS, *_POSITION, *_ABSENT)
    shrunk, count = [], 0
    for part in parts:
        shrunk.append(
            part.select("line", *(shrink(column) for column in part if column.name in used and column.count()))
        )
        check_rows(count := count + len(part))
    return pl.concat(shrunk, how="diagonal_relaxed")


def mark(rows: pl.DataFrame, condition: pl.Expr, reason: str) -> pl.DataFrame:
    """Skip the rows that meet the condition. A row keeps the first reason that it is given."""
    return rows.with_columns(pl.col("skip").fill_null(pl.when(condition).then(pl.lit(reason, Reason))))


def _track_names(text: pl.Series) -> pl.Series:
    runs = text.cast(pl.String).rle_id()
    name = (
        pl.first()
        .cast(pl.String)
        .str.replace_all(r"\p{Cc}", " ")
        .str.strip_chars()
        .str.replace(r"^'(['=+@-])", "$1")  # the mark that keeps a spreadsheet from running it
        .str.replace(r"^(\d+)[.,]0+$", "$1")
        .str.head(MAX_TRACK_CHARS)
        .str.strip_chars()
    )
    names = text.filter(runs.diff().fill_null(1) > 0).to_frame().select(pl.when(name != "").then(name))
    private = pl.when(pl.first().str.contains(PRIVATE_NUMBER)).then(pl.first())
    return names.select(pl.format("device {}", private.rank("dense")).fill_null(pl.first())).to_series().gather(runs)
