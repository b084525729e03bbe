"""Machine code on disk, each piece in a file that is named after a digest of all that went into it.

Numba's own cache looks only at the file that defines a function, and misses a change to anything that it calls. The
digest is of the code in memory, so it is right even if the files are upgraded under a running process.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import is_jitted

from certify.errors import Unfinished
from certify.files import write_atomically

TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.BOUNDSCHECK)

unsaved: list[str] = []
"""The kernels that this process compiled and could not write anywhere."""


def folders() -> list[Path]:
    """Code is read from any of these, and written to the first that takes it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "certify")]
    return [Path(__file__).with_name("__pycache__"), platformdirs.user_cache_path("certify")]


class Store(NullCache):
    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature)
        for folder in folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                if content[:32] == _seal(name, content[32:]):
                    return CompileResult._rebuild(context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self.kernel.__name__} holds an address, which would mean nothing to another process")
        name, code = self._file_name(signature), dumps(compiled._reduce())
        for folder in folders():
            with suppress(OSError, Unfinished, ValueError):
                folder.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / name, _seal(name, code) + code)
                return
        unsaved.append(self.kernel.__name__)

    def _file_name(self, signature: Any) -> str:
        processor = self.kernel.targetctx.codegen().magic_tuple()
        parts = [TOOLS, processor, [_layout(argument) for argument in signature], *ingredients(self.kernel, set())]
        return f"{self.kernel.__name__}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}.kernel"


def _seal(name: str, code: bytes) -> bytes:
    """A file that was cut short or damaged is compiled again."""
    return hashlib.sha256(name.encode() + code).digest()


def _layout(argument: Any) -> object:
    """The name of a tuple's type leaves out which field is where."""
    return str(argument), getattr(argument, "fields", None), [_layout(part) for part in getattr(argument, "types", ())]


def ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """The code of a function, its options, and in turn every function and constant that it names."""
    if is_jitted(value):
        yield sorted((name, repr(option)) for name, option in value.targetoptions.items())
        yield from ingredients(value.py_func, seen)
    elif isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            named = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
            # `lowerings` are the functions that generate machine code in this one's place.
            parts = value.__code__, value.__defaults__, *captured, *named, *getattr(value, "lowerings", ())
            yield from ingredients(parts, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
        yield from ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for part in value:
            yield from ingredients(part, seen)
    elif isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] == "certify":
            raise TypeError(f"a kernel must import the names that it uses, and not the module {value.__name__}")
        yield value.__name__
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    else:
        yield repr(value), getattr(value, "_fields", None)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
