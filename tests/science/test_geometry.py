import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.arrays import commonest, groups, ranges
from models.estimates import SOFTENING_M, geometric_median
from models.grid import Grid, distance_m
from models.standard.paths import trace
from models.standard.places import find_places

seeded = settings(derandomize=True, deadline=None, max_examples=40)


@seeded
@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(2, 500), st.integers(0, 999))
def test_metres_are_true_and_squares_hold_their_points_anywhere_on_earth(lat, lon, square_m, seed):
    xy = np.random.default_rng(seed).uniform(-20_000, 20_000, (20, 2))
    lats, lons = Grid(lat, lon, square_m).to_degrees(xy)
    grid = Grid.around(lats, lons, square_m)
    again = grid.to_metres(lats, lons)

    assert np.hypot(*(again[1:] - again[0]).T) == pytest.approx(distance_m(lats[0], lons[0], lats[1:], lons[1:]), 1e-4)
    assert np.abs(grid.centres_of(grid.squares_at(again)) - again).max() <= square_m / 2 + 1e-6


@seeded
@given(st.integers(1, 48), st.integers(0, 999))
def test_no_candidate_has_much_less_expected_error_than_the_position(size, seed):
    random = np.random.default_rng(seed)
    xy, probability = random.normal(5000, 80, (size, 2)), random.dirichlet(np.full(size, 0.3))

    def expected_m(point):
        return probability @ np.sqrt(((xy - point) ** 2).sum(axis=1) + SOFTENING_M**2)

    assert expected_m(geometric_median(xy, probability)) <= 1.02 * min(map(expected_m, xy))


def test_the_position_is_at_the_likelier_of_two_far_places_not_between_them():
    position = geometric_median(np.array([[0.0, 0.0], [1000.0, 0.0]]), np.array([0.7, 0.3]))
    assert position == pytest.approx([0, 0], abs=5)


@seeded
@given(st.floats(0, 6.28), st.floats(1.5, 35))
def test_a_straight_drive_gives_its_heading_and_speed_despite_a_spike(angle, speed_mps):
    way, time_s = np.array([np.cos(angle), np.sin(angle)]), np.arange(60.0)
    fixes = np.outer(time_s * speed_mps, way)
    fixes[30] += 80 * way
    scans, samples = trace(np.zeros(60, np.int64), time_s, fixes)

    assert (scans.heading @ way).min() > 0.999
    assert np.median(scans.speed_mps) == pytest.approx(speed_mps, 0.01)
    assert np.hypot(*(scans.xy[30] - 30 * speed_mps * way)) <= speed_mps + 1e-6
    assert np.diff(np.sort(find_places(scans, samples).xy @ way)).max() < 10


def test_a_road_surveyed_both_ways_has_places_for_each_and_a_second_pass_adds_none():
    there = np.column_stack((np.arange(0, 300, 10.0), np.zeros(30)))

    def places(*passes):
        track = np.repeat(np.arange(len(passes)), 30)
        return find_places(*trace(track, np.arange(len(track), dtype=float), np.concatenate(passes)))

    once = len(places(there).xy)
    assert len(places(there, there + np.array([0, 4])).xy) == once
    assert len(places(there, there[::-1]).xy) == 2 * once


def test_ragged_arrays():
    assert ranges(np.array([7, 0, 2]), np.array([2, 0, 3])).tolist() == [7, 8, 2, 3, 4]
    assert groups(np.array([5, 1, 5, 1]), np.array([0, 9, 0, 3]))[0].tolist() == [2, 1, 2, 0]
    assert commonest(np.array([0, 0, 0, 2]), np.array([4, 8, 8, 6]), 3).tolist() == [8, -1, 6]
