"""Windows that come together are answered together.

A model takes each step for all of them before the next, so that the step's code is still in the processor's caches.
That saves a quarter of the time, and lets a second core help. No window waits for company: a group is whatever one turn
of the event loop brought.
"""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from anyio import CapacityLimiter, to_thread

from models.scans import Query

if TYPE_CHECKING:
    from models.model import Fix, Model

MOST_AT_ONCE = 50  # More gain nothing, and would only hold more memory.
_SLOW_AT_ONCE = CapacityLimiter(2)

Waiting = list[tuple[Query, "asyncio.Future[Fix]"]]
_waiting: "dict[Model, Waiting]" = {}


async def locate_in_group(model: "Model", query: Query, turns: asyncio.Lock | None = None) -> "Fix":
    """The windows of one request share `turns`, or others would queue behind them all for a slow model."""
    if model.recipe != "standard":  # That one takes little longer than a hop to a thread.
        async with turns or nullcontext():
            return await to_thread.run_sync(model.locate, *query, limiter=_SLOW_AT_ONCE)
    loop = asyncio.get_running_loop()
    if not _waiting:
        loop.call_soon(_answer_all)
    future: asyncio.Future[Fix] = loop.create_future()
    _waiting.setdefault(model, []).append((query, future))
    return await future


def _answer_all() -> None:
    while _waiting:
        model, waiting = _waiting.popitem()
        for first in range(0, len(waiting), MOST_AT_ONCE):
            some = waiting[first : first + MOST_AT_ONCE]
            _settle(some, _outcomes(model, some))


def _outcomes(model: "Model", waiting: Waiting) -> "Sequence[Fix | Exception]":
    try:
        return model.locate_all([query for query, _ in waiting])
    except Exception as fault:  # noqa: BLE001 - raised in the request that caused it, and in no other
        return [fault] if len(waiting) == 1 else [_outcomes(model, [one])[0] for one in waiting]


def _settle(waiting: Waiting, outcomes: "Sequence[Fix | Exception]") -> None:
    for (_, future), outcome in zip(waiting, outcomes, strict=True):
        if future.cancelled():
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
