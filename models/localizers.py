"""What every recipe's trained localizers do, and which module serves and trains each recipe."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

import onnxruntime

from models.archive import Parts
from models.arrays import Floats, Ints
from models.image import Image

if TYPE_CHECKING:
    from models.options import Options
    from models.progress import Progress
    from models.survey import Survey

# Each package has `serving.open_localizers` and, apart because it imports torch, `recipe.fit`.
RECIPES = {"standard": "models.standard", "paper": "models.paper"}


class Scores(NamedTuple):
    """Both localizers' answers for one window. Squares that are not listed have no chance."""

    squares: Ints  # [candidates, 2] column and row
    xy: Floats  # [candidates, 2] where in each square the device would be
    coarse: Floats  # [candidates] probabilities
    fine: Floats
    doubts: Floats  # the recipe's own signs of a poor answer, for the radius


class Localizers(Protocol):
    def framed(self, image: Image) -> Image:
        """The image with the columns that these localizers read."""

    def score(self, images: list[Image]) -> list[Scores | None]:
        """None for an image that no square could have given."""


class Fitted(NamedTuple):
    parts: Parts  # what `open_localizers` needs
    trials: list[tuple[Scores, Floats]]  # scores and true positions of windows from tracks that were not trained on
    notes: list[str]  # for the report


def open_localizers(recipe: str, parts: Parts) -> Localizers:
    opener: Callable[[Parts], Localizers] = import_module(f"{RECIPES[recipe]}.serving").open_localizers
    return opener(parts)


def fit_localizers(recipe: str, survey: "Survey", options: "Options", progress: "Progress") -> Fitted:
    fitted: Fitted = import_module(f"{RECIPES[recipe]}.recipe").fit(survey, options, progress)
    return fitted


def open_network(onnx_model: bytes) -> onnxruntime.InferenceSession:
    """One thread: a query is too small to share out, and more API processes use more cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # It would hold on to memory, for no gain in speed.
    return onnxruntime.InferenceSession(onnx_model, options, providers=["CPUExecutionProvider"])
