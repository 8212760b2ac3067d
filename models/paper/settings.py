"""The published settings, and what a job's options make of them."""

from dataclasses import asdict
from typing import NamedTuple, Self

from models.options import Activation, Fingerprint, Options

EPOCHS = {"quick": 10, "normal": 45, "thorough": 105}  # The paper gives no number.


class Settings(NamedTuple):
    epochs: int
    fine_epochs: int
    fingerprint: Fingerprint = "united-direct"
    image_size: int = 224
    max_cells: int = 74  # Three columns each fill 224 pixels.
    resource_blocks: int = 50
    augment: bool = True
    learning_rate: float = 0.001
    activation: Activation = "selu"
    hidden_layers: int = 2
    batch_size: int = 32

    @classmethod
    def of(cls, options: Options) -> Self:
        epochs = options.epochs or EPOCHS[options.effort]
        chosen = {name: value for name, value in asdict(options).items() if name in cls._fields and value is not None}
        return cls(**{"epochs": epochs, "fine_epochs": epochs, **chosen})
