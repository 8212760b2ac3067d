"""Windows as other devices and other journeys would have given them, so that a model learns more than one survey."""

from collections.abc import Iterator

import numpy as np

from models.arrays import Floats
from models.cells import CellTable
from models.image import ROLE, RSRP_PLANE, RSSI_PLANE, Image, draw
from models.scans import Tracks, Window
from models.survey import Survey
from models.windows import WINDOW_SCANS

# The share of windows that get each distortion. They combine; about four windows in ten get none.
BACKWARDS = 0.08
OTHER_PACE = 0.08
OTHER_GAIN = 0.12
OUTAGE = 0.12
TRACKER = 0.1
SINGLE = 0.12
SHORT = 0.08
FEWER_LEVELS = 0.05

GAIN_DB = 5.0
OUTAGE_SHARE = 0.2
PLANE_LOSS = np.array([0, 0.3, 0.7, 0.7, 0.7, 0.7])  # The chance that each of PLANES is missing, with fewer levels.


def distorted_images(survey: Survey, count: int, random: np.random.Generator) -> Iterator[tuple[Image, Floats]]:
    """Images of `count` windows spread over the survey, each with the device's true position."""
    tracks = survey.tracks
    bounds = np.flatnonzero(np.diff(tracks.track, prepend=tracks.track[0] - 1, append=tracks.track[-1] + 1))
    for newest in random.permutation(max(count, len(survey)))[:count] % len(survey):
        track = np.searchsorted(bounds, newest, side="right")
        yield (
            _distorted(survey.table, tracks, newest, (bounds[track - 1], bounds[track] - 1), random),
            survey.xy[newest],
        )


def _distorted(
    table: CellTable, tracks: Tracks, newest: int, span: tuple[int, int], random: np.random.Generator
) -> Image:
    """The image of a window that ends at scan `newest`; `span` holds its track's first and last scan."""
    length = WINDOW_SCANS
    if random.random() < SINGLE:
        length = 1
    elif random.random() < SHORT:
        length = int(random.integers(2, 2 * WINDOW_SCANS))
    pace = np.exp(random.uniform(-2, 0.7)) if random.random() < OTHER_PACE else 1.0
    length = int(np.ceil(length * min(pace, 1)))

    if random.random() < BACKWARDS:
        part, pace = tracks.select(np.arange(min(newest + length - 1, span[1]), newest - 1, -1)), -pace
        window = part.window(0, len(part) - 1)
    else:
        window = tracks.window(max(newest - length + 1, span[0]), newest)
    image, _ = draw(table, Window(window.time_s / pace, window.start, window.readings))

    pixels = image.pixels
    if random.random() < OTHER_GAIN:
        pixels[:, :, [RSRP_PLANE, RSSI_PLANE]] += random.normal(0, GAIN_DB)
    if random.random() < OUTAGE:
        pixels[:, random.random(len(image.cells)) < OUTAGE_SHARE] = np.nan
    if random.random() < FEWER_LEVELS:
        pixels[:, :, random.random(len(PLANE_LOSS)) < PLANE_LOSS] = np.nan
    if random.random() < TRACKER and len(image.cells):
        image = _as_tracker(image, random.uniform(5, 20))
    heard = ~np.isnan(image.pixels[:, :, ROLE]).all(axis=0)
    return Image(image.cells[heard], image.age_s, np.ascontiguousarray(image.pixels[:, heard]))


def _as_tracker(image: Image, gap_s: float) -> Image:
    """What a low-power modem reports: its serving cell alone, now and then."""
    rows = [len(image.age_s) - 1]
    for row in range(rows[0], -1, -1):
        if image.age_s[row] - image.age_s[rows[0]] >= gap_s:
            rows.insert(0, row)
    pixels = image.pixels[rows]
    rank = np.nan_to_num(1000 * pixels[:, :, ROLE] + np.nan_to_num(pixels[:, :, RSRP_PLANE]), nan=-np.inf)
    pixels[np.arange(len(image.cells)) != rank.argmax(axis=1)[:, None]] = np.nan
    return Image(image.cells, image.age_s[rows], pixels)
