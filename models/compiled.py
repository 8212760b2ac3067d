"""How hot loops are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Not all of fastmath: NaN means "missing" throughout, so the compiler may not assume it away.
_SAFE_MATH = {"reassoc", "contract", "arcp", "afn", "nsz"}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on the first call, and keep the machine code on disk for later processes."""
    return cast(
        "Callable[P, R]", numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_SAFE_MATH)(function)
    )
