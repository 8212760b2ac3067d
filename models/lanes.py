"""Eight float32 values as one vector, for compiled code: numba vectorises long loops, but not those over eight.

Each function says in numpy what it does, and is compiled to the instructions given below it. Lanes also take
+ - * / with each other and with numbers, and an index. Arrays must be C-contiguous float32.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from models.arrays import Floats

Lanes = Any

LANES = 8
_INT, _FLOAT = ir.IntType(32), ir.FloatType()
_VECTOR, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_FAST = ("reassoc", "contract", "nsz")


def row(array: Floats, index: int | np.integer[Any]) -> Lanes:
    return array.reshape(-1, LANES)[index].copy()


def set_row(array: Floats, index: int | np.integer[Any], lanes: Lanes) -> None:
    array.reshape(-1, LANES)[index] = lanes


def total(lanes: Lanes) -> np.float32:
    return np.float32(lanes.sum())


def at_most(lanes: Lanes, bound: Lanes) -> Lanes:
    return np.minimum(lanes, bound)


def looked_up(table: Floats, positions: Lanes) -> Lanes:
    return table[positions.astype(int)]


class _LanesType(types.Type):  # type: ignore[misc]
    pass


register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_VECTOR))
_LANES = _LanesType("lanes")


def _lower(function: Callable[..., Any], result: Any, roles: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    """`emit(builder, *arguments)` gets an array as a pointer, an index as an intp, and a number as eight of itself."""

    def fits(kind: Any, role: Any) -> bool:
        if role is types.Array:
            return isinstance(kind, role) and kind.dtype == types.float32 and kind.layout == "C"
        return isinstance(kind, role)

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: tuple[Any, ...], _: object) -> Any:
            return result(*kinds) if len(kinds) == len(roles) and all(map(fits, kinds, roles)) else None

    def code(context: Any, builder: Any, signature: Any, arguments: tuple[Any, ...]) -> Any:
        def plain(value: Any, kind: Any, role: Any) -> Any:
            if role is types.Array:
                return context.make_array(kind)(context, builder, value).data
            if role is types.Integer:
                return context.cast(builder, value, kind, types.intp)
            if role is types.Number:
                value = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_VECTOR(None), value, _INT(0))
                return builder.shuffle_vector(first, first, _INTS(None))
            return value

        value = emit(builder, *map(plain, arguments, signature.args, roles))
        return context.get_dummy_value() if result == types.none else value

    infer_global(function)(Template)
    lower_builtin(function, *roles)(code)


def _row_at(builder: Any, array: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(array, _VECTOR.as_pointer()), [index])


def _load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_row_at(builder, array, index), align=4)


def _store(builder: Any, array: Any, index: Any, lanes: Any) -> Any:
    return builder.store(lanes, _row_at(builder, array, index), align=4)


def _call(name: str, result: Any, builder: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f32"), arguments, fastmath=_FAST)


def _sum(builder: Any, lanes: Any) -> Any:
    return _call("vector.reduce.fadd", _FLOAT, builder, _FLOAT(0), lanes)


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _gather(builder: Any, table: Any, positions: Any) -> Any:
    found, indices = _VECTOR(None), builder.fptosi(positions, _INTS)
    for lane in map(_INT, range(LANES)):
        value = builder.load(builder.gep(table, [builder.extract_element(indices, lane)]))
        found = builder.insert_element(found, value, lane)
    return found


_lower(row, _LANES, (types.Array, types.Integer), _load)
_lower(set_row, types.none, (types.Array, types.Integer, _LanesType), _store)
_lower(total, types.float32, (_LanesType,), _sum)
_lower(looked_up, _LANES, (types.Array, _LanesType), _gather)
_lower(abs, _LANES, (_LanesType,), partial(_call, "fabs", _VECTOR))
_lower(operator.getitem, types.float32, (_LanesType, types.Integer), ir.IRBuilder.extract_element)
for _roles in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
    _lower(at_most, _LANES, _roles, _lesser)
    for _operation, _name in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
        _lower(getattr(operator, _operation), _LANES, _roles, partial(getattr(ir.IRBuilder, _name), flags=_FAST))
