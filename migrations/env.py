"""Run by `app.migrating`, which hands over the connection, or by the `alembic` command to draft a migration."""

from alembic import context
from sqlalchemy import Connection

from app.database import Database
from app.settings import Settings
from app.tables import Base


def run(connection: Connection) -> None:
    context.configure(
        connection,
        target_metadata=Base.metadata,
        render_as_batch=True,
        # The job queue keeps and migrates tables of its own.
        include_name=lambda name, kind, _: kind != "table" or name in Base.metadata.tables,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    with Database(Settings()).write() as session:
        run(session.connection())
