"""Small surveys and windows, written out or derived from simulated ones."""

from dataclasses import replace

import numpy as np

from models.arrays import starts_of
from models.errors import NotHereError
from models.grid import distance_m
from models.scans import FIELDS, Tracks, Window
from models.windows import first_scans

METRE = 1 / 111_320  # in degrees, on the equator


def readings_of(scans):
    rows = [[cell.get(field, np.nan) for field in FIELDS] for scan in scans for cell in scan]
    return starts_of(np.array([len(scan) for scan in scans])), np.array(rows, float)


def window(*scans, time_s=None):
    return Window(
        np.arange(len(scans), dtype=float) if time_s is None else np.array(time_s, float), *readings_of(scans)
    )


def track(scans, label=0, east_m=0.0, step_m=10.0):
    """A drive eastwards along the equator, a scan a second; later labels start later."""
    steps = np.arange(len(scans), dtype=float)
    lon = (east_m + step_m * steps) * METRE
    return Tracks(np.full(len(scans), label), 1e4 * label + steps, 0 * steps, lon, *readings_of(scans))


def joined(*parts):
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in ("track", "time_s", "lat", "lon")
    }
    counts = np.concatenate([np.diff(part.start) for part in parts])
    return Tracks(**columns, start=starts_of(counts), readings=np.concatenate([part.readings for part in parts]))


def with_readings(scans, **changes):
    """Each change is a value for a field, or a function of its column."""
    readings = scans.readings.copy()
    for field, change in changes.items():
        column = FIELDS.index(field)
        readings[:, column] = change(readings[:, column]) if callable(change) else change
    return replace(scans, readings=readings)


def located(model, tracks, every=4, confidence=0.9, length=30):
    """Errors and radii of windows along the tracks; NaN for those refused."""
    results = []
    for newest, first in list(enumerate(first_scans(tracks, length)))[::every]:
        try:
            fix = model.locate(tracks.window(first, newest), 1, confidence)
        except NotHereError:
            results.append((np.nan, np.nan))
        else:
            results.append((distance_m(fix.lat, fix.lon, tracks.lat[newest], tracks.lon[newest]), fix.radius_m))
    return np.array(results).T
