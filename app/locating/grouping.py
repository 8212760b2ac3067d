"""Windows that come together are answered together.

A model takes each step for all of them before the next, so that the step's code is still in the processor's caches.
That saves a quarter of the time, and lets a second core help. No window waits for company: a group is whatever one turn
of the event loop brought.
"""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from anyio import CapacityLimiter, to_thread

from models.scans import Query

if TYPE_CHECKING:
    from models.model import Fix, Model

MOST_AT_ONCE = 50  # More gain nothing, and would only hold more memory.
_SLOW_AT_ONCE = CapacityLimiter(2)

T = TypeVar("T")
Waiting = list[tuple[Query, "asyncio.Future[Fix]"]]


class Group:
    """Answers on the event loop: the standard recipe takes little longer than a hop to a thread."""

    def __init__(self) -> None:
        self._waiting: defaultdict[Model, Waiting] = defaultdict(list)

    async def locate(self, model: "Model", query: Query) -> "Fix":
        if model.recipe != "standard":
            return await self._locate_slowly(model, query)
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._take_turn)
        future: asyncio.Future[Fix] = loop.create_future()
        self._waiting[model].append((query, future))
        return await future

    async def _locate_slowly(self, model: "Model", query: Query) -> "Fix":
        return await to_thread.run_sync(model.locate, *query, limiter=_SLOW_AT_ONCE)

    def _take_turn(self) -> None:
        by_model, self._waiting = self._waiting, defaultdict(list)
        for model, waiting in by_model.items():
            for first in range(0, len(waiting), MOST_AT_ONCE):
                some = waiting[first : first + MOST_AT_ONCE]
                _settle(some, _outcomes(model, some))


class BatchGroup(Group):
    """For the many windows of one request."""

    def __init__(self) -> None:
        super().__init__()
        self._one_at_a_time = asyncio.Lock()

    async def _locate_slowly(self, model: "Model", query: Query) -> "Fix":
        async with self._one_at_a_time:  # Or other requests would queue behind the whole batch.
            return await super()._locate_slowly(model, query)


async def together(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Their results, in order. The first fault ends them all."""
    tasks = list(map(asyncio.create_task, coroutines))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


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
