"""The trained `paper` localizers, without torch."""

from dataclasses import dataclass

import numpy as np
from onnxruntime import InferenceSession

from models.archive import Parts
from models.arrays import Floats, Ints
from models.image import Image, united_direct
from models.localizers import Scores, open_network
from models.paper.pictures import Frame


@dataclass(frozen=True)
class PaperLocalizers:
    frame: Frame
    squares: Ints
    centres: Floats
    network: InferenceSession

    def framed(self, image: Image) -> Image:
        return self.frame.around(image)

    def score(self, images: list[Image]) -> list[Scores | None]:
        return list(map(self._score, images))

    def _score(self, image: Image) -> Scores | None:
        picture = united_direct(self.framed(image))
        if not picture.any():
            return None
        return scores_of(self.squares, self.centres, self.network.run(None, {"pictures": picture[None]})[0][0])


def scores_of(squares: Ints, centres: Floats, probabilities: Floats) -> Scores:
    coarse, fine = probabilities
    return Scores(squares, centres, coarse, fine, np.empty(0))


def open_localizers(parts: Parts) -> PaperLocalizers:
    frame = Frame(parts["frame/cells"], int(parts["frame/resource_blocks"].item()))
    return PaperLocalizers(frame, parts["squares"], parts["centres"], open_network(parts["network.onnx"].tobytes()))
