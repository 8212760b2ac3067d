"""Scans as arrays: the one form in which surveys and queries reach the science."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Bools, Floats, Ints, ranges, starts_of

# The columns of `readings`. Levels are in dBm or dB, `ta` in Android's unit (78 m), `serving` is 1 or 0.
FIELDS = ("mcc", "mnc", "earfcn", "pci", "eci", "serving", "rsrp", "rsrq", "rssi", "sinr", "ta")
MCC, MNC, EARFCN, PCI, ECI, SERVING, RSRP, RSRQ, RSSI, SINR, TA = range(len(FIELDS))


@dataclass(frozen=True, slots=True)
class Window:
    """A device's latest scans, oldest first. Scan i holds `readings[start[i] : start[i + 1]]`."""

    time_s: Floats  # [scans] float64 since the epoch; all NaN when the device gave no times
    start: Ints  # [scans + 1] int64
    readings: Floats  # [readings, FIELDS] float64; NaN where missing; each has a PCI or an ECI


class Query(NamedTuple):
    window: Window
    top_k: int  # 0 lists every square that has a chance
    confidence: float


@dataclass(frozen=True, slots=True)
class Tracks:
    """Geotagged scans, each track's together and oldest first. Laid out as in `Window`."""

    track: Ints  # [scans] any int64 label
    time_s: Floats  # NaN throughout a track that was recorded without times
    lat: Floats
    lon: Floats
    start: Ints
    readings: Floats

    def __len__(self) -> int:
        return len(self.track)

    @property
    def scan_of_reading(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.start))

    def select(self, scans: Ints | Bools) -> Self:
        counts = np.diff(self.start)[scans]
        readings = self.readings[ranges(self.start[:-1][scans], counts)]
        columns = (self.track, self.time_s, self.lat, self.lon)
        track, time_s, lat, lon = (column[scans] for column in columns)
        return type(self)(track, time_s, lat, lon, starts_of(counts), readings)  # type: ignore[arg-type]

    def window(self, first: int, newest: int) -> Window:
        start = self.start[first : newest + 2]
        return Window(self.time_s[first : newest + 1], start - start[0], self.readings[start[0] : start[-1]])
