"""A trained model, as it is stored and as it answers."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.archive import Parts, read_json, read_table, unpack
from models.arrays import Floats, Ints
from models.belonging import log_odds_of_belonging
from models.cells import UNKNOWN, CellTable, Match
from models.errors import CorruptModelError, NotHereError
from models.estimates import estimate
from models.grid import Grid, square_name
from models.image import draw, silence_s, united_direct
from models.localizers import Scores, open_localizers
from models.radius import RadiusRule, radius_m
from models.scans import EARFCN, ECI, FIELDS, PCI, Window

FORMAT_VERSION = 1
LOST_AFTER_S = 30  # A device that has heard none of the site's cells for this long has left it.
NAMED_CELLS = 5


class Fix(NamedTuple):
    lat: float
    lon: float
    radius_m: float
    centroid: tuple[float, float]
    grid: list[dict[str, Any]]
    warnings: list[str]
    fit: float  # the log-odds that the window is this site's


class Answer(NamedTuple):
    """A fix, still in metres."""

    scores: Scores
    position: Floats
    signs: Floats
    fit: float
    unknown: list[Floats]  # a reading of each cell that the model lacks


class Coverage(NamedTuple):
    """Each surveyed square."""

    squares: Ints
    tracks: Ints
    scans: Ints
    error_m: Floats  # the mean on validation tracks; NaN where they did not go


class Model:
    def __init__(self, parts: Parts) -> None:
        about = read_json(parts, "model.json")
        if about["format_version"] != FORMAT_VERSION:
            raise CorruptModelError(f"The model has format {about['format_version']}: a later release made it.")
        self.recipe: str = about["recipe"]
        self.report: dict[str, Any] = about["report"]
        self.grid = Grid(**about["grid"])
        self.table = read_table(parts, "cells", CellTable)
        self.radius = read_table(parts, "radius", RadiusRule)
        self.coverage = read_table(parts, "coverage", Coverage)
        self.localizers = open_localizers(self.recipe, parts)
        self.nbytes = sum(part.nbytes for part in parts.values())

    @classmethod
    def load(cls, content: bytes) -> Self:
        """Open a stored model and answer once, so that no query waits for code to be compiled."""
        try:
            model = cls(unpack(content))
        except KeyError as error:
            raise CorruptModelError(f"The model lacks its part {error}.") from error
        reading = np.full((1, len(FIELDS)), np.nan)
        reading[0, PCI] = model.table.pci[model.table.readings.argmax()]
        if reading[0, PCI] == UNKNOWN:
            reading[0, [PCI, ECI]] = np.nan, model.table.eci[0]
        with suppress(NotHereError):
            model.locate(Window(np.zeros(1), np.arange(2), reading), top_k=1, confidence=0.9)
        return model

    @cached_property
    def pcis(self) -> frozenset[int]:
        return frozenset(self.table.pci.tolist()) - {UNKNOWN}

    @cached_property
    def ecis(self) -> frozenset[int]:
        return frozenset(self.table.eci.tolist())

    def answer(self, window: Window) -> Answer:
        """Raises NotHereError, with the reason, for a window that is not this site's."""
        image, match = draw(self.table, window)
        readings = window.readings[len(window.readings) - len(match.identity_of_reading) :]
        fit = log_odds_of_belonging(self.table, match, readings)
        if fit <= 0 or not len(image.cells):
            raise NotHereError(_why_foreign(match))
        if silence_s(image) > LOST_AFTER_S:
            raise NotHereError(f"None of the cells heard in the last {LOST_AFTER_S} s was surveyed on this site.")
        scores = self.localizers.score(image)
        if scores is None:
            raise NotHereError("The survey heard this window's cells too seldom to place it. Survey there again.")
        pairs = zip(match.example.tolist(), match.cell.tolist(), strict=True)
        return Answer(scores, *estimate(scores), fit, [readings[example] for example, cell in pairs if cell == UNKNOWN])

    def locate(self, window: Window, top_k: int, confidence: float) -> Fix:
        """`top_k` 0 lists every square that has a chance."""
        scores, position, signs, fit, unknown = self.answer(window)
        best = (-scores.fine).argsort(kind="stable")[: top_k or None]
        squares, probabilities = scores.squares.take(best, axis=0).tolist(), scores.fine.take(best).tolist()
        (lat, lon), *centres = map(self.grid.point_to_degrees, (position.tolist(), *map(self.grid.centre_of, squares)))
        grid = [
            {"square": square_name(*square), "lat": centre[0], "lon": centre[1], "probability": probability}
            for square, centre, probability in zip(squares, centres, probabilities, strict=True)
        ]
        radius = round(radius_m(self.radius, signs, float(confidence)), 1)
        return Fix(lat, lon, radius, centres[0], grid, _warnings(unknown), fit)

    def image(self, window: Window) -> tuple[list[dict[str, Any]], NDArray[np.uint8]]:
        """The window's cells, and its united-direct image with three columns for each."""
        image, match = draw(self.table, window)
        if not len(image.cells):
            raise NotHereError(_why_foreign(match))
        image = self.localizers.framed(image)
        eci_of_cell = dict(zip(self.table.cell_of_eci.tolist(), self.table.eci.tolist(), strict=True))
        names = [
            {"earfcn": self.table.earfcn[cell], "pci": self.table.pci[cell], "eci": eci_of_cell.get(cell, UNKNOWN)}
            for cell in image.cells.tolist()
        ]
        cells = [{field: None if value == UNKNOWN else int(value) for field, value in name.items()} for name in names]
        return cells, united_direct(image)


def _why_foreign(match: Match) -> str:
    known = int((match.cell != UNKNOWN).sum())
    if not known:
        return "None of the window's cells was surveyed on this site."
    return (
        f"{known} of the window's {len(match.cell)} cells share a PCI with cells of this site, but no ECI confirms "
        "them, and a window from elsewhere would match as well by chance."
    )


def _warnings(unknown: list[Floats]) -> list[str]:
    if not unknown:
        return []
    names = [
        " ".join(f"{FIELDS[field].upper()} {row[field]:.0f}" for field in (EARFCN, PCI, ECI) if row[field] >= 0)
        for row in unknown[:NAMED_CELLS]
    ]
    more = f", and {len(unknown) - NAMED_CELLS} more" if len(unknown) > NAMED_CELLS else ""
    return [f"Cells that were not surveyed here were ignored: {', '.join(names)}{more}."]
