"""Work that seldom needs the interpreter's lock, shared with a second core if one is free."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

LEAST_SHARED = 4  # Fewer are done by the time the helper is awake.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_HELPER = ThreadPoolExecutor(1, "helper")  # More would mostly wait for the lock.


def in_halves(work: Callable[[list[T]], list[R]], items: list[T]) -> list[R]:
    """As `work(items)`. If the helper has not begun its half by the end of the first, the caller does that too."""
    if len(items) < LEAST_SHARED or _CORES == 1:
        return work(items)
    first, second = items[: len(items) // 2], items[len(items) // 2 :]
    helping = _HELPER.submit(work, second)
    return work(first) + (work(second) if helping.cancel() else helping.result())
