"""What a user may choose about a training job."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

RecipeName = Literal["standard", "paper"]
Effort = Literal["quick", "normal", "thorough"]


def _option(default: Any, description: str, **limits: float) -> Any:
    return field(default=default, metadata={"description": description, **limits})


@dataclass(frozen=True)
class Options:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}

    square_m: float = _option(15.0, "The width of a square, in metres.", ge=2, le=1000)
    seed: int = _option(0, "The same seed and scans give the same model on the same machine.", ge=0, le=2**32 - 1)
    effort: Effort = _option("normal", "How much time to spend on accuracy.")
    epochs: int | None = _option(None, "Passes over the training windows; `effort` sets the default.", ge=1, le=1000)
