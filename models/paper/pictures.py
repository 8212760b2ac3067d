"""Equations 1 to 7. A picture is a united-direct image with the same columns for every window."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints
from models.image import (
    PICTURE_ROWS,
    PLANES,
    RSRP_PLANE,
    RSRQ_PLANE,
    RSSI_PLANE,
    USUAL_RSRQ_DB,
    Image,
    draw,
    united_direct,
)
from models.paper.settings import Settings
from models.windows import first_scans

if TYPE_CHECKING:
    from models.survey import Survey  # It imports scipy, which serving does without.

Pictures = NDArray[np.uint8]  # [windows, PICTURE_ROWS, 3 * cells]

RSSI_COLUMN, RSRP_COLUMN, DEVIATION_COLUMN = range(3)


class Frame(NamedTuple):
    """What all of a model's pictures share."""

    cells: Ints  # rising, and so in order of identity
    resource_blocks: int

    @classmethod
    def of(cls, survey: "Survey", settings: Settings) -> Self:
        cells, readings = np.unique(survey.cell, return_counts=True)
        return cls(np.sort(cells[np.argsort(-readings, kind="stable")[: settings.max_cells]]), settings.resource_blocks)

    def around(self, image: Image) -> Image:
        """The image with this frame's columns, and with RSSI derived where it is missing."""
        pixels: Floats = np.full((len(image.age_s), len(self.cells), len(PLANES)), np.nan, np.float32)
        pixels[:, np.isin(self.cells, image.cells)] = image.pixels[:, np.isin(image.cells, self.cells)]
        rsrp, rsrq, rssi = (pixels[:, :, plane] for plane in (RSRP_PLANE, RSRQ_PLANE, RSSI_PLANE))
        derived = rsrp - np.nan_to_num(rsrq, nan=USUAL_RSRQ_DB) + 10 * np.log10(self.resource_blocks)
        np.copyto(rssi, derived, where=np.isnan(rssi))
        return Image(self.cells, image.age_s, pixels)

    def pictures(self, survey: "Survey", newest: Ints) -> Pictures:
        """Of the windows that end with the `newest` scans, drawn as a query's would be."""
        pictures = np.empty((len(newest), PICTURE_ROWS, 3 * len(self.cells)), np.uint8)
        for index, ends in enumerate(zip(first_scans(survey.tracks)[newest], newest, strict=True)):
            pictures[index] = united_direct(self.around(draw(survey.table, survey.tracks.window(*ends))[0]))
        return pictures
