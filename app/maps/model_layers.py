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
    squares, tracks, scans, error_m = model.coverage
    column, row = squares.T
    frame = pl.DataFrame({"column": column, "row": row, "tracks": tracks, "scans": scans, "error_m": error_m})
    frame = frame.with_columns(pl.col("error_m").cast(pl.Float64).fill_nan(None).round(1))
    geojson.write(output, geojson.square_features(frame, model.grid))
