"""Locating every scan of a log, and writing the answers out as they come."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson

from app.catalogue.cache import Loaded
from app.locating.slicing import in_slices
from app.problems import NotLocatedError, ProblemError
from models.scans import Tracks, Window
from models.windows import sliding_windows
from models.wire import wire_scans, wire_time

if TYPE_CHECKING:
    from models.model import Fix

MAX_SCANS = 200_000  # Over two days at one a second. The API process holds them while it answers.
LINES_AT_ONCE = 200

Locate = Callable[[Window], Awaitable[tuple[Loaded, "Fix"]]]


@dataclass(frozen=True)
class Log:
    tracks: Tracks  # `lat` is NaN where there is no trustworthy fix
    names: dict[int, str | None]  # by track
    scans: int  # in the whole file
    warnings: list[str]


async def located_track(log: Log, locate: Locate, with_cells: bool) -> AsyncIterator[bytes]:
    """A FeatureCollection with a line for each scan. A fault that is not one window's own is raised at the start."""

    async def line_of(scan: int, window: Window) -> bytes:
        try:
            feature = _feature(log, scan, await locate(window))
        except ProblemError as problem:
            if scan == 0 and not isinstance(problem, NotLocatedError):
                raise
            feature = _feature(log, scan, problem.detail)
        feature["properties"]["window_scans"] = len(window.time_s)
        if with_cells:
            feature["properties"]["cells"] = wire_scans(log.tracks.window(scan, scan))[0]["cells"]
        return (b"," if scan else b"") + orjson.dumps(feature) + b"\n"

    lines = [b'{"type":"FeatureCollection","features":[\n']
    async for some in in_slices(lambda numbered: line_of(*numbered), enumerate(sliding_windows(log.tracks))):
        lines += some
        if len(lines) >= LINES_AT_ONCE:
            yield b"".join(lines)
            lines = []
    yield b"".join(lines) + b'],"scans":%d,"warnings":%b}\n' % (log.scans, orjson.dumps(log.warnings))


def _feature(log: Log, scan: int, answer: "tuple[Loaded, Fix] | str") -> dict[str, Any]:
    from models.grid import distance_m  # Slow to import, so the API starts without it.

    track, lat, lon = (column[scan].item() for column in (log.tracks.track, log.tracks.lat, log.tracks.lon))
    has_truth = not math.isnan(lat + lon)
    properties = {
        "track": track + 1,
        "track_name": log.names[track],
        "time": wire_time(log.tracks.time_s[scan]),
        "site": None,
        "radius_m": None,
        "true_lat": lat if has_truth else None,
        "true_lon": lon if has_truth else None,
        "error_m": None,
        "refused": None,
        "warning": None,
    }
    if isinstance(answer, str):
        return {"type": "Feature", "geometry": None, "properties": properties | {"refused": answer}}
    loaded, fix = answer
    properties |= {"site": loaded.site, "radius_m": round(fix.radius_m, 1), "warning": " ".join(fix.warnings) or None}
    if has_truth:
        properties["error_m"] = round(float(distance_m(lat, lon, fix.lat, fix.lon)), 1)
    point = {"type": "Point", "coordinates": (round(fix.lon, 7), round(fix.lat, 7))}
    return {"type": "Feature", "geometry": point, "properties": properties}
