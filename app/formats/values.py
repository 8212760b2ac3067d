"""What a reading's values may be: one set of rules, on one array, for uploads and for windows."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.scans import EARFCN, ECI, FIELDS, MCC, MNC, PCI, RSRP, RSSI, SERVING, TA

STORED = (*FIELDS, "tac")
COLUMNS = (*STORED, "asu", "signal")  # the last two stand in for a missing RSRP
ASU, SIGNAL = len(STORED), len(STORED) + 1
WHOLE_NUMBERS = ("mcc", "mnc", "tac", "earfcn", "pci", "eci", "ta")
Columns = Floats | list[Floats]  # The array transposed, or a frame's own columns, which spares copying them.


@dataclass(frozen=True)
class Rule:
    low: float
    high: float
    unit: str
    sentinels: tuple[float, ...] = ()  # how devices write "unknown", beside Android's 2147483647


_NO_RATIO = (99, 255, -200, -999, -32768, 32767)
_NO_POWER = (0, -1, *_NO_RATIO)
# Wider than Android's ranges, which real RSRQ, RSSI and SINR all pass.
RULES = {
    "mcc": Rule(1, 999, "a country code", (0, -1, 65535)),
    "mnc": Rule(0, 999, "a network code", (-1, 65535)),
    "earfcn": Rule(0, 262143, "an LTE channel number", (-1,)),
    "pci": Rule(0, 503, "an LTE physical cell id", (-1, 65535)),
    "eci": Rule(1, 268435454, "a 28-bit cell id in decimal", (0, -1, 268435455)),
    "serving": Rule(0, 1, "a flag"),
    "rsrp": Rule(-156, -31, "dBm", _NO_POWER),
    "rsrq": Rule(-43, 3, "dB", _NO_RATIO),
    "rssi": Rule(-141, -10, "dBm", _NO_POWER),
    "sinr": Rule(-40, 60, "dB", _NO_RATIO),
    "ta": Rule(0, 1282, "steps of 78 m", (-1, 65535)),
    "tac": Rule(1, 65534, "a tracking area code", (0, -1, 65535)),
    "asu": Rule(-156, 97, "Android's RSRP scale, or dBm", (99, 255, -200)),
    "signal": Rule(-156, -10, "dBm", _NO_POWER),
}
UNAVAILABLE = 2**31 - 1  # and anything beyond it, such as the 32-bit and 64-bit maximums
UNKNOWN_ID = 65535  # inside the range of ECI and EARFCN, yet never one
# RSSI sums 12 or more subcarriers and RSRP is one. The least real gap, on NB-IoT, is 7.5 dB; false ones are near 0.
MIN_RSSI_OVER_RSRP_DB = 5
LAST_NR_CHANNEL = 3_279_165
FILLER_RSSI = -51

_any = np.count_nonzero  # on a window's few rows, several times as fast as `.any()`
LOW = np.array([RULES[name].low for name in COLUMNS], float)
HIGH = np.array([RULES[name].high for name in COLUMNS], float)
RADIO_KEYS = ("radio", "radioType", "type", "rat", "tech")  # under which JSON may name a radio type
ANY_RADIO = r"(?i)^\s*(lte|nr|gsm|umts|wcdma|cdma|hs[du]?pa|edge|[2-5]g)\b"
_LTE = re.compile(r"(?<![a-z])(v?o?lte|e-?utran?|nb-?_? ?iot|cat[-_ ]?(m|nb)|emtc)|^4(\.5)?g|^(4|13)(\.0)?$")


@dataclass(frozen=True)
class Impossible:
    """Values of one column that are neither possible nor a known sentinel, such as an RSRP of 88."""

    column: str
    rows: Ints
    example: float

    def __str__(self) -> str:
        rule = RULES[self.column]
        return f"{self.column} {self.example:.12g} is out of range (expected {rule.unit}, {rule.low} to {rule.high})"


@lru_cache(maxsize=256)
def is_lte(radio: str) -> bool:
    """Whether a radio type names LTE, as `4G`, `LTE+`, `LTE-M` and `NB-IoT` do. An empty one is taken to."""
    name = unicodedata.normalize("NFKC", radio).strip().lower()
    return not name or bool(_LTE.search(name))


# When each rule applies. `reading` is one row of COLUMNS, as `screening` compiles these, or many rows transposed.


def is_outside(value: Any, low: Any, high: Any) -> Any:
    return (value < low) | (value > high)


def has_stand_in(reading: Floats) -> Any:
    return np.fmax(reading[ASU], reading[SIGNAL]) < np.inf


def has_filler_mnc(reading: Floats) -> Any:
    return (reading[MNC] == 0) & np.isnan(reading[MCC])


def has_filler_ta(reading: Floats) -> Any:
    """Samsung's: only a serving cell has a timing advance."""
    return (reading[TA] == 0) & (reading[SERVING] == 0)


def has_low_rssi(reading: Columns) -> Any:
    return reading[RSSI] - reading[RSRP] < MIN_RSSI_OVER_RSRP_DB


def cell_key(reading: Columns) -> Any:
    """Within 2**28 of zero: from the channel and the PCI, or else from the ECI. NaN for a reading with no identity."""
    return np.fmax((np.fmax(reading[EARFCN], -1) + 1) * 512 + reading[PCI], -reading[ECI])


def clean(values: Floats) -> list[Impossible]:
    """Turn sentinels, fillers and impossible values into NaN, in place. `values` is [readings, COLUMNS]."""
    outside = is_outside(values, LOW, HIGH)
    impossible = []
    if _any(outside):
        for column in np.flatnonzero(outside.any(axis=0)):
            name, rows = COLUMNS[column], np.flatnonzero(outside[:, column])
            found = values[rows, column]
            odd = (np.abs(found) < UNAVAILABLE) & ~np.isin(found, RULES[name].sentinels)
            if odd.any():
                impossible.append(Impossible(name, rows[odd], found[odd][0]))
        is_nr = outside[:, EARFCN] & (values[:, EARFCN] > 0) & (values[:, EARFCN] <= LAST_NR_CHANNEL)
        values[outside | is_nr[:, None]] = np.nan

    if _any(unknown := values == UNKNOWN_ID):
        values[unknown] = np.nan
    if _any(has_stand_in(values.T)):
        _fill_levels(values)
    values[:, MNC][has_filler_mnc(values.T)] = np.nan
    values[:, TA][has_filler_ta(values.T)] = np.nan
    if _any(filler := values[:, RSSI] == FILLER_RSSI):  # Pixel pads its list with such cells
        values[filler & (values[:, PCI] == 0) & np.isnan(values[:, RSRP]) & np.isnan(values[:, ECI]), PCI] = np.nan
    return impossible


def _fill_levels(values: Floats) -> None:
    """RSRP comes from ASU, or else from `signal`. A `signal` well above a known RSRP is the RSSI."""
    rsrp, rssi, asu, signal = (values[:, column] for column in (RSRP, RSSI, ASU, SIGNAL))
    from_asu = np.where(asu < 0, asu, asu - 140)  # some clients send dBm here
    for level in (from_asu, signal):
        np.copyto(rsrp, level, where=np.isnan(rsrp) & (level <= RULES["rsrp"].high))
    np.copyto(rssi, signal, where=np.isnan(rssi) & (signal - rsrp >= MIN_RSSI_OVER_RSRP_DB))


def has_identity(values: Floats) -> Bools:
    known: Bools = np.fmax(values[:, PCI], values[:, ECI]) >= 0
    return known


def drop_false_rssi(columns: Columns, tracks: Ints) -> bool:
    """Blank the RSSI of each track (labels from 0) whose device reports something else there. True if one did."""
    rssi, serving = columns[RSSI], columns[SERVING]
    rows = (rssi == rssi).nonzero()[0]
    if not rows.size:
        return False
    level, track = rssi[rows], tracks[rows]
    low = has_low_rssi(columns)[rows]
    false = (np.bincount(track, low) > np.bincount(track, ~low & ~np.isnan(columns[RSRP][rows])))[track]
    if _any(filler := level == FILLER_RSSI):  # real now and then; a filler where a phone gives it to every neighbour
        neighbour = serving[rows] == 0
        all_filled = np.bincount(track, neighbour & ~filler) == 0
        has_serving = np.bincount(tracks, serving == 1) > 0
        rssi[rows[neighbour & all_filled[track] & has_serving[track]]] = np.nan
    rssi[rows[false]] = np.nan
    return bool(_any(false))


def find_repeats(columns: Columns, scan: Ints) -> tuple[Ints, Ints]:
    """The rows that name a cell again within its scan, and for each the row that stays."""
    eci, key = columns[ECI], scan * 2.0**29 + cell_key(columns)
    ordered = np.sort(key)
    if not _any(same := ordered[1:] == ordered[:-1]):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    rows = np.flatnonzero(np.isin(key, ordered[1:][same]))
    rows = rows[np.lexsort((columns[SERVING][rows] != 1, eci[rows], key[rows]))]
    repeat = np.r_[False, (np.diff(key[rows]) == 0) & ~(np.diff(eci[rows]) > 0)]  # another ECI is another cell
    return rows[repeat], rows[np.maximum.accumulate(np.where(repeat, 0, np.arange(len(rows))))][repeat]


def fill_from_repeats(values: Floats, repeats: Ints, kept: Ints) -> None:
    values[kept] = np.where(np.isnan(values[kept]), values[repeats], values[kept])
