"""Simulated scans as a device would send them: a native CSV file, or the body of a request."""

from typing import Any

from models.scans import FIELDS, Tracks
from models.wire import wire_scans


def csv_bytes(tracks: Tracks) -> bytes:
    """Simulated tracks, whose readings and times are whole numbers, as native CSV."""
    import polars as pl  # slow to import, and most callers only simulate

    scans = pl.DataFrame({"track": tracks.track, "time": tracks.time_s, "lat": tracks.lat, "lon": tracks.lon})
    scans = scans.with_columns(pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.strftime("%FT%TZ"))
    readings = pl.DataFrame(tracks.readings, schema=FIELDS, orient="row").fill_nan(None).cast(pl.Int32)
    return scans[tracks.scan_of_reading].hstack(readings).write_csv().encode()


def locate_body(tracks: Tracks, newest: int, scans: int = 30, **fields: Any) -> dict[str, Any]:
    """A /locate request for up to `scans` scans of one track, ending at scan `newest`, with any other `fields`."""
    newest %= len(tracks)
    same_track = tracks.track[max(0, newest - scans + 1) : newest + 1] == tracks.track[newest]
    return {**fields, "scans": wire_scans(tracks.window(newest + 1 - int(same_track.sum()), newest))}
