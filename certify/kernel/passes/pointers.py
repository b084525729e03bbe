"""Two NumPy idioms that compiled code turns into bare pointers.

A pointer can only be indexed, from 0 up. Numba compiles code on pointers several times sooner than code on slices,
and a first run pays for that out of its time limit. Without Numba the same code runs on ordinary views.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

from certify.arrays import Floats, Ints


def tail(array: np.ndarray, start: int) -> np.ndarray:
    return array[start:]


def as_doubles(words: Ints) -> Floats:
    return words.view(np.float64)


@type_callable(tail)
def _type_of_tail(_: Any) -> Any:
    return lambda array, start: types.CPointer(array.dtype)


@type_callable(as_doubles)
def _type_of_doubles(_: Any) -> Any:
    return lambda words: types.CPointer(types.float64)


@lower_builtin(tail, types.CPointer, types.Integer)
def _tail_of_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [arguments[1]])


@lower_builtin(tail, types.Array, types.Integer)
def _tail_of_array(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if signature.args[0].layout != "C":
        raise TypeError("only a contiguous array can be read through a pointer")
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@lower_builtin(as_doubles, types.CPointer)
def _as_doubles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


# So that the store of machine code sees a change to any of these.
vars(tail)["lowerings"] = _type_of_tail, _tail_of_pointer, _tail_of_array
vars(as_doubles)["lowerings"] = _type_of_doubles, _as_doubles
