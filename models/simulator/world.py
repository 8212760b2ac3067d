"""A simulated town: its place on Earth, its streets and its masts. Positions are metres from the south-west corner."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Floats, Ints

BLOCK_M = 120.0
CAMPUS_SIDE_M = 840.0
CAMPUS_MASTS = 10
SECTORS = 3
PCI_REUSE_MASTS = 8  # a PCI comes back after this many masts, east or north: about 2 km
EARFCNS = (1300, 6300)
SHADOW_WAVES = 16
SHADOW_CORRELATION_M = 50.0
METRES_PER_DEGREE = 111_320.0


@dataclass(frozen=True, slots=True)
class World:
    lat: float
    lon: float
    junctions: Floats  # [n, n, 2]; streets join neighbours
    masts: Floats  # [masts, 2]
    earfcn: Ints  # [masts]
    shadow_waves: Floats  # [masts, SHADOW_WAVES, 3]: radians a metre east and north, and a phase
    azimuth_rad: Floats  # [cells]; cell i is on mast i // SECTORS
    power_dbm: Floats  # [cells], of one reference signal element
    pci: Ints  # [cells]
    eci: Ints  # [cells]

    @classmethod
    def build(cls, seed: int, scale: float) -> Self:
        rng = np.random.default_rng([seed, 0])
        lat, lon = rng.uniform(-50, 60), rng.uniform(-170, 170)
        blocks = max(1, round(CAMPUS_SIDE_M * math.sqrt(scale) / BLOCK_M))
        junctions = (_lattice(blocks + 1) + rng.uniform(-0.15, 0.15, (blocks + 1, blocks + 1, 2))) * BLOCK_M

        masts = max(4, round(CAMPUS_MASTS * scale))
        across = math.ceil(math.sqrt(masts))
        plots = rng.permutation(_lattice(across).reshape(-1, 2))[:masts]
        pci_group = rng.choice(168, (PCI_REUSE_MASTS, PCI_REUSE_MASTS), replace=False)[*(plots % PCI_REUSE_MASTS).T]
        enodeb = 1 + rng.choice(2**20 - 1, masts, replace=False)
        sector = np.arange(SECTORS)
        return cls(
            lat,
            lon,
            junctions,
            masts=(plots + rng.uniform(0.1, 0.9, plots.shape)) * (blocks * BLOCK_M / across),
            earfcn=rng.choice(EARFCNS, masts, p=(0.7, 0.3)),
            shadow_waves=_shadow_waves(rng, masts),
            azimuth_rad=(rng.uniform(0, math.tau, (masts, 1)) + sector * math.tau / SECTORS).ravel(),
            power_dbm=rng.normal(12, 2, masts * SECTORS),
            pci=(pci_group[:, None] * SECTORS + sector).ravel(),
            eci=(enodeb[:, None] * 256 + sector + 1).ravel(),
        )

    def to_degrees(self, xy: Floats) -> tuple[Floats, Floats]:
        east_m = METRES_PER_DEGREE * math.cos(math.radians(self.lat))
        return (self.lat + xy[:, 1] / METRES_PER_DEGREE).round(7), (self.lon + xy[:, 0] / east_m).round(7)


def _lattice(side: int) -> Ints:
    return np.moveaxis(np.indices((side, side)), 0, -1)


def _shadow_waves(rng: np.random.Generator, masts: int) -> Floats:
    """Plane waves whose sum has Gudmundson's correlation, exp(-distance / SHADOW_CORRELATION_M), on average."""
    shape = (masts, SHADOW_WAVES)
    # The inverse of that correlation's radial spectrum, cut where the waves would be shorter than a bus.
    wavenumber = np.sqrt((1 - rng.uniform(0, 0.95, shape)) ** -2 - 1) / SHADOW_CORRELATION_M
    direction, phase = rng.uniform(0, math.tau, (2, *shape))
    return np.stack((wavenumber * np.cos(direction), wavenumber * np.sin(direction), phase), -1).astype(np.float32)
