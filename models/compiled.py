"""How hot loops are compiled.

Compiled code keeps to plain loops. Sorting, joining, slice assignment and the like each take numba a second or more
to compile, and a new installation waits for all of it.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "afn", "nsz"},  # Not all of it: NaN means "missing" throughout.
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on the first call, and keep the machine code on disk for later processes."""
    return cast("Callable[P, R]", numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that only compiled code calls. It compiles sooner, and Python must not call it."""
    return cast("Callable[P, R]", numba.njit(**_INNER_OPTIONS)(function))
