"""What /surveys takes and gives."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, computed_field

from app.error_replies import invalid
from app.names import Label, SiteName
from app.problems import InvalidError

_EPOCH = datetime.fromtimestamp(0, UTC)
_COLUMNS = TypeAdapter(dict[Label, Label])
Hidden = TypeVar("Hidden")
Unsent = Annotated[Hidden, Field(exclude=True)]


class ReadingOptions(BaseModel):
    """How to read a file. These may also come as fields of the form."""

    model_config = ConfigDict(extra="forbid")

    format: Label | None = Field(None, description="Needed only if the format is not recognised from the content.")
    timezone: Label | None = Field(None, description="For times that name no zone, such as `Europe/Berlin`.")
    columns: str | None = Field(
        None,
        max_length=4000,
        description='A JSON object from native names to the file\'s own, such as `{"rsrp": "Level"}`.',
    )

    def with_fields(self, fields: dict[str, str]) -> Self:
        try:
            return self.model_validate(self.model_dump() | {name: text for name, text in fields.items() if text})
        except ValidationError as error:
            raise invalid(error.errors()) from None

    def for_reader(self) -> dict[str, Any]:
        try:
            columns = _COLUMNS.validate_json(self.columns) if self.columns else None
        except ValidationError:
            raise InvalidError('columns: Give a JSON object of names, such as {"rsrp": "Level"}.') from None
        return {"format": self.format or None, "timezone": self.timezone or None, "columns": columns}


class UploadOptions(ReadingOptions):
    site: SiteName | None = Field(None, description="By default the key's only site, or else `default`.")
    name: Label | None = Field(None, description="By default the file's name.")
    dry_run: bool = Field(False, description="Show how the file would be read, and store nothing.")


ReadingQuery = Annotated[ReadingOptions, Query()]
UploadQuery = Annotated[UploadOptions, Query()]


class Extent(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    west: float
    south: float
    east: float
    north: float


class Summary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    site: str
    name: str | None
    format: str
    tracks: int
    scans: int
    new_scans: int = Field(description="The scans that no earlier survey had.")
    readings: int
    cells: int
    skipped: dict[str, int] = Field(description="Rows not stored, by reason.")
    skipped_lines: dict[str, list[int]] = Field(description="The first few lines of the file skipped for each reason.")
    flagged: dict[str, int] = Field(description="Scans stored but left out of training, by reason.")
    warnings: list[str]
    first_time_ms: Unsent[int | None]
    last_time_ms: Unsent[int | None]
    west: Unsent[float]
    south: Unsent[float]
    east: Unsent[float]
    north: Unsent[float]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extent(self) -> Extent:
        return Extent.model_validate(self)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_time(self) -> datetime | None:
        return _time(self.first_time_ms)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def last_time(self) -> datetime | None:
        return _time(self.last_time_ms)


class SurveyReply(Summary):
    id: str
    created_at: datetime


class DryRunReply(Summary):
    id: None = None
    preview: list[dict[str, Any]] = Field(description="The first readings, as they were understood.")


def _time(time_ms: int | None) -> datetime | None:
    return None if time_ms is None else _EPOCH + timedelta(milliseconds=time_ms)
