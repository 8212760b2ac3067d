"""The trained `standard` localizers, without torch."""

from typing import Any

from onnxruntime import InferenceSession

from models.archive import Parts, read_json, read_table
from models.image import Image
from models.localizers import Scores, open_network
from models.sharing import in_halves
from models.standard.evidence import Evidence, Tables, gatherer
from models.standard.motion import Motion
from models.standard.radio_map import RadioMap
from models.standard.sectors import Sectors
from models.standard.tuning import Tuning


class StandardLocalizers:
    def __init__(self, tables: Tables, network: InferenceSession) -> None:
        self.tables, self._gather, self._network = tables, gatherer(tables), network
        self._outputs = [output.name for output in network.get_outputs()]

    def framed(self, image: Image) -> Image:
        return image

    def score(self, images: list[Image]) -> list[Scores | None]:
        return in_halves(self._score, images)

    def _score(self, images: list[Image]) -> list[Scores | None]:
        gathered = list(map(self._gather, images))
        return [self._weigh(evidence) if evidence else None for evidence in gathered]

    def _weigh(self, evidence: Evidence) -> Scores:
        inputs = {"pixels": evidence.pixels, "square": evidence.square, "journey": evidence.journey}
        both = self._network.run(self._outputs, inputs)[0]
        return Scores(evidence.squares, evidence.xy, both[0], both[1], evidence.doubts)


def tuning_of(values: dict[str, Any]) -> Tuning:
    """All floats, so that every model shares one compiled filter."""
    return Tuning(**{name: float(value) for name, value in values.items()})


def open_localizers(parts: Parts) -> StandardLocalizers:
    tables = Tables(
        sectors=read_table(parts, "sectors", Sectors),
        radio=read_table(parts, "radio", RadioMap),
        motion=read_table(parts, "motion", Motion),
        tuning=tuning_of(read_json(parts, "tuning")),
        square_m=float(parts["square_m"]),
    )
    return StandardLocalizers(tables, open_network(parts["network.onnx"].tobytes()))
