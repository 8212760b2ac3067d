import pytest

from models.simulator import simulate


@pytest.fixture(scope="session")
def squares():
    """Simulated: four squares, each visited four times for two windows."""
    return simulate(scale=0.05, kind="squares", squares=4, tracks=16, scans=60, square_m=60)
