"""Sets of scan ids as runs: (first, last), both included."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.tables import Survey, SurveyRun

Run = tuple[int, int]


def runs_of_surveys(session: Session, *where: sa.ColumnElement[bool]) -> list[Run]:
    """The scans of the surveys that meet the conditions, in order and each once."""
    query = sa.select(SurveyRun.first_scan_id, SurveyRun.last_scan_id).join(Survey).where(*where)
    return merged((first, last) for first, last in session.execute(query))


def merged(runs: Iterable[Run], across: int = 0) -> list[Run]:
    """Joins runs that overlap, touch, or have at most `across` ids between them."""
    joined: list[Run] = []
    for first, last in sorted(runs):
        if joined and first <= joined[-1][1] + 1 + across:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def without(runs: list[Run], others: list[Run]) -> Iterator[Run]:
    """Both are as `merged` leaves them: [(1, 9)] without [(3, 4)] is (1, 2) and (5, 9)."""
    ahead = others[::-1]
    for first, last in runs:
        while ahead and ahead[-1][0] <= last:
            other_first, other_last = ahead[-1]
            if first < other_first:
                yield first, other_first - 1
            first = max(first, other_last + 1)
            if other_last > last:
                break
            ahead.pop()
        if first <= last:
            yield first, last
