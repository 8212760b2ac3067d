"""The baseline for storage: polars and the bare driver, with one table that has no key and no checks."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import polars as pl
import psycopg

from benchmarks.usage import Usage, timed
from tests.processes import Deployment

ROWS_AT_ONCE = 20_000


def load(deployment: Deployment, database_pids: list[int], csv: bytes) -> Usage:
    """Parses native CSV and stores its rows."""
    with _connected(deployment) as connection:
        connection.execute("DROP TABLE IF EXISTS bare")
        connection.commit()
        with _timed_here(database_pids) as usage:
            rows = pl.read_csv(csv, schema_overrides={"time": pl.Datetime("ms", "UTC")})
            rows = rows.with_columns(pl.col("time").dt.epoch("ms"))
            kinds = {name: "float8" if kind.is_float() else "bigint" for name, kind in rows.schema.items()}
            connection.execute(f"CREATE TABLE bare ({', '.join(map(' '.join, kinds.items()))})")
            if isinstance(connection, sqlite3.Connection):
                connection.executemany(f"INSERT INTO bare VALUES ({', '.join('?' * rows.width)})", rows.iter_rows())
            else:
                with connection.cursor().copy("COPY bare FROM STDIN (FORMAT csv)") as copy:
                    for some in rows.iter_slices(ROWS_AT_ONCE):
                        copy.write(some.write_csv(include_header=False))
            connection.commit()
    return usage


def read(deployment: Deployment, database_pids: list[int]) -> Usage:
    """Fetches the rows that `load` stored, and does nothing with them."""
    with _connected(deployment) as connection, _timed_here(database_pids) as usage:
        if isinstance(connection, sqlite3.Connection):
            cursor = connection.execute("SELECT * FROM bare")
            while cursor.fetchmany(ROWS_AT_ONCE):
                pass
        else:
            with connection.cursor().copy("COPY bare TO STDOUT (FORMAT csv)") as copy:
                for _ in copy:
                    pass
    return usage


def delete(deployment: Deployment, database_pids: list[int]) -> Usage:
    """Deletes them by a condition, as one must where other sites share the table."""
    with _connected(deployment) as connection, _timed_here(database_pids) as usage:
        connection.execute("DELETE FROM bare WHERE time > 0")
        connection.commit()
    return usage


@contextmanager
def _connected(deployment: Deployment) -> Iterator[sqlite3.Connection | psycopg.Connection]:
    if deployment.database_url:
        with psycopg.connect(deployment.database_url) as connection:
            yield connection
    else:
        with closing(sqlite3.connect(deployment.folder / "bare.db")) as file:
            file.execute("PRAGMA journal_mode=WAL")
            yield file


@contextmanager
def _timed_here(database_pids: list[int]) -> Iterator[Usage]:
    with timed(*database_pids) as usage:
        before_s = time.process_time()
        yield usage
        own_s = time.process_time() - before_s
    usage.cpu_s += own_s
