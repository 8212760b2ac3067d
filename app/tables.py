"""The schema, the same on SQLite and PostgreSQL. `migrations/` builds it."""

import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Any

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# A site's scans take their ids from a range of its own, so that finding them needs no second index.
SCAN_IDS_PER_SITE = 10**11


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """24 hex digits that sort by time of creation, so that an id is also a cursor for paging."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones and PostgreSQL answers in the session's: both give UTC through this."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


# Only a key declared INTEGER is SQLite's own row id.
Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Id = Annotated[str, mapped_column(primary_key=True, default=new_id)]
OfSite = Annotated[str, mapped_column(sa.ForeignKey("sites.name", ondelete="CASCADE"), index=True)]
CreatedAt = Annotated[datetime, mapped_column(default=now)]


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: sa.Text,
        float: sa.Double,
        datetime: UtcTime,
        dict[str, Any]: sa.JSON,
        list[Any]: sa.JSON(none_as_null=True),
    }


class Site(Base):
    """Whoever changes a site's surveys or models locks this row first."""

    __tablename__ = "sites"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    active_model_id: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0)  # Rises whenever the scans change.
    scan_ids_used: Mapped[int] = mapped_column(Int64, default=0)
    scans: Mapped[int] = mapped_column(Int64, default=0)
    readings: Mapped[int] = mapped_column(Int64, default=0)
    created_at: Mapped[CreatedAt]

    @property
    def scan_ids(self) -> tuple[int, int]:
        """The first and the last id given to a scan of this site."""
        first = self.id * SCAN_IDS_PER_SITE
        return first, first + self.scan_ids_used - 1


class Survey(Base):
    __tablename__ = "surveys"

    id: Mapped[Id]
    site: Mapped[OfSite]
    name: Mapped[str | None]
    format: Mapped[str]
    tracks: Mapped[int]
    scans: Mapped[int]
    new_scans: Mapped[int]
    readings: Mapped[int]
    cells: Mapped[int]
    skipped: Mapped[dict[str, Any]]
    skipped_lines: Mapped[dict[str, Any]]
    flagged: Mapped[dict[str, Any]]
    warnings: Mapped[list[Any]]
    first_time_ms: Mapped[int | None] = mapped_column(Int64)
    last_time_ms: Mapped[int | None] = mapped_column(Int64)
    has_untimed_scans: Mapped[bool]
    west: Mapped[float]
    south: Mapped[float]
    east: Mapped[float]
    north: Mapped[float]
    created_at: Mapped[CreatedAt]


class SurveyRun(Base):
    """A run of consecutive scan ids in a survey. One that overlaps no other survey is a single run."""

    __tablename__ = "survey_runs"

    survey_id: Mapped[str] = mapped_column(sa.ForeignKey("surveys.id", ondelete="CASCADE"), primary_key=True)
    first_scan_id: Mapped[int] = mapped_column(Int64, primary_key=True)
    last_scan_id: Mapped[int] = mapped_column(Int64)


class Scan(Base):
    """Scans and readings have no foreign keys: checking them row by row would take longer than the bulk load."""

    __tablename__ = "scans"

    id: Mapped[int] = mapped_column(Int64, primary_key=True, autoincrement=False)
    track_id: Mapped[int] = mapped_column(Int64)  # One upload's scans of one name, and those that overlap them.
    track: Mapped[str | None]  # As the file named it.
    time_ms: Mapped[int | None] = mapped_column(Int64)
    lat: Mapped[float]
    lon: Mapped[float]
    accuracy: Mapped[float | None]
    flag: Mapped[str | None]


class Reading(Base):
    __tablename__ = "readings"
    __table_args__ = ({"sqlite_with_rowid": False},)

    scan_id: Mapped[int] = mapped_column(Int64, primary_key=True)
    ordinal: Mapped[int] = mapped_column(primary_key=True)  # Its place in the scan.
    mcc: Mapped[int | None]
    mnc: Mapped[int | None]
    tac: Mapped[int | None]
    earfcn: Mapped[int | None]
    pci: Mapped[int | None]
    eci: Mapped[int | None]
    serving: Mapped[bool | None]
    rsrp: Mapped[float | None]
    rsrq: Mapped[float | None]
    rssi: Mapped[float | None]
    sinr: Mapped[float | None]
    ta: Mapped[int | None]


class StoredModel(Base):
    __tablename__ = "models"

    id: Mapped[Id]
    site: Mapped[OfSite]
    recipe: Mapped[str]
    format_version: Mapped[int]
    sha256: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(Int64)
    memory_bytes: Mapped[int] = mapped_column(Int64)
    created_at: Mapped[CreatedAt]
    report: Mapped[dict[str, Any]]
    cells: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # {"pcis", "ecis"}, to choose a site unloaded.
    content: Mapped[bytes] = mapped_column(deferred=True)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="state"),
    )

    id: Mapped[Id]
    site: Mapped[OfSite]
    recipe: Mapped[str]
    options: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(default="queued")
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    eta_s: Mapped[float | None]
    history: Mapped[list[Any]] = mapped_column(default=list)
    attempt: Mapped[int] = mapped_column(default=0)
    tries: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    model_id: Mapped[str | None]
    activated: Mapped[bool] = mapped_column(default=False)
    not_activated_reason: Mapped[str | None]
    error: Mapped[str | None]
    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Artefact(Base):
    """The result of a job's finished stage."""

    __tablename__ = "artefacts"

    job_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[Id]
    seen_at: Mapped[datetime]


class Key(Base):
    """Never deleted, and changed only by revocation: so two counts tell an API process whether any key changed."""

    __tablename__ = "keys"

    id: Mapped[Id]
    name: Mapped[str | None]
    sha256: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[str]
    sites: Mapped[list[Any] | None]  # Null: every site.
    rate_limit: Mapped[int | None]  # Requests a minute.
    created_at: Mapped[CreatedAt]
    revoked_at: Mapped[datetime | None]


class KeyUse(Base):
    """A key's rate limit as all the API processes share it: see `app.keys.rates`."""

    __tablename__ = "key_uses"

    key_id: Mapped[str] = mapped_column(sa.ForeignKey("keys.id", ondelete="CASCADE"), primary_key=True)
    full_at_s: Mapped[float] = mapped_column(default=0)
