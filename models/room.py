"""Short-lived arrays for compiled code, at next to no cost.

A query makes some 600 of them. From the heap, and with their references counted, they would take a fifth of its time.
An array from a room is valid until that room is opened again, and must never be returned to Python.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import carray, types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from models.compiled import inner

Room = NDArray[np.int64]  # The first word counts the bytes in use.
T = TypeVar("T")

ROOM_BYTES = 2**19  # Enough for nearly every step of a query.
_ALIGNMENT = 32


class _Rooms(threading.local):
    def __init__(self) -> None:
        self.pair = np.empty((2, ROOM_BYTES // 8), np.int64)


ROOMS = _Rooms()  # Each thread keeps its own, which stay in the processor's cache from one query to the next.


@inner
def opened(room: Room) -> Room:
    room[0] = _ALIGNMENT + -np.int64(room.ctypes.data) % _ALIGNMENT
    return borrowed(room)


@inner
def empty(room: Room, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """From the heap, once the room is full."""
    array: NDArray[Any] = carray(_pointer(room.ctypes.data, room[0]), shape, dtype)
    if room[0] + array.nbytes > room.nbytes:
        return np.empty(shape, dtype)
    room[0] += array.nbytes + -array.nbytes % _ALIGNMENT
    return array


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: Any, address: Any, offset: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(builder.add(*arguments), context.get_value_type(types.voidptr))

    return types.voidptr(address, offset), code


@intrinsic  # type: ignore[untyped-decorator]
def _borrowed(_: Any, kind: Any) -> Any:
    def unowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            for index, part in enumerate(kind):
                member = unowned(context, builder, part, builder.extract_value(value, index))
                value = builder.insert_value(value, member, index)
        elif isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            value = array._getvalue()
        return value

    return kind(kind), lambda context, builder, _, arguments: unowned(context, builder, kind, arguments[0])


# An array, or a tuple of them, whose references are not counted. Only for the arguments of a call from Python.
borrowed: Callable[[T], T] = _borrowed
