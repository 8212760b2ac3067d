"""JSON: finding the list of records, and reading the fields that a format asks for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import polars as pl

from app.formats.errors import NoScansError, TooLargeError, UnreadableError, UnrecognisedError
from app.formats.limits import MAX_RECORD_BYTES, check_json, check_rows

_BATCH_BYTES = 2**22  # parsed at once: a parser's tree is many times the size of its text
_Object = dict[str, msgspec.Raw]


@dataclass(frozen=True)
class Records:
    """Objects, still as text, that each hold one scan."""

    items: list[msgspec.Raw]
    keys: frozenset[str]  # those of the first records, which tell the format
    alone: bool = False  # the file is one scan, and its neighbours in a zip carry on its track
    first_number: int = 1

    def batches(self) -> Iterator[Self]:
        start = size = 0
        for end, item in enumerate(self.items, 1):
            if len(item) > MAX_RECORD_BYTES:
                raise TooLargeError(f"Record {end} is over {MAX_RECORD_BYTES >> 20} MB, far more than one scan.")
            if (size := size + len(item)) > _BATCH_BYTES or end == len(self.items):
                yield replace(self, items=self.items[start:end], first_number=start + 1)
                start, size = end, 0

    def read(self, fields: Mapping[str, Any]) -> pl.DataFrame:
        """`line`, the record's number, and `fields`, in which `str` is any scalar: {"a": str, "b": [{"c": str}]}."""
        frame = self._decode(0, len(self.items), _to_type(fields))
        return frame.with_row_index("line", self.first_number).with_columns(scan="line", skip=pl.lit(None, pl.String))

    def _decode(self, start: int, end: int, kind: pl.DataType) -> pl.DataFrame:
        try:
            text = pl.Series(list(map(bytes, self.items[start:end]))).cast(pl.String)
            return text.str.json_decode(kind).struct.unnest()
        except pl.exceptions.PolarsError as error:
            if end - start > 1:  # halve until the record at fault is found
                middle = (start + end) // 2
                return pl.concat([self._decode(start, middle, kind), self._decode(middle, end, kind)])
            raise UnreadableError(
                f"Record {self.first_number + start} has the wrong shape: a list or an object is out of place."
            ) from error


def one_row_a_cell(records: pl.DataFrame, column: str, names: Mapping[str, str]) -> pl.DataFrame:
    """Spread the list in `column` over rows, under our `names`. A record with no cells keeps one empty row."""
    check_rows(int(records[column].list.len().sum()))
    rows = records.explode(column, empty_as_null=True, keep_nulls=True)
    return rows.with_columns(pl.col(column).struct[key].alias(name) for name, key in names.items()).drop(column)


def find_records(text: bytes) -> Records:
    """Takes `{"scans": [...]}`, `{"items": [...]}`, a bare list, one record, or one record a line."""
    check_json(text)
    if b"NaN" in text:  # how Python writes a missing number
        text = re.sub(rb'(":\s*)NaN\b', rb"\1null", text)
    try:
        try:
            documents = [msgspec.json.decode(text, type=msgspec.Raw)]
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
            check_rows(text.count(b"\n"))
            documents = msgspec.json.Decoder(msgspec.Raw).decode_lines(text)
        items = [item for document in documents for item in _items(document)]
        first = [
            msgspec.json.decode(item, type=_Object | None) or {}
            for item in items[:100]
            if len(item) <= MAX_RECORD_BYTES
        ]
    except msgspec.ValidationError as error:
        raise UnrecognisedError('The JSON holds no scans. Expected {"scans": [{...}, ...]}.') from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UnreadableError(f"The file is not valid JSON: {error}.") from error
    if not items:
        raise NoScansError("The JSON's list of scans is empty.")
    return Records(
        items, frozenset(key for item in first for key in item), alone=items[0] is documents[0] and len(items) == 1
    )


def _items(document: msgspec.Raw) -> list[msgspec.Raw]:
    top = msgspec.json.decode(document, type=_Object | list[msgspec.Raw])
    if isinstance(top, list):
        return top
    inner = top.get("scans") or top.get("items")
    return [document] if inner is None else msgspec.json.decode(inner, type=list[msgspec.Raw])


def _to_type(shape: Any) -> pl.DataType:
    if isinstance(shape, list):
        return pl.List(_to_type(shape[0]))
    if isinstance(shape, Mapping):
        return pl.Struct({key: _to_type(inner) for key, inner in shape.items()})
    return pl.String()
