"""What the hot loops are built from."""

import subprocess
import sys
import threading

import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models import sharing
from models.lanes import LANES, at_most, looked_up, row, set_row, total
from models.ranking import MOST_INSERTED, smallest
from models.room import empty, opened
from models.sharing import in_halves
from models.standard.beam import Beam, merged, thin
from models.standard.history import spaced

quick = settings(derandomize=True, database=None, max_examples=60, deadline=None)


def mix(rows, table):
    one, other = row(rows, 0), row(rows, np.uint32(1))
    set_row(rows, 2, (one + other) * (2 - one) / (abs(other) + 0.5) - at_most(one, other) * other[3])
    set_row(rows, 3, looked_up(table, at_most(abs(one), len(table) - 1)))
    return total(one * other)


compiled_mix = numba.njit(mix)


@quick
@given(arrays(np.float32, (4, LANES), elements=st.floats(-20, 20, width=32)))
def test_lanes_do_what_numpy_does(rows):
    table, expected = np.arange(100, 112, dtype=np.float32), rows.copy()
    np.testing.assert_allclose(compiled_mix(rows, table), mix(expected, table), atol=1e-3)
    np.testing.assert_allclose(rows, expected, rtol=1e-5, atol=1e-3)


@numba.njit
def filled(memory, sizes):
    room, made = opened(memory), []
    for number, size in enumerate(sizes):
        made.append(empty(room, (size, 3), np.int16))
        made[-1].fill(number)
    return [array.sum() for array in made]


@quick
@given(st.lists(st.integers(0, 40), min_size=1, max_size=20))
def test_arrays_from_a_room_neither_overlap_nor_pass_its_end(sizes):
    memory = np.full(200, -1)
    assert filled(memory[:100], np.array(sizes)) == [3 * size * number for number, size in enumerate(sizes)]
    assert (memory[100:] == -1).all()


@numba.njit
def thinned(weight, wanted):
    return thin(opened(np.empty(1, np.int64)), weight, wanted)


def test_thinning_keeps_the_heavy_and_makes_up_for_the_rest():
    weight = np.random.default_rng(0).exponential(size=2000).astype(np.float32) ** 3
    kept, factor = thinned(weight, 200.0)
    assert set(np.flatnonzero(weight > weight.sum() / 200)) < set(kept)
    assert 100 < len(set(kept)) == len(kept) <= 200
    np.testing.assert_allclose(weight[kept] @ factor, weight.sum(), rtol=0.01)


@numba.njit
def merged_on_the_heap(beam):
    return merged(opened(np.empty(1, np.int64)), beam)


def test_merging_loses_no_mass_and_leaves_few_twins():
    random = np.random.default_rng(0)
    place, kind = random.integers(0, [[40], [14]], (2, 3000)).astype(np.uint32)
    before = Beam(place, kind, random.random(3000, np.float32), random.random((3000, LANES), np.float32))
    after = merged_on_the_heap(before)

    def sums(beam):
        values = np.column_stack((beam.mass, beam.offset * beam.mass.sum(axis=1)))
        return [np.bincount(14 * beam.place + beam.kind, column) for column in values.T]

    np.testing.assert_allclose(sums(after), sums(before), rtol=1e-4)
    assert len(after.place) < 1.2 * 40 * 14


def test_older_scans_are_followed_more_sparsely():
    rows, stands_for = numba.njit(lambda rows, age_s: spaced(rows, age_s))(np.arange(30), np.arange(29.0, -1, -1))
    assert rows.tolist() == [0, 4, 7, 10, 13, 15, 17, 19, *range(21, 30)]
    assert stands_for.sum() == 30


ranked = numba.njit(lambda values, count: smallest(values, count))


@quick
@given(st.lists(st.sampled_from([-1.0, 0.0, 2.5, 7.0, np.inf]), max_size=30), st.integers(1, 3 * MOST_INSERTED))
def test_the_smallest_come_in_order_however_many_are_wanted(values, count):
    values = np.array(values * 10)
    expected = [index for index in np.argsort(values, kind="stable") if values[index] < np.inf]
    assert ranked(values, count).tolist() == expected[:count]


def test_compiled_code_is_renewed_when_a_file_that_it_calls_changes(tmp_path):
    head = "from models.compiled import compiled, inner\n"
    (tmp_path / "outer.py").write_text(f"{head}from called import step\nprint(compiled(lambda x: step(x))(1))")

    def output_with(step):
        (tmp_path / "called.py").write_text(f"{head}step = inner(lambda x: {step})")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "outer.py"], text=True).strip()

    assert output_with("x + 1") == "2"
    assert list(tmp_path.rglob("*.nbc"))
    assert output_with("x + 2") == "3"


def test_shared_work_keeps_its_order_and_does_not_wait_for_a_busy_helper():
    def doubled(items):
        return [2 * item for item in items]

    for size in (0, 3, 4, 51):
        assert in_halves(doubled, list(range(size))) == list(range(0, 2 * size, 2))
    released = threading.Event()
    occupied = sharing._HELPER.submit(released.wait, 30)
    assert in_halves(doubled, [1, 2, 3, 4]) == [2, 4, 6, 8]
    assert not occupied.done()
    released.set()


def test_a_free_helper_takes_the_second_half(monkeypatch):
    monkeypatch.setattr(sharing, "_CORES", 2)
    both_at_work = threading.Barrier(2, timeout=30)
    arrivals = in_halves(lambda items: [both_at_work.wait()], [1, 2, 3, 4])
    assert sorted(arrivals) == [0, 1]
