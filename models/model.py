"""A trained model, as it is stored and as it answers."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.archive import Parts, read_json, read_table, unpack
from models.arrays import Floats, Ints
from models.cells import UNKNOWN, CellTable
from models.compiled import outer
from models.errors import CorruptModelError, NotHereError
from models.estimates import estimate
from models.grid import Grid
from models.image import united_direct
from models.localizers import Scores, open_localizers
from models.radius import RadiusRule, radius_m
from models.ranking import smallest
from models.recognition import Recognition, recognise
from models.room import borrowed
from models.scans import EARFCN, ECI, FIELDS, PCI, Query, Window

FORMAT_VERSION = 1
LOST_AFTER_S = 30  # A device that has heard none of the site's cells for this long has left it.
NAMED_CELLS = 5
SELDOM_HEARD = "The survey heard this window's cells too seldom to place it. Survey there again."
REMEMBERED_SQUARES = 2048  # Under 1 MB. Projecting the five of an answer takes a tenth of its time.


class Fix(NamedTuple):
    lat: float
    lon: float
    radius_m: float
    centroid: tuple[float, float]
    grid: list[dict[str, Any]]
    warnings: list[str]
    fit: float  # the log-odds that the window is this site's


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
        self._describe = lru_cache(REMEMBERED_SQUARES)(self.grid.describe)
        self.nbytes = sum(part.nbytes for part in parts.values())

    @classmethod
    def load(cls, content: bytes) -> Self:
        """Open a stored model and answer once, so that no query waits for code to be compiled."""
        try:
            model = cls(unpack(content))
        except KeyError as error:
            raise CorruptModelError(f"The model lacks its part {error}.") from error
        model._warm_up()
        return model

    def _warm_up(self) -> None:
        """On the most heard cell, and even if a window of that alone would be refused."""
        reading = np.full((1, len(FIELDS)), np.nan)
        reading[0, PCI] = self.table.pci[self.table.readings.argmax()]
        if reading[0, PCI] == UNKNOWN:
            reading[0, [PCI, ECI]] = np.nan, self.table.eci[0]
        window = Window(np.zeros(1), np.arange(2), reading)
        seen = recognise(self.table, window.time_s, window.start, window.readings)
        for scores in filter(None, self.localizers.score([seen.image] if seen.known else [])):
            self._fix(Query(window, top_k=1, confidence=0.9), scores, seen)

    @cached_property
    def pcis(self) -> frozenset[int]:
        return frozenset(self.table.pci.tolist()) - {UNKNOWN}

    @cached_property
    def ecis(self) -> frozenset[int]:
        return frozenset(self.table.eci.tolist())

    def score(self, windows: Sequence[Window]) -> list[tuple[Scores, Recognition] | NotHereError]:
        """A window that is not this site's gets the reason."""
        seen = [recognise(self.table, window.time_s, window.start, window.readings) for window in windows]
        reasons = list(map(_reason_to_refuse, seen))
        scored = iter(self.localizers.score([one.image for one, why in zip(seen, reasons, strict=True) if not why]))
        return [
            (scores, one) if not why and (scores := next(scored)) else NotHereError(why or SELDOM_HEARD)
            for one, why in zip(seen, reasons, strict=True)
        ]

    def locate_all(self, queries: Sequence[Query]) -> list[Fix | NotHereError]:
        """The same answers as one by one, but sooner."""
        outcomes = zip(queries, self.score([query.window for query in queries]), strict=True)
        return [found if isinstance(found, NotHereError) else self._fix(query, *found) for query, found in outcomes]

    def locate(self, window: Window, top_k: int, confidence: float) -> Fix:
        """Raises NotHereError, with the reason, for a window that is not this site's."""
        [outcome] = self.locate_all([Query(window, top_k, confidence)])
        if isinstance(outcome, NotHereError):
            raise outcome
        return outcome

    def _fix(self, query: Query, scores: Scores, seen: Recognition) -> Fix:
        window, top_k, confidence = query
        east, north, radius, best = _conclude(scores, self.radius, top_k or len(scores.xy), float(confidence))
        grid = [self._describe(column, row) | {"probability": chance} for column, row, chance in best.tolist()]
        warnings = _warnings(window.readings[seen.unknown]) if len(seen.unknown) else []
        centroid = grid[0]["lat"], grid[0]["lon"]
        return Fix(*self.grid.point_to_degrees(east, north), round(radius, 1), centroid, grid, warnings, seen.fit)

    def image(self, window: Window) -> tuple[list[dict[str, Any]], NDArray[np.uint8]]:
        """The window's cells, and its united-direct image with three columns for each."""
        seen = recognise(self.table, window.time_s, window.start, window.readings)
        if not seen.known:
            raise NotHereError(_why_foreign(seen))
        image = self.localizers.framed(seen.image)
        eci_of_cell = dict(zip(self.table.cell_of_eci.tolist(), self.table.eci.tolist(), strict=True))
        names = [
            {"earfcn": self.table.earfcn[cell], "pci": self.table.pci[cell], "eci": eci_of_cell.get(cell, UNKNOWN)}
            for cell in image.cells.tolist()
        ]
        cells = [{field: None if value == UNKNOWN else int(value) for field, value in name.items()} for name in names]
        return cells, united_direct(image)


@outer
def _conclude(scores: Scores, rule: RadiusRule, top_k: int, confidence: float) -> tuple[float, float, float, Floats]:
    """The position, its radius, and the column, row and probability of each of the likeliest squares."""
    scores, rule = borrowed(scores), borrowed(rule)
    position, signs = estimate(scores)
    against = np.empty(len(scores.fine))
    for index, probability in enumerate(scores.fine):
        against[index] = -probability
    order = smallest(against, min(top_k, len(against)))
    best = np.empty((len(order), 3))
    for rank, index in enumerate(order):
        best[rank, 0], best[rank, 1], best[rank, 2] = (
            scores.squares[index, 0],
            scores.squares[index, 1],
            -against[index],
        )
    return position[0], position[1], radius_m(rule, signs, confidence), best


def _reason_to_refuse(seen: Recognition) -> str | None:
    if seen.fit <= 0 or not seen.known:
        return _why_foreign(seen)
    if seen.silence_s > LOST_AFTER_S:
        return f"None of the cells heard in the last {LOST_AFTER_S} s was surveyed on this site."
    return None


def _why_foreign(seen: Recognition) -> str:
    if not seen.known:
        return "None of the window's cells was surveyed on this site."
    return (
        f"{seen.known} of the window's {seen.known + len(seen.unknown)} cells share a PCI with cells of this site, but "
        "no ECI confirms them, and a window from elsewhere would match as well by chance."
    )


def _warnings(unknown: Floats) -> list[str]:
    names = [
        " ".join(f"{FIELDS[field].upper()} {row[field]:.0f}" for field in (EARFCN, PCI, ECI) if row[field] >= 0)
        for row in unknown[:NAMED_CELLS].tolist()
    ]
    more = f", and {len(unknown) - NAMED_CELLS} more" if len(unknown) > NAMED_CELLS else ""
    return [f"Cells that were not surveyed here were ignored: {', '.join(names)}{more}."]
