"""The local metric projection, and the squares laid on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod, Proj
from pyproj.enums import TransformDirection

from models.arrays import Floats, Ints

_EARTH = Geod(ellps="WGS84")


@dataclass(frozen=True)
class Grid:
    """Metres east and north of an origin, azimuthal equidistant: true to 0.01% within 100 km."""

    lat: float
    lon: float
    square_m: float

    @classmethod
    def around(cls, lat: Floats, lon: Floats, square_m: float) -> Self:
        # A circular mean, so that a site astride the 180th meridian is centred on it.
        middle_lon = np.degrees(np.angle(np.exp(1j * np.radians(lon)).mean()))
        return cls(round(float(np.median(lat)), 4), round(float(middle_lon), 4), square_m)

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="aeqd", lat_0=self.lat, lon_0=self.lon, ellps="WGS84")

    def to_metres(self, lat: Floats, lon: Floats) -> Floats:
        return np.column_stack(self._projection(lon, lat))

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        lon, lat = self._projection(xy[:, 0], xy[:, 1], inverse=True)
        return lat, lon

    def point_to_degrees(self, east: float, north: float) -> tuple[float, float]:
        """Rounded to a centimetre."""
        lon, lat = self._projection.transform(east, north, direction=TransformDirection.INVERSE)
        return round(lat * 1e7) / 1e7, round(lon * 1e7) / 1e7

    def squares_at(self, xy: Floats) -> Ints:
        """Each point's square as (column, row); square (0, 0) lies north-east of the origin."""
        return np.asarray(np.floor(xy / self.square_m), np.int64)

    def centres_of(self, squares: Ints) -> Floats:
        return (squares + 0.5) * self.square_m

    def describe(self, column: float, row: float) -> dict[str, Any]:
        """A square's name and centre."""
        lat, lon = self.point_to_degrees(*self.centres_of(np.array((column, row))).tolist())
        return {"square": f"{column:.0f}:{row:.0f}", "lat": lat, "lon": lon}


def distance_m(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    lat1, lon1, lat2, lon2 = np.broadcast_arrays(lat1, lon1, lat2, lon2)
    return np.asarray(_EARTH.inv(lon1, lat1, lon2, lat2)[2])
