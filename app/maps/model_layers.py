"""A model's layers. Each function is a child process's task."""

from pathlib import Path

import polars as pl

from app.catalogue.store import open_model, read_content
from app.database import Database
from app.maps import geojson


def error(database: Database, output: Path, model_id: str) -> None:
    with database.read() as session:
        content = read_content(session, model_id)
    model = open_model(model_id, content)
    schema = {"square": pl.String, "tracks": pl.Int64, "scans": pl.Int64, "error_m": pl.Float64}
    places = pl.DataFrame(model.places(), schema=schema)
    indices = pl.col("square").str.split_exact(":", 1).cast(pl.Struct({"field_0": pl.Int64, "field_1": pl.Int64}))
    squares = places.with_columns(indices.struct.rename_fields(["column", "row"]), pl.col("error_m").round(1))
    geojson.write(output, geojson.square_features(squares.unnest("square"), model.grid))
