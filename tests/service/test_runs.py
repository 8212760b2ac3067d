import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from app.surveys.identity import runs_of
from app.surveys.runs import merged, without

ids = st.sets(st.integers(0, 25))


def as_runs(members):
    return runs_of(pl.Series(list(members), dtype=pl.Int64))


@settings(derandomize=True, deadline=None, database=None)
@given(ids, ids)
def test_runs_behave_as_sets(some, others):
    assert {member for first, last in as_runs(some) for member in range(first, last + 1)} == some
    assert merged(as_runs(some) + as_runs(others)) == as_runs(some | others)
    assert list(without(as_runs(some), as_runs(others))) == as_runs(some - others)
