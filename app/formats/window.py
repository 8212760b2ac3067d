"""The scans of a request, as they are on the wire, and the way from them to a window."""

import struct
from array import array
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module
from itertools import accumulate, chain, starmap
from math import nan
from typing import Annotated, Any

import msgspec
import numpy as np
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app.formats import values as rules
from app.formats.errors import UnreadableError
from app.formats.limits import MAX_CELLS_IN_SCAN
from app.formats.modems import MAX_REPLY_CHARS, read_reply
from models.arrays import Floats, Ints
from models.scans import EARFCN, ECI, FIELDS, PCI, RSRP, RSSI, Window

Whole = Annotated[int, Field(ge=-(2**63), le=2**63)]
# The parts of one scan give a cell one level. With this many a cell on average, they are separate scans.
LEVELS_OF_SEPARATE_SCANS = 2


@with_config(ConfigDict(extra="allow"))
class Reading(TypedDict, total=False):
    """One cell's levels. It needs `pci` or `eci`; the rest is optional. Sentinels such as 2147483647 mean missing."""

    mcc: Whole | None
    mnc: Whole | None
    tac: Whole | None
    earfcn: Whole | None
    pci: Annotated[Whole | None, Field(description="Physical cell id, 0 to 503")]
    eci: Annotated[Whole | None, Field(description="The full 28-bit cell id")]
    serving: bool | None
    rsrp: Annotated[float | None, Field(description="dBm")]
    rsrq: Annotated[float | None, Field(description="dB")]
    rssi: Annotated[float | None, Field(description="dBm")]
    sinr: Annotated[float | None, Field(description="dB")]
    ta: Annotated[float | None, Field(description="Timing advance in Android's steps of 78 m, 0 to 1282")]
    asu: Annotated[float | None, Field(description="Android's RSRP + 140, used where `rsrp` is missing")]
    signal: Annotated[float | None, Field(description="dBm of no stated kind: RSRP, unless that is known")]
    radio: Annotated[str | None, Field(max_length=32, description="LTE unless given. Other types are left out")]


class Scan(TypedDict, total=False):
    """The readings taken at one moment: as `cells`, or as a modem's raw reply."""

    time: Annotated[datetime | None, Field(description="RFC 3339, or seconds or milliseconds since the epoch")]
    cells: Annotated[list[Reading], Field(max_length=MAX_CELLS_IN_SCAN)]
    modem: Annotated[
        str | None, Field(max_length=MAX_REPLY_CHARS, description="A reply to Nordic's %NCELLMEAS or Quectel's +QENG")
    ]


# The same shapes, for a body that holds nothing but numbers under known names, as nearly all do. msgspec decodes
# these four times as fast, and with NaN for a default a reading is already a row of the array.
_PLAIN_TYPES = dict.fromkeys(rules.WHOLE_NUMBERS, Annotated[int, msgspec.Meta(ge=-1, le=2**32)]) | {"serving": bool}
_PlainReading = msgspec.defstruct(
    "PlainReading",
    [(name, _PLAIN_TYPES.get(name, float), nan) for name in rules.COLUMNS],
    forbid_unknown_fields=True,
    gc=False,
)


class PlainScan(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Whatever does not decode as this goes the general way, as a `Scan`, and gives the same window."""

    cells: Annotated[list[_PlainReading], msgspec.Meta(max_length=MAX_CELLS_IN_SCAN)]  # type: ignore[valid-type]
    time: datetime | None = None


_COLUMN = {name: index for index, name in enumerate(rules.COLUMNS)}
_WIDTH = len(_COLUMN)
_pack_row = struct.Struct(f"{_WIDTH}d").pack
_is_tidy: Callable[[Floats, Ints, Floats], bool] | None = None


def screen_windows() -> None:
    """From now on, tidy windows skip the rules. The first call is slow."""
    global _is_tidy
    _is_tidy = import_module("app.formats.screening").is_tidy


def to_window(scans: list[Scan]) -> tuple[Window, list[str]]:
    """The window, oldest scan first, and what was left out of it. Raises UnreadableError if no cell is usable."""
    warnings: list[str] = []
    cells = _cells_of(scans, warnings)
    return _window(_to_array(cells, warnings), cells, [scan.get("time") for scan in scans], warnings)


def plain_to_window(scans: list[PlainScan]) -> tuple[Window, list[str]]:
    """As `to_window`."""
    cells = [scan.cells for scan in scans]
    rows = bytearray().join(starmap(_pack_row, map(msgspec.structs.astuple, chain.from_iterable(cells))))
    return _window(np.frombuffer(rows).reshape(-1, _WIDTH), cells, [scan.time for scan in scans], [])


def _window(
    values: Floats, cells: list[Any], times: list[datetime | None], warnings: list[str]
) -> tuple[Window, list[str]]:
    time_s, start = _times_s(times), np.array([0, *accumulate(map(len, cells))])
    if _is_tidy and _is_tidy(time_s, start, values):
        window = Window(time_s, start, values[:, : len(FIELDS)].copy())
    else:
        window = _tidied(values, start[1:] - start[:-1], time_s, warnings)
    if any(times) and not all(times):
        warnings.append("Only some scans have a time, so times were ignored and the scans taken oldest first.")
    return window, warnings


def _tidied(values: Floats, counts: Ints, time_s: Floats, warnings: list[str]) -> Window:
    given = np.arange(len(counts)).repeat(counts)
    warnings += [f"scans[{given[bad.rows[0]]}]: {bad}, and was ignored." for bad in rules.clean(values)]

    if np.count_nonzero(usable := rules.has_identity(values)) < len(values):
        warnings.append(
            f"Left out {np.count_nonzero(~usable)} of {len(usable)} readings that are not LTE or have no usable pci or "
            f"eci, first in scans[{given[~usable][0]}]."
        )
        values, given = values[usable], given[usable]
    if not len(values):
        raise UnreadableError(" ".join(["No scan holds an LTE cell with a pci or an eci.", *warnings]))

    scan = given
    if np.count_nonzero(time_s[1:] <= time_s[:-1]):
        time_s, rank = np.unique(time_s, return_inverse=True)  # scans that share a time are one scan
        if _is_clock_coarse(time_s, rank, given, values):
            warnings.append("The times do not tell the scans apart, so they were ignored and the scans taken in order.")
            time_s = np.full(len(counts), nan)
        else:
            order = np.argsort(rank[given], kind="stable")
            values, scan = values[order], rank[given][order]
    repeats, kept = rules.find_repeats(values.T, scan)
    if repeats.size:
        rules.fill_from_repeats(values, repeats, kept)
        values, scan = np.delete(values, repeats, axis=0), np.delete(scan, repeats)
    if rules.drop_false_rssi(values.T, np.zeros(len(values), np.int64)):
        warnings.append("rssi was ignored: a true RSSI lies well above RSRP, and this one does not.")
    return _without_empty_scans(time_s, scan, values, warnings)


def _cells_of(scans: list[Scan], warnings: list[str]) -> list[Any]:
    """A modem says ERROR now and then. That spoils one scan, not every window that holds it."""
    cells = [scan.get("cells", []) for scan in scans]
    faults = []
    for index, scan in enumerate(scans):
        if (reply := scan.get("modem")) is not None:
            try:
                cells[index] = [*cells[index], *read_reply(reply)]  # type: ignore[list-item]
            except UnreadableError as error:
                faults.append(f"scans[{index}].modem: {error}")
    if faults:
        warnings.append(f"Left out {len(faults)} of the modem's replies, first {faults[0]}")
    return cells


def _is_clock_coarse(time_s: Floats, rank: Ints, given: Ints, values: Floats) -> bool:
    """Whether the clock stands still or counts minutes, so that scans from different places share a time."""
    if len(time_s) == len(rank) or (len(time_s) > 1 and np.count_nonzero(time_s % 60)):
        return False
    level = np.where(np.isnan(values[:, RSRP]), values[:, RSSI], values[:, RSRP])
    heard = np.nan_to_num(np.c_[rank[given], values[:, [EARFCN, PCI, ECI]], level][~np.isnan(level)], nan=-1)
    levels = np.unique(heard, axis=0)
    return len(levels) >= LEVELS_OF_SEPARATE_SCANS * len(np.unique(levels[:, :-1], axis=0)) > 0


def _to_array(cells: list[Any], warnings: list[str]) -> Floats:
    flat = array("d", [nan]) * (_WIDTH * sum(map(len, cells)))
    row = 0
    unknown: set[str] = set()
    for scan in cells:
        for cell in scan:
            try:
                for name, value in cell.items():
                    if value is not None:
                        flat[row + _COLUMN[name]] = value
            except KeyError:
                flat[row : row + _WIDTH] = _odd_row(cell, unknown)
            row += _WIDTH
    if unknown:
        names = ", ".join(repr(name[:30]) for name in sorted(unknown)[:5])
        warnings.append(f"Ignored unknown fields of a reading: {names}.")
    return np.frombuffer(flat).reshape(-1, _WIDTH)


def _odd_row(cell: dict[str, Any], unknown: set[str]) -> "array[float]":
    """A reading with more than numbers in it. One of another radio type comes out empty."""
    row = array("d", [nan]) * _WIDTH
    for name, value in cell.items():
        if name in _COLUMN:
            row[_COLUMN[name]] = nan if value is None else value
        elif name not in rules.RADIO_KEYS:
            unknown.add(name)
        elif isinstance(value, str) and not rules.is_lte(value[:32]):
            return array("d", [nan]) * _WIDTH
    return row


def _times_s(given: list[datetime | None]) -> Floats:
    times = [time for time in given if time]
    if len(times) == len(given):
        return np.array([(time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() for time in times])
    return np.full(len(given), nan)


def _without_empty_scans(time_s: Floats, scan: Ints, values: Floats, warnings: list[str]) -> Window:
    start = scan.searchsorted(np.arange(len(time_s) + 1))
    if np.count_nonzero(heard := start[1:] > start[:-1]) < len(heard):
        if not heard[-1]:
            warnings.append("The newest scan has no usable cell: the answer is for the newest one that has.")
        time_s, start = time_s[heard], np.unique(start)
    return Window(time_s, start, values[:, : len(FIELDS)].copy())
