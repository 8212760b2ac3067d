"""A located track as CSV, GeoJSON or GPX."""

import csv
import io
import json
import re
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

if TYPE_CHECKING:
    from cellfix.shapes import LocatedTrack

CSV_COLUMNS = (
    *("track", "track_name", "time", "lat", "lon", "radius_m", "site"),
    *("true_lat", "true_lon", "error_m", "refused", "warning"),
)
_FORMULA = re.compile(r"^(?=['=+@\t\r-])")  # A spreadsheet runs such text, unless a quote comes first.


def as_csv(track: "LocatedTrack") -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for feature in track["features"]:
        lon, lat = feature["geometry"]["coordinates"] if feature["geometry"] else (None, None)
        row = {**feature["properties"], "lat": lat, "lon": lon}
        writer.writerow({name: _FORMULA.sub("'", v) if isinstance(v, str) else v for name, v in row.items()})
    return text.getvalue().encode()


def as_geojson(track: "LocatedTrack") -> bytes:
    return f"{json.dumps(track)}\n".encode()


def as_gpx(track: "LocatedTrack") -> bytes:
    """A refused scan ends a segment, so that no line is drawn across the gap."""
    gpx = Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="Cellfix")
    for (number, name), scans in groupby(
        track["features"], lambda f: (f["properties"]["track"], f["properties"]["track_name"])
    ):
        element, segment = SubElement(gpx, "trk"), None
        SubElement(element, "name").text = "".join(filter(str.isprintable, name or f"Track {number}"))
        for scan in scans:
            if scan["geometry"] is None:
                segment = None
                continue
            segment = SubElement(element, "trkseg") if segment is None else segment
            lon, lat = scan["geometry"]["coordinates"]
            point = SubElement(segment, "trkpt", lat=f"{lat:.7f}", lon=f"{lon:.7f}")
            if time := scan["properties"]["time"]:
                SubElement(point, "time").text = time
            SubElement(point, "desc").text = f"Within {scan['properties']['radius_m']} m"
    indent(gpx)
    return bytes(tostring(gpx, encoding="UTF-8", xml_declaration=True)) + b"\n"


WRITERS: dict[str, Callable[["LocatedTrack"], bytes]] = {
    "csv": as_csv,
    "geojson": as_geojson,
    "json": as_geojson,
    "gpx": as_gpx,
}
