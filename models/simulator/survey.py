"""A simulated survey: devices go along paths, listen, and note where their GPS says they are."""

from typing import Literal

import numpy as np

from models.arrays import starts_of
from models.scans import Tracks
from models.simulator import paths
from models.simulator.radio import listen
from models.simulator.world import World

Kind = Literal["drive", "walk", "squares"]

SPEED_M_S = {"drive": 8.0, "walk": 1.4}
CAMPUS_TRACKS = 20
FIRST_DAY_S = 1_736_150_400  # 2025-01-06T08:00:00Z
WEEK_S = 7 * 86_400
SCANS_AT_ONCE = 100_000  # bounds memory


def simulate(
    seed: int = 0,
    scale: float = 1.0,
    kind: Kind = "drive",
    tracks: int | None = None,
    *,
    scans: int | None = None,
    track_seed: int = 0,
    squares: int = 20,
    square_m: float = 15.0,
    gps_noise_m: float = 3.0,
) -> Tracks:
    """Survey the town that `seed` and `scale` define, with `tracks` tracks of `scans` scans, one a second.

    At scale 1 the town is a campus: 30 cells, and by default 20 tracks of 500 scans over about 1,000 squares. All grow
    in proportion to `scale`. Another `track_seed` gives other tracks in the town, that many weeks later (modulo 52).

    With `kind="squares"`, each track stays in one of `squares` squares and is labelled with its centre. By default each
    square is visited three times, for 120 scans.
    """
    world, rng = World.build(seed, scale), np.random.default_rng([seed, 1, track_seed])
    if kind == "squares":
        tracks, scans = tracks or 3 * squares, scans or 120
        centres = paths.square_centres(world, squares, square_m)[np.arange(tracks) % squares]
        path = paths.within_squares(rng, centres, scans, square_m)
        fixes = np.repeat(centres, scans, axis=0)
    else:
        tracks, scans = tracks or max(4, round(CAMPUS_TRACKS * scale)), scans or 500
        path = paths.along_streets(world, rng, tracks, scans, SPEED_M_S[kind])
        fixes = (path + gps_noise_m * paths.wander(rng, path.shape, 30)).reshape(-1, 2)

    step = max(1, SCANS_AT_ONCE // scans)
    counts, readings = zip(*(listen(world, rng, path[i : i + step]) for i in range(0, tracks, step)), strict=True)
    track, second = np.divmod(np.arange(tracks * scans), scans)
    time_s = FIRST_DAY_S + track_seed % 52 * WEEK_S + track * min(scans + 600, WEEK_S // tracks) + second
    start = starts_of(np.concatenate(counts))
    return Tracks(track, time_s.astype(np.float64), *world.to_degrees(fixes), start, np.concatenate(readings))
