"""How training tells its caller how far it has come."""

from collections.abc import Callable
from typing import Any

# The fraction done and, now and then, a point on a loss curve. It may raise, to stop the work.
Progress = Callable[[float, dict[str, Any] | None], None]


def unwatched(fraction: float, point: dict[str, Any] | None) -> None:
    """For callers who do not follow the progress."""


def span(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `end`."""
    return lambda fraction, point: progress(start + fraction * (end - start), point)
