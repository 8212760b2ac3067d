"""Where simulated devices go. Paths are [tracks, scans, 2] metres, one scan a second."""

import math

import numpy as np
from scipy.signal import lfilter

from models.arrays import Floats
from models.simulator.world import BLOCK_M, World

HEADINGS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
TURN_ODDS = np.array([3.0, 1.0, 0.0, 1.0])  # straight on, left, back, right
STOP_Z = 1.65  # a standard normal is above this 5% of the time


def wander(rng: np.random.Generator, shape: tuple[int, ...], memory_s: float) -> Floats:
    """Standard normal noise that forgets its past along axis 1 in about `memory_s`."""
    kept = math.exp(-1 / memory_s)
    past = kept * rng.standard_normal((shape[0], 1, *shape[2:]))
    noise: Floats = lfilter([math.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(shape), axis=1, zi=past)[0]
    return noise


def along_streets(world: World, rng: np.random.Generator, tracks: int, scans: int, speed_m_s: float) -> Floats:
    """Random routes from junction to junction, at a drifting pace, with stops."""
    pace = rng.uniform(0.8, 1.2, (tracks, 1)) * np.exp(0.2 * wander(rng, (tracks, scans), 20))
    pace[wander(rng, (tracks, scans), 15) > STOP_Z] = 0
    blocks = rng.random((tracks, 1)) + np.cumsum(pace, axis=1) * speed_m_s / BLOCK_M
    route = _routes(world, rng, tracks, int(blocks.max()) + 2)
    track, leg = np.arange(tracks)[:, None], blocks.astype(int)
    path: Floats = route[track, leg] + (route[track, leg + 1] - route[track, leg]) * (blocks % 1)[..., None]
    return path + rng.normal(0, 1.5, (tracks, 1, 2))  # each keeps to its own lane


def _routes(world: World, rng: np.random.Generator, tracks: int, junctions: int) -> Floats:
    side = len(world.junctions)
    at, heading = rng.integers(side, size=(tracks, 2)), rng.integers(4, size=tracks)
    route = np.empty((tracks, junctions, 2))
    for step in range(junctions):
        route[:, step] = world.junctions[*at.T]
        ahead = at[:, None] + HEADINGS
        odds = TURN_ODDS[(np.arange(4) - heading[:, None]) % 4] * ((ahead >= 0) & (ahead < side)).all(axis=2)
        heading = (odds / rng.exponential(size=odds.shape)).argmax(axis=1)  # a draw in proportion to the odds
        at = at + HEADINGS[heading]
    return route


def square_centres(world: World, squares: int, square_m: float) -> Floats:
    """A compact patch of squares in the middle of the town."""
    across = math.ceil(math.sqrt(squares))
    offsets = np.stack(np.divmod(np.arange(squares), across), axis=1) - across // 2
    centres: Floats = world.junctions.mean(axis=(0, 1)) + offsets * square_m
    return centres


def within_squares(rng: np.random.Generator, centres: Floats, scans: int, square_m: float) -> Floats:
    """A stroll about each centre that never leaves its square."""
    return centres[:, None] + np.tanh(wander(rng, (len(centres), scans, 2), 40)) * square_m / 2
