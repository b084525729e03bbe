"""Two NumPy idioms that compiled code turns into bare pointers.

A pointer can only be indexed, from 0 up. Numba compiles code on pointers several times sooner than code on slices,
and a first run pays for that out of its time limit. Without Numba the same code runs on ordinary views.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import lower_builtin, type_callable

from certify.arrays import Floats, Ints

kernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For functions that only compiled code calls."""


def tail(array: np.ndarray, start: int) -> np.ndarray:
    return array[start:]


def as_doubles(words: Ints) -> Floats:
    return words.view(np.float64)


type_callable(tail)(lambda _: lambda array, start: types.CPointer(array.dtype))
type_callable(as_doubles)(lambda _: lambda words: types.CPointer(types.float64))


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
