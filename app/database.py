"""Transactions that mean the same on SQLite and on PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.orm import Session

from app.settings import Settings

# SQLite has one writer at a time, and a large upload keeps the others waiting.
SQLITE_BUSY_TIMEOUT_S = 120
# What SQLAlchemy raises when the database, rather than the statement, is at fault.
OUTAGE_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.make_data_dir()
        file = settings.data_dir / "cellfix.db"
        if not file.exists():
            file.touch(mode=0o600)
        return sa.URL.create("sqlite", database=str(file))
    url = sa.make_url(settings.database_url.get_secret_value())
    return url.set(drivername="postgresql+psycopg") if url.drivername.startswith("postgres") else url


class Database:
    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = _sqlite_engine(url)
            self._reading: sa.Engine = self.engine
            self._writing: sa.Engine = self.engine.execution_options(begin="BEGIN IMMEDIATE")
        else:
            self.engine = _postgresql_engine(url, settings.connect_timeout_s)
            self._reading = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._writing = self.engine

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session that sees one snapshot throughout. Its objects stay usable afterwards."""
        with Session(self._reading) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction, committed unless the block raises. On SQLite it holds the write lock from the start."""
        with Session(self._writing, expire_on_commit=False) as session, session.begin():
            yield session


def _engine(url: sa.URL, **connect_args: object) -> sa.Engine:
    # Threads bound the connections in use, so no one waits for the pool. Parameters may be positions: keep them
    # out of error messages.
    return sa.create_engine(url, connect_args=connect_args, max_overflow=-1, pool_pre_ping=True, hide_parameters=True)


def _postgresql_engine(url: sa.URL, timeout_s: int) -> sa.Engine:
    return _engine(url, connect_timeout=timeout_s, tcp_user_timeout=30_000, keepalives_idle=10, keepalives_interval=5)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = _engine(url, timeout=SQLITE_BUSY_TIMEOUT_S, isolation_level=None)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=16000000"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # The driver would begin only at the first write: too late for a snapshot, or to wait for the lock.
        connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))

    return engine
