"""Frames as GeoJSON. This imports polars, so it runs in a child process."""

from pathlib import Path

import numpy as np
import polars as pl

from models.grid import Grid

DECIMALS = 6  # of a degree: 11 cm
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2  # anticlockwise, and closed
POSITION = pl.concat_arr(pl.col("lon", "lat").round(DECIMALS))


def features(frame: pl.DataFrame, geometry: str) -> pl.Series:
    """A feature for each row, as JSON text. Every column but `coordinates` is a property."""
    feature = pl.struct(
        type=pl.lit("Feature"),
        geometry=pl.struct(pl.lit(geometry).alias("type"), "coordinates"),
        properties=pl.struct(pl.exclude("coordinates")),
    )
    return frame.select(feature.struct.json_encode().alias("feature")).to_series()


def square_features(frame: pl.DataFrame, grid: Grid) -> pl.Series:
    """The outline of the square that each row's `column` and `row` name."""
    if frame.is_empty():
        return pl.Series(dtype=pl.String)
    frame = frame.sort("column", "row")
    corners = grid.centres_of(frame.select("column", "row").to_numpy())[:, None] + CORNERS * grid.square_m
    lat, lon = grid.to_degrees(corners.reshape(-1, 2))
    rings = np.column_stack((lon, lat)).round(DECIMALS).reshape(-1, 1, len(CORNERS), 2)
    name = pl.format("{}:{}", "column", "row").alias("square")
    return features(frame.select(name, pl.exclude("column", "row"), coordinates=pl.Series(rings)), "Polygon")


def write(output: Path, *parts: pl.Series) -> None:
    with output.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[\n')
        file.write(",\n".join(part.str.join(",\n").item() for part in parts if len(part)))
        file.write("\n]}\n")
