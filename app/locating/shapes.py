"""What /locate takes and gives. Requests are TypedDicts, which pydantic validates faster than models."""

from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from app import examples
from app.error_replies import Problem
from app.formats.window import Scan
from app.names import Id, SiteName

MAX_SCANS = 600
MAX_BATCH = 1000
TOP_K = 5
TOP_K_RANGE: dict[str, Any] = {"ge": 0, "le": 10**6}
CONFIDENCE = 0.9
CONFIDENCE_RANGE: dict[str, Any] = {"ge": 0.5, "le": 0.99}

Scans = Annotated[
    list[Scan],
    Field(
        min_length=1,
        max_length=MAX_SCANS,
        fail_fast=True,
        description="Oldest first, unless they carry times. The answer is the position at the newest.",
    ),
]


@with_config(ConfigDict(extra="forbid", json_schema_extra={"examples": [examples.WINDOW]}))
class LocateRequest(TypedDict):
    scans: Scans
    site: NotRequired[Annotated[SiteName | None, Field(description="Without it, the cells heard choose the site.")]]
    model_id: NotRequired[Annotated[Id | None, Field(description="A model other than the site's active one.")]]
    top_k: Annotated[int, Field(TOP_K, **TOP_K_RANGE, description="How many squares `grid` holds. 0: all of them.")]
    confidence: Annotated[float, Field(CONFIDENCE, **CONFIDENCE_RANGE, description="The chance that `radius_m` holds.")]


@with_config(ConfigDict(extra="forbid", json_schema_extra={"examples": [{"requests": [examples.WINDOW]}]}))
class BatchRequest(TypedDict):
    requests: Annotated[
        list[LocateRequest | Any],
        Field(max_length=MAX_BATCH, description="One that is not valid gets a problem as its result."),
    ]


class Position(BaseModel):
    lat: float
    lon: float


class Square(Position):
    square: str = Field(examples=["12:-3"])
    probability: float


class Answer(BaseModel):
    site: str
    model_id: str
    position: Position = Field(description="The estimate with the least expected error.")
    radius_m: float = Field(description="The device is this near `position`, with probability `confidence`.")
    confidence: float
    centroid: Position = Field(description="The centre of the likeliest square.")
    grid: list[Square] = Field(description="The likeliest squares, best first.")
    warnings: list[str]


class BatchReply(BaseModel):
    results: list[Answer | Problem] = Field(description="In the order of the requests.")


class ImageReply(BaseModel):
    cells: list[dict[str, Any]]
    pixels: list[list[int]] = Field(description="A row for each scan, oldest first, and three columns for each cell.")
