"""What a user may choose about a training job."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal

RecipeName = Literal["standard", "paper"]
Effort = Literal["quick", "normal", "thorough"]
Fingerprint = Literal["rssi-branch", "rsrp-branch", "united-branch", "united-direct"]
Activation = Literal["sigmoid", "tanh", "relu", "leaky-relu", "selu"]

PAPER_ONLY = "`paper` recipe only."


def _option(default: Any, description: str, **limits: float) -> Any:
    return field(default=default, metadata={"description": description, **limits})


def _paper(description: str, **limits: float) -> Any:
    """None stands for the published value, so that a choice can be told from a default."""
    return _option(None, f"{description} {PAPER_ONLY}", **limits)


@dataclass(frozen=True)
class Options:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}

    square_m: float = _option(15.0, "The width of a square, in metres.", ge=2, le=1000)
    seed: int = _option(0, "The same seed and scans give the same model on the same machine.", ge=0, le=2**32 - 1)
    effort: Effort = _option("normal", "How much time to spend on accuracy.")
    epochs: int | None = _option(None, "Passes over the training windows; `effort` sets the default.", ge=1, le=1000)

    fingerprint: Fingerprint | None = _paper("The levels in the image; by default united-direct.")
    image_size: int | None = _paper("The side to which images are resized; by default 224.", ge=16, le=448)
    max_cells: int | None = _paper("The most heard cells get columns; by default 74.", ge=1, le=512)
    resource_blocks: int | None = _paper("The bandwidth, to derive a missing RSSI; by default 50.", ge=1, le=100)
    augment: bool | None = _paper("Enlarge, rotate and crop the training images; by default true.")
    learning_rate: float | None = _paper("Adam's first rate; by default 0.001.", gt=0, le=1)
    activation: Activation | None = _paper("Of the hidden layers; by default selu.")
    hidden_layers: int | None = _paper("In each localizer; by default 2.", ge=1, le=10)
    batch_size: int | None = _paper("Windows in a step; by default 32.", ge=2, le=512)
    fine_epochs: int | None = _paper("Epochs of the fine localizer; by default `epochs`.", ge=1, le=1000)

    def require_used_by(self, recipe: str) -> None:
        """Raise ValueError if the recipe would ignore an option that was chosen."""
        papers = (option.name for option in fields(self) if option.metadata["description"].endswith(PAPER_ONLY))
        chosen = [name for name in papers if getattr(self, name) is not None]
        if chosen and recipe != "paper":
            raise ValueError(
                f"The {recipe} recipe does not use {', '.join(chosen)}. Choose the paper recipe, or leave that out."
            )
