from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from app.migrating import migrate_tables
from app.tables import Base
from tests.processes import Deployment


def schema_of(engine):
    inspector = sa.inspect(engine)
    parts = ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints")
    described = {
        (table, part): repr(getattr(inspector, f"get_{part}")(table))
        for table in set(inspector.get_table_names()) - {"alembic_version"}
        for part in (*parts, *(["table_options"] if engine.name == "sqlite" else []))
    }
    if engine.name == "sqlite":
        with engine.connect() as connection:
            counting = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            described["never reused ids"] = connection.exec_driver_sql(counting).all()
    return described


def test_the_migrations_build_exactly_the_schema(deployment, tmp_path, new_database_url):
    migrate_tables(deployment.settings)

    with Deployment(tmp_path / "declared", new_database_url()) as declared:
        Base.metadata.create_all(declared.database.engine)
        assert schema_of(deployment.database.engine) == schema_of(declared.database.engine)


def test_migrating_twice_at_once_is_harmless(deployment):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(deployment.run, ["migrate"] * 2))

    assert [run.returncode for run in runs] == [0, 0], [run.stderr for run in runs]
    assert set(Base.metadata.tables) <= set(sa.inspect(deployment.database.engine).get_table_names())
