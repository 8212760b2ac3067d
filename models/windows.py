"""Cut tracks into the windows that a device would have sent."""

from collections.abc import Iterator

import numpy as np

from models.arrays import Ints
from models.scans import Tracks, Window

WINDOW_SCANS = 30
WINDOW_S = 120


def first_scans(tracks: Tracks, scans: int = WINDOW_SCANS) -> Ints:
    """For each scan, the oldest scan of the window that ends with it."""
    newest = np.arange(len(tracks))
    first = newest.copy()
    for back in range(1, scans):
        older = np.maximum(newest - back, 0)
        too_old = tracks.time_s - tracks.time_s[older] > WINDOW_S
        first = np.where((tracks.track[older] == tracks.track) & ~too_old & (first == older + 1), older, first)
    return first


def sliding_windows(tracks: Tracks) -> Iterator[Window]:
    """One window for each scan, ending with it."""
    return (tracks.window(first, newest) for newest, first in enumerate(first_scans(tracks).tolist()))
