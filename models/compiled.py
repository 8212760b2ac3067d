"""How hot loops are compiled.

Compiled code keeps to plain loops. Sorting, joining, slice assignment and the like each take numba a second or more
to compile, and a new installation waits for all of it.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from llvmlite.binding import add_symbol
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "afn", "nsz"},  # Not all of it: NaN means "missing" throughout.
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))).hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only the function's own file. After an upgrade, it would run the old code of those it calls.
        self._cache_file._source_stamp = _digest(Path(__file__).parent), _digest(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first sets up the whole compiler. That takes 70 MB, and running the code needs none of it."""
        for name, address in _nrt_python.c_helpers.items():
            add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
        return self._load_overload(signature, context)


class _OuterCache(_Cache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        if loaded := super().load_overload(signature, context):
            loaded.library._shared_module.close()  # What compiled callers would inline: 8 MB for a query's code.
        return loaded


def compiled(function: Callable[P, R], cache: type[_Cache] = _Cache) -> Callable[P, R]:
    """Compile on the first call, and keep the machine code on disk for later processes."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = cache(function)
    return cast("Callable[P, R]", dispatcher)


def outer(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that only Python calls. It takes less memory."""
    return compiled(function, _OuterCache)


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that only compiled code calls. It compiles sooner, and Python must not call it."""
    return cast("Callable[P, R]", numba.njit(**_INNER_OPTIONS)(function))


def settled(function: Callable[..., R]) -> Callable[..., R]:
    """A compiled function, for a caller whose arguments keep their types: those are looked at only once."""
    entry: Callable[..., R] | None = None

    def call(*arguments: object) -> R:
        nonlocal entry
        entry = entry or cast("Any", function).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return call
