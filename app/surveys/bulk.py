"""Frames to tables and back, by each driver's fastest way, inside the session's transaction."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.tables import Base

ROWS_AT_ONCE = 20_000
# SQLite takes 32,766 values in a statement, and many rows in one are twice as fast as one each.
SQLITE_ROWS_A_STATEMENT = 100


def write_frame(session: Session, table: type[Base], frame: pl.DataFrame) -> None:
    """Inserts the frame, whose columns are named as the table's."""
    frame = frame.select(column for column in frame if column.null_count() < frame.height)
    if frame.is_empty():
        return
    frame = frame.cast({pl.Boolean: pl.Int8})
    target = f"{table.__tablename__} ({', '.join(frame.columns)})"
    with _cursor(session) as cursor:
        if _is_sqlite(session):
            _insert(cursor, target, frame)
            return
        format = "csv" if pl.String in frame.dtypes else "text"  # Only strings need quotes, which take longer to read.
        with cursor.copy(f"COPY {target} FROM STDIN (FORMAT {format}, DELIMITER ',', NULL '')") as copy:
            for rows in frame.iter_slices(ROWS_AT_ONCE):
                copy.write(rows.write_csv(include_header=False))


def read_frame(
    session: Session, table: type[Base], schema: dict[str, Any], *where: sa.ColumnElement[bool]
) -> pl.DataFrame:
    """The schema's columns, in no particular order of rows. The conditions may hold only numbers."""
    flags = [name for name, kind in schema.items() if kind == pl.Boolean]
    columns = table.__table__.c
    query = sa.select(*(sa.cast(columns[name], sa.Integer) if name in flags else columns[name] for name in schema))
    sql = str(query.where(*where).compile(session.get_bind(), compile_kwargs={"literal_binds": True}))
    as_read = schema | dict.fromkeys(flags, pl.Int8)
    parts = [pl.DataFrame(schema=as_read)]
    with _cursor(session) as cursor:
        if _is_sqlite(session):
            cursor.execute(sql)
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                parts.append(pl.DataFrame(rows, as_read, orient="row"))
        else:
            text = io.BytesIO()
            with cursor.copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)") as copy:
                text.writelines(copy)
            if text.tell():
                parts.append(pl.read_csv(text.getvalue(), has_header=False, schema=as_read))
    return pl.concat(parts).cast(dict.fromkeys(flags, pl.Boolean))


def _insert(cursor: Any, target: str, frame: pl.DataFrame) -> None:
    # The driver is several times slower with None than with a number. SQLite stores NaN as NULL, and 7.0 as 7.
    gappy = [column.name for column in frame if column.dtype.is_numeric() and column.has_nulls()]
    frame = frame.with_columns(pl.col(gappy).cast(pl.Float64).fill_null(float("nan")))
    row = f"({', '.join('?' * frame.width)})"
    step = SQLITE_ROWS_A_STATEMENT * frame.width
    for rows in frame.iter_slices(ROWS_AT_ONCE):
        values = list(chain.from_iterable(zip(*(column.to_list() for column in rows), strict=True)))
        for first in range(0, len(values), step):
            some = values[first : first + step]
            cursor.execute(f"INSERT INTO {target} VALUES {', '.join([row] * (len(some) // frame.width))}", some)


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


@contextmanager
def _cursor(session: Session) -> Iterator[Any]:
    """The driver's own cursor. An outage is raised as SQLAlchemy would raise it."""
    connection = session.connection()
    try:
        with closing(connection.connection.cursor()) as cursor:
            yield cursor
    except connection.dialect.loaded_dbapi.OperationalError as error:
        connection.invalidate()
        raise sa.exc.OperationalError(None, None, error) from error
