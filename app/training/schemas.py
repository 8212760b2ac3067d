"""A job on the wire."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.names import DEFAULT_SITE, SiteName
from app.tables import Job
from app.training.jobs import notice
from models.options import Options, RecipeName

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class TrainRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"site": DEFAULT_SITE}]})

    site: SiteName | None = Field(None, description="By default the key's only site, or else `default`.")
    recipe: RecipeName = "standard"
    options: Options = Options()

    @model_validator(mode="after")
    def _options_suit_recipe(self) -> Self:
        self.options.require_used_by(self.recipe)
        return self


class JobReply(BaseModel):
    model_config = ConfigDict(title="Job")

    id: str
    site: str
    recipe: str
    options: dict[str, Any]
    state: State
    stage: str | None = Field(description="The stage under way, or the one in which the job ended.")
    progress: float = Field(description="From 0 to 1.")
    eta_s: float | None = Field(description="An estimate of the seconds left, once there is one.")
    history: list[dict[str, Any]] = Field(description="`{stage, localizer, step, loss}` as it trains. Empty in lists.")
    model_id: str | None
    activated: bool = Field(description="Whether the job made its model the site's active one.")
    not_activated_reason: str | None
    error: str | None = Field(description="Why the job failed.")
    notice: str | None = Field(description="Why an unfinished job is getting nowhere: no worker is alive, say.")
    attempt: int = Field(description="Rises by one each time a worker takes the job.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job, history: list[Any], live_workers: set[str]) -> Self:
        stored = {name: getattr(job, name) for name in cls.model_fields.keys() - {"history", "notice"}}
        return cls(**stored, history=history, notice=notice(job, live_workers))
