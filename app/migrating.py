"""Bringing a database up to this release's schema."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.database import Database
from app.settings import Settings

MIGRATIONS = Path(__file__).parent.parent / "migrations"
_LOCK = int.from_bytes(b"cellfix")


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate_tables(settings: Settings) -> None:
    """All or nothing, and safe to run from several hosts at once."""
    database = Database(settings)
    with database.write() as session:
        if not database.is_sqlite:
            session.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            # Fail rather than wait on a table, with every query queued up behind.
            session.execute(sa.text("SET LOCAL lock_timeout = '30s'"))
        command.upgrade(alembic_config(session.connection()), "head")
    database.engine.dispose()
