"""Delimited text: finding the header, and reading the columns that a format asks for."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from app.formats.errors import UnreadableError
from app.formats.limits import MAX_COLUMNS, MAX_VALUES, check_rows
from app.formats.values import WHOLE_NUMBERS

_SEPARATORS = (",", ";", "\t", "|")
_HEADER_LINES = 50  # how far down a header may be
_HEADER_BYTES = 2**18
_PART_BYTES = 2**23
_DECIMALS = ("lat", "lon", "accuracy", "rsrp", "rsrq", "rssi", "sinr")


def plain_name(header: str) -> str:
    """`RSRP (dBm)` gives `rsrp`, and `Cell_ID` gives `cellid`."""
    return re.sub(r"[(\[]\s*(dbm?|deg\w*|°|m|m?s|utc|wgs ?84)\s*[)\]]|[\W_]", "", header.casefold())


@dataclass(frozen=True)
class Table:
    """A text, taken to have its header on one line and to use one separator."""

    text: bytes
    separator: str
    header_line: int  # counted from 1; 0 when there is no header
    header: tuple[str, ...]
    names: Mapping[str, int]  # plain name -> the first column that has it
    lines_left_out: int = 0  # between the header and the first row

    def has(self, *headers: str) -> bool:
        return all(plain_name(header) in self.names for header in headers)

    def parts(self) -> Iterator[Self]:
        """A few megabytes at a time, for a wide table that quotes no line breaks."""
        *_, body = self.text[:_HEADER_BYTES].split(b"\n", self.header_line)
        start, lines_before = min(len(self.text), _HEADER_BYTES) - len(body), self.header_line
        header = self.text[:start]
        while True:
            end = self.text.find(b"\n", start + _PART_BYTES) + 1 or len(self.text)
            yield replace(self, text=header + self.text[start:end], lines_left_out=lines_before - self.header_line)
            if end == len(self.text):
                return
            start, lines_before = end, lines_before + self.text.count(b"\n", start, end)

    def read(self, columns: Mapping[str, str], *, ragged: bool = False, complete: bool = False) -> pl.DataFrame:
        """`line` and the named columns, {our name: header}, without empty rows and repeats of the header.

        A column that the file lacks is left out, or with `complete` is null. Rows longer than the header are marked in
        `skip`, as their values may have shifted, unless the format is `ragged`.
        """
        wanted = {
            name: self.names[key] for name, header in columns.items() if (key := plain_name(header)) in self.names
        }
        width = len(self.header)
        if len(self.text) * len(wanted) > MAX_VALUES:
            check_rows(0, self.text.count(b"\n") * len(wanted))
        try:
            frame = self._parse(wanted | {"surplus": width}, typed=True, quoted=not ragged or self._is_quoted())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # it panics at a lone quote for a number
            frame = self._parse_untidy(wanted | {"surplus": width}, ragged)
        frame = self._without_filler_rows(frame, wanted)
        overlong = (pl.col("surplus").str.strip_chars() != "") & (not ragged)
        absent = (pl.lit(None, pl.String).alias(name) for name in columns if complete and name not in wanted)
        return frame.with_columns(*absent, skip=pl.when(overlong).then(pl.lit("too_many_fields"))).drop("surplus")

    def _without_filler_rows(self, frame: pl.DataFrame, wanted: dict[str, int]) -> pl.DataFrame:
        """Empty rows, and repeats of the header. Neither has a digit in its position, or in its PCI."""
        telling = next((name for name in ("lat", "pci", "eci") if name in wanted), next(iter(wanted)))
        suspect = pl.col(telling).is_null()
        if frame[telling].dtype == pl.String:
            suspect |= ~pl.col(telling).str.contains(r"\d")
        suspects = frame.filter(suspect)
        if suspects.is_empty():
            return frame
        text = suspects.select(pl.col(list(wanted)).cast(pl.String).str.strip_chars().str.to_lowercase().fill_null(""))
        titles = (pl.col(name) == self.header[index].strip().lower() for name, index in wanted.items())
        filler = text.select(pl.all_horizontal(pl.all() == "") | (pl.sum_horizontal(titles) >= 2)).to_series()
        return frame.filter(~pl.col("line").is_in(suspects["line"].filter(filler).implode()))

    def _is_quoted(self) -> bool:
        return b'"' in self.text.split(b"\n", self.header_line)[self.header_line - 1] or self.separator != "\t"

    def _parse_untidy(self, wanted: dict[str, int], ragged: bool) -> pl.DataFrame:
        try:
            return self._parse(wanted, typed=False, quoted=not ragged or self._is_quoted())
        except pl.exceptions.PolarsError as error:
            odd = re.search(rb'(?m)^[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+"[^"\n]*+$', self.text)
            line = 1 + self.text.count(b"\n", 0, odd.start()) if odd else None
            where = f"Line {line} has" if line else "The table has"
            raise UnreadableError(
                f'{where} a quotation mark (") out of place. Remove it, or quote the field.'
            ) from error

    def _parse(self, wanted: dict[str, int], *, typed: bool, quoted: bool) -> pl.DataFrame:
        """Typed parsing is the quick way, and fails on the first value that is not written plainly."""
        types: list[type[pl.DataType]] = [pl.String] * (len(self.header) + 1)
        for name, index in wanted.items():
            if typed and list(wanted.values()).count(index) == 1:
                types[index] = pl.Float64 if name in _DECIMALS else pl.Int64 if name in WHOLE_NUMBERS else pl.String
        rows = pl.scan_csv(
            self.text,
            has_header=False,
            separator=self.separator,
            quote_char='"' if quoted else None,
            skip_lines=self.header_line,
            schema={f"column_{index + 1}": kind for index, kind in enumerate(types)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        named = rows.select(pl.nth(index).alias(name) for name, index in wanted.items())
        return named.with_row_index("line", self.header_line + self.lines_left_out + 1).collect()


def candidates(text: bytes) -> Iterator[Table]:
    """Each way to take one of the first lines as the header, from the top."""
    if b"\n" not in text[:_HEADER_BYTES]:
        text = text.replace(b"\r", b"\n")
    check_rows(text.count(b"\n"))
    lines = text[:_HEADER_BYTES].decode(errors="replace").split("\n")[:_HEADER_LINES]
    for number, line in enumerate(lines, 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            if 0 < line.count(separator) < MAX_COLUMNS and len(line) < csv.field_size_limit():
                fields = csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True)
                header = tuple(next(fields))
                names = {plain_name(title): index for index, title in reversed(list(enumerate(header)))}
                yield Table(text, separator, number, header, names)
