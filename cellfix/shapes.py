"""What the service takes and gives, as typed dictionaries. Times are RFC 3339 text. Its /docs explains each field."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str


class Reading(TypedDict, total=False):
    mcc: int | None
    mnc: int | None
    tac: int | None
    earfcn: int | None
    pci: int | None
    eci: int | None
    serving: bool | None
    rsrp: float | None
    rsrq: float | None
    rssi: float | None
    sinr: float | None
    ta: float | None


class Scan(TypedDict, total=False):
    time: str | float | None
    cells: Sequence[Reading]
    modem: str


class FileOptions(TypedDict, total=False):
    format: str | None
    timezone: str | None
    columns: Mapping[str, str] | None


class LocateOptions(TypedDict, total=False):
    site: str | None
    model_id: str | None
    top_k: int
    confidence: float


class Options(TypedDict, total=False):
    effort: str | None
    square_m: float | None
    epochs: int | None
    seed: int | None
    # The rest are the `paper` recipe's.
    fingerprint: str | None
    image_size: int | None
    max_cells: int | None
    resource_blocks: int | None
    augment: bool | None
    learning_rate: float | None
    activation: str | None
    hidden_layers: int | None
    batch_size: int | None
    fine_epochs: int | None


class Position(TypedDict):
    lat: float
    lon: float


class Square(Position):
    square: str
    probability: float


class Answer(TypedDict):
    site: str
    model_id: str
    position: Position
    radius_m: float
    confidence: float
    centroid: Position
    grid: list[Square]
    warnings: list[str]


class LocatedScan(TypedDict):
    track: int
    track_name: str | None
    time: str | None
    site: str | None
    radius_m: float | None
    true_lat: float | None
    true_lon: float | None
    error_m: float | None
    refused: str | None
    warning: str | None
    window_scans: int


class Point(TypedDict):
    type: Literal["Point"]
    coordinates: list[float]  # lon, lat


class Feature(TypedDict):
    type: Literal["Feature"]
    geometry: Point | None
    properties: LocatedScan


class LocatedTrack(TypedDict):
    type: Literal["FeatureCollection"]
    features: list[Feature]
    scans: int
    warnings: list[str]


class Extent(TypedDict):
    west: float
    south: float
    east: float
    north: float


class FileSummary(TypedDict):
    site: str
    name: str | None
    format: str
    tracks: int
    scans: int
    new_scans: int
    readings: int
    cells: int
    skipped: dict[str, int]
    skipped_lines: dict[str, list[int]]
    flagged: dict[str, int]
    warnings: list[str]
    extent: Extent
    first_time: str | None
    last_time: str | None


class Survey(FileSummary):
    id: str
    created_at: str


class Upload(Survey):
    is_new: bool


class DryRun(FileSummary):
    id: None
    preview: list[dict[str, Any]]


class Job(TypedDict):
    id: str
    site: str
    recipe: str
    options: dict[str, Any]
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    stage: str | None
    progress: float
    eta_s: float | None
    history: list[dict[str, Any]]
    model_id: str | None
    activated: bool
    not_activated_reason: str | None
    error: str | None
    notice: str | None
    attempt: int
    created_at: str
    started_at: str | None
    finished_at: str | None


class Model(TypedDict):
    id: str
    site: str
    recipe: str
    active: bool
    format_version: int
    sha256: str
    size_bytes: int
    created_at: str
    report: dict[str, Any]


class Coverage(TypedDict):
    tracks: int
    cells: int
    squares: int


class Site(TypedDict):
    name: str
    surveys: int
    scans: int
    readings: int
    extent: Extent | None
    coverage: Coverage | None
    active_model_id: str | None
    created_at: str


class Key(TypedDict):
    id: str
    name: str | None
    scope: str
    sites: list[str] | None
    rate_limit: int | None
    created_at: str
    revoked_at: str | None


class NewKey(Key):
    key: str
