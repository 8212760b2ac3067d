"""Read an upload, whatever is in it. This imports polars, so the API calls it in a child process."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from app.formats import generic, native, registry
from app.formats.assembly import ParsedSurvey, assemble
from app.formats.containers import Unpacker, to_utf8
from app.formats.errors import TooLargeError, UnreadableError, UnrecognisedError
from app.formats.limits import MAX_LOGS_IN_ZIP, check_rows
from app.formats.private import masked
from app.formats.records import Records, find_records
from app.formats.rows import stack, to_rows
from app.formats.table import Table, candidates
from app.formats.times import NO_ZONE, Clock

__all__ = ["ParsedSurvey", "read_survey"]

MAX_WARNINGS = 20
_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')


@dataclass(frozen=True)
class _Request:
    format: str | None
    columns: Mapping[str, str]
    clock: Clock
    positions: bool
    strict: bool


def read_survey(
    path: str | Path,
    *,
    format: str | None = None,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    positions: bool = True,
    track: str | None = None,
    strict: bool = True,
) -> ParsedSurvey:
    """Raises UnreadableError or TooLargeError, and nothing else, whatever the file holds.

    `columns` maps our names to a table's headers. `positions=False` keeps the scans that have no fix. `track` names
    the scans that the file puts in none. `strict=False` is for JSON that its sender cannot correct: bad values are
    dropped however many they are.
    """
    mapping = dict(columns or {})
    clock = Clock(timezone, mapping.pop("date_order", None))
    generic.check_mapping(mapping)
    format = registry.named(format)
    warnings: list[str] = []
    formats: dict[str, None] = {}
    frames: list[pl.DataFrame] = []
    count = 0
    for name, rows in _read_files(Path(path), _Request(format, mapping, clock, positions, strict), warnings):
        formats[name] = None
        frames.append(
            rows.with_columns(pl.col("track").fill_null(pl.lit(track, pl.String)), file=pl.lit(len(frames), pl.UInt32))
        )
        check_rows(count := count + len(rows))
    survey = assemble("+".join(formats), pl.concat(frames), warnings, positions=positions)
    return replace(survey, warnings=list(map(masked, survey.warnings[:MAX_WARNINGS])))


def _read_files(path: Path, request: _Request, warnings: list[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    lone_scans: dict[str, list[Records]] = {}  # read together, as a zip may hold thousands
    passed_over: list[UnrecognisedError] = []
    logs = 0
    for name, content in Unpacker().files(path):
        prefix = f"{name[:80]}: " if name else ""
        notes: list[str] = []
        try:
            text = to_utf8(content)
            records = find_records(text) if _JSON.match(text) else None
            if records and records.alone:
                lone_scans.setdefault(_json_format(records, request).name, []).append(records)
            else:
                yield _read_records(records, request, notes) if records else _read_table(text, request, notes)
                logs += 1
        except UnrecognisedError as error:
            passed_over.append(type(error)(f"{prefix}{error}"))
        except UnreadableError as error:
            raise UnreadableError(f"{prefix}{error}") from error
        warnings += [note if note == NO_ZONE else prefix + note for note in notes]
        if logs + len(passed_over) > MAX_LOGS_IN_ZIP:
            raise TooLargeError(f"The zip holds more than {MAX_LOGS_IN_ZIP} logs. Upload it in parts.")
    if not logs and not lone_scans:
        raise passed_over[0] if passed_over else UnreadableError("The archive holds no files.")
    for files in lone_scans.values():
        yield _read_records(replace(files[0], items=[file.items[0] for file in files]), request, warnings)
    if passed_over:
        warnings.insert(0, f"Passed over {len(passed_over):,} of the files, first {passed_over[0]}")


def _json_format(records: Records, request: _Request) -> registry.Format[Records]:
    for format in registry.JSON:
        if request.format in (None, format.name) and format.recognises(records):
            return format
    if request.format:
        raise UnrecognisedError(f"This JSON is not in the format {request.format}. Leave `format` out.")
    raise UnrecognisedError('The JSON holds no scans. Expected {"scans": [{"lat": ..., "lon": ..., "cells": [...]}]}.')


def _read_records(records: Records, request: _Request, warnings: list[str]) -> tuple[str, pl.DataFrame]:
    format = _json_format(records, request)
    frame = stack(map(format.read, records.batches()))
    return format.name, to_rows(frame, request.clock, "record", warnings, strict=request.strict)


def _read_table(text: bytes, request: _Request, warnings: list[str]) -> tuple[str, pl.DataFrame]:
    format, frame = _pick_columns(text, request)
    return format, to_rows(frame, request.clock, "line", warnings)


def _pick_columns(text: bytes, request: _Request) -> tuple[str, pl.DataFrame]:
    general = request.format in (None, registry.NATIVE_CSV, registry.ANY_TABLE)
    closest: tuple[list[str], Table] | None = None
    for table in candidates(text):
        for format in registry.TABLES:
            if request.format in (None, format.name) and not request.columns and format.recognises(table):
                return format.name, format.read(table)
        lacking = generic.missing(table, request.columns, positions=request.positions)
        if general and not lacking:
            is_native = native.recognises_csv(table) and not request.columns
            return registry.NATIVE_CSV if is_native else registry.ANY_TABLE, generic.read(table, request.columns)
        if closest is None or len(lacking) < len(closest[0]):
            closest = lacking, table
    if not general:
        raise UnrecognisedError(f"This file is not in the format {request.format}. Leave `format` out.")
    if closest is None:
        what = "is neither a table nor JSON" if text.strip() else "is empty"
        raise UnrecognisedError(f"The file {what}. A survey has columns such as time,lat,lon,pci,rsrp.")
    lacking, table = closest
    titles = [title.strip()[:24] for title in table.header if not re.search(r"\d{3}|^\W*$", title)]  # never a row's ids
    has = ", ".join(titles[:20]) or "no names"
    raise UnrecognisedError(
        f"Found no column for {', '.join(lacking)}. Line {table.header_line} has: {has}. "
        'Name them with `columns`, as in {"lat": "Y", "lon": "X", "pci": "Cell"}.'
    )
