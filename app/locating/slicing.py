"""The many windows of one request, a slice at a time: other callers wait while a slice is answered."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from app.locating.grouping import MOST_AT_ONCE

T = TypeVar("T")
R = TypeVar("R")

SLICE_S = 0.012
SLICE_BYTES = 400_000
FIRST_SLICE, LEAST_SLICE = 20, 6  # With fewer, a busy server would starve the request.


async def in_slices(
    work: Callable[[T], Coroutine[Any, Any, R]], items: Iterable[T], bytes_of: Callable[[T], int] = lambda _: 0
) -> AsyncIterator[list[R]]:
    """The results, in order. Each slice is sized by how long the last one took. The first fault ends them all."""
    left, wanted = iter(items), FIRST_SLICE
    while True:
        tasks, size, began = [], 0, time.perf_counter()
        for item in left:
            tasks.append(asyncio.create_task(work(item)))
            if len(tasks) == wanted or (size := size + bytes_of(item)) > SLICE_BYTES:
                break
        if not tasks:
            return
        try:
            results = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        wanted = min(max(int(len(tasks) * SLICE_S / (time.perf_counter() - began)), LEAST_SLICE), MOST_AT_ONCE)
        yield results
