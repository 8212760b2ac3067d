"""What each of the paper's studies varies. Light, so that the command line can list them."""

from typing import Any, Literal, NamedTuple, get_args

from models.options import Activation, Fingerprint

StudyName = Literal[
    "stability", "fingerprint", "learning-rate", "activation", "hidden-layers", "batch-size", "comparison"
]


class Study(NamedTuple):
    title: str
    varied: str  # an option, or "method"
    values: tuple[Any, ...]
    fingerprints: tuple[Fingerprint, ...] = ()  # each is tried at every value


METHODS = ("knn", "wknn", "svm", "grnn", "mlp", "cnn", "paper", "standard")

# Stability trains nothing, and has a module of its own.
STUDIES = {
    "fingerprint": Study(
        "Fingerprint by square size (figure 9)", "square_m", (5, 10, 15, 20, 25), get_args(Fingerprint)
    ),
    "learning-rate": Study("Learning rate (figure 12)", "learning_rate", (0.0001, 0.0005, 0.001, 0.005, 0.01)),
    "activation": Study("Activation (figure 13)", "activation", get_args(Activation)),
    "hidden-layers": Study("Hidden layers (figure 14)", "hidden_layers", (1, 2, 3, 4, 5)),
    "batch-size": Study("Batch size (figure 15)", "batch_size", (8, 16, 32, 64, 128)),
    "comparison": Study("Comparison (figure 16)", "method", METHODS),
}
