"""Observed states, from CSV, .npy or an array: a row for each observation and a column for each variable."""

import csv
import io
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.matrix_file import read_matrix
from certify.formats.npz import arrays_of
from certify.formats.numbers import Numbers, nearest
from certify.formats.source import naming, read_bytes, require_few, text_of


def read_states(source: Any, states: Ints | None, columns: Sequence[int] | None = None, header: bool = False) -> Ints:
    """State numbers, with −1 for hidden, for variables with these numbers of states, or for one spin in each column.

    A hidden value is NaN, or in CSV also `?` or nothing. Where no variable has more than two states, −1 is state 0.
    """
    with naming(source if isinstance(source, str | os.PathLike) else "the data"):
        table = _table(source, header)
        if states is None:
            states = np.full(table.shape[1], 2)
        variables = _variables(columns, len(states), table.shape[1])
        require_few(len(table) * len(states), "values, counting the hidden ones,")
        if states.max(initial=0) <= 2 and np.any(table == -1):
            if np.any(table == 0):
                raise InputError("both -1 and 0 occur; write spins as -1/1 or as 0/1, and a hidden value as ? or NaN")
            table = np.where(table == -1, 0.0, table)
        hidden, width = np.isnan(table), table.shape[1]
        values = Numbers(
            np.where(hidden, 0.0, table).ravel(), lambda k: f"row {k // width + 1}, column {k % width + 1}"
        )
        data = np.full((len(table), len(states)), -1)
        data[:, variables] = values.whole("the state", 0, np.tile(states[variables] - 1, len(table))).reshape(
            table.shape
        )
        data[:, variables] -= hidden
        return data


def read_vector(source: Any, name: str) -> Floats:
    """One row or one column of finite numbers."""
    if not isinstance(source, str | os.PathLike):
        return Numbers.of_array(source, name, 1).finite("the number")
    table = read_matrix(source)
    if table.size not in table.shape:
        raise InputError(f"{source}: expected one row or one column of {name}, found shape {table.shape}")
    return read_vector(table.ravel(), name)


def _table(source: Any, header: bool) -> Floats:
    array = _file(source, header) if isinstance(source, str | os.PathLike) else source
    table = Numbers.of_array(array, "the table", 2).values.reshape(np.shape(array))
    if len(table) == 0:
        raise InputError("there are no rows")
    return table


def _file(path: str | os.PathLike[str], header: bool) -> np.ndarray:
    content = read_bytes(path)
    if content.startswith(b"\x93NUMPY"):
        return next(iter(arrays_of(content).values()))
    reader, number = csv.reader(io.StringIO(text_of(content))), cache(_number)
    rows: list[Floats] = []
    try:
        if header:
            next(reader, None)
        for row in filter(None, reader):
            rows.append(np.array([number(cell) for cell in row]))
            if len(row) != len(rows[0]):
                raise InputError(f"it has {len(row)} values, but the first row has {len(rows[0])}")
            require_few(len(rows) * len(row), "values")
    except (csv.Error, InputError) as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return np.array(rows) if rows else np.empty((0, 0))


def _number(cell: str) -> float:
    try:
        return np.nan if cell.strip() in ("", "?") else nearest(cell)
    except ValueError:
        raise InputError(f"{cell[:40]!r} is not a number (separate values by commas; --header skips a line)") from None


def _variables(columns: Sequence[int] | None, n: int, width: int) -> Ints:
    if columns is None:
        if width != n:
            raise InputError(f"there are {width} columns for {n} variables; say with --columns which ones they are")
        return np.arange(n)
    numbers = Numbers.of_array(columns, "columns", 1)
    variables = numbers.whole("the variable", 0, n - 1)
    numbers.require_distinct(variables, "variable {} is named twice")
    if len(variables) != width:
        raise InputError(f"there are {width} columns, but {len(variables)} variables are named for them")
    return variables
