"""Observed states, from CSV, .npy or an array: a row for each observation and a column for each variable."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.labels import (
    Names,
    in_order,
    names_along,
    names_of,
    numbering,
    positions,
    require_plain_states,
    telling_names,
    variable_names,
)
from certify.formats.matrix_file import read_named_matrix
from certify.formats.npz import arrays_of
from certify.formats.numbers import Numbers, nearest
from certify.formats.source import naming, read_bytes, require_few, text_of


@dataclass(frozen=True)
class _Table:
    values: Floats  # NaN where hidden
    names: Names | None = None  # of the columns
    from_header: bool = False

    @property
    def width(self) -> int:
        return self.values.shape[1]


def read_states(
    source: Any, instance: Instance, columns: Sequence[int] | None = None, header: bool | None = None
) -> Ints:
    """State numbers, with −1 for hidden, in a column for each of the instance's variables.

    A hidden value is NaN, or in CSV also `?` or nothing. Where no variable has more than two states, −1 is state 0.
    """
    with naming(_place(source)):
        table = _table(source, header)
        variables = _named(table, instance) if columns is None else _listed(columns, table, instance)
        if table.names is not None:
            require_plain_states(instance, variables)
        return _states(table, variables, instance.states)


def read_spins(source: Any, graph: Instance | None, header: bool | None = None) -> Ints:
    """The same for one spin in each column. The columns are put in the order of the graph, or of their own numbers."""
    with naming(_place(source)):
        table = _table(source, header)
        variables, numbers = np.arange(table.width), numbering(table.width)
        if graph is not None and graph.n == table.width:
            variables = _named(table, graph)
        elif table.names is not None and set(table.names) == set(numbers):
            variables = positions(table.names, numbers)
        return _states(table, variables, np.full(table.width, 2))


def read_vector(source: Any, name: str, instance: Instance | None = None) -> Floats:
    """One row or one column of finite numbers. If they are for an instance's variables, then in the order of those."""
    place, names = name, names_along(source, "index")
    if isinstance(source, str | os.PathLike):
        table, rows, columns = read_named_matrix(source)
        if table.size not in table.shape:
            raise InputError(f"{source}: expected one row or one column of {name}, found shape {table.shape}")
        place, source = os.fspath(source), table.ravel()
        if instance is not None:
            names = telling_names(rows if table.shape[1] == 1 else columns, instance)
    vector = Numbers.of_array(source, name, 1).finite("the number")
    with naming(place):
        return vector if instance is None else in_order(vector, names, variable_names(instance))


def _place(source: Any) -> object:
    return source if isinstance(source, str | os.PathLike) else "the data"


def _states(table: _Table, variables: Ints, states: Ints) -> Ints:
    values, width = table.values, table.width
    require_few(len(values) * len(states), "values, counting the hidden ones,")
    if states.max(initial=0) <= 2 and np.any(values == -1):
        if np.any(values == 0):
            raise InputError("both -1 and 0 occur; write spins as -1/1 or as 0/1, and a hidden value as ? or NaN")
        values = np.where(values == -1, 0.0, values)
    hidden = np.isnan(values)
    cells = Numbers(np.where(hidden, 0.0, values).ravel(), lambda k: f"row {k // width + 1}, column {k % width + 1}")
    seen = cells.whole("the state", 0, np.tile(states[variables] - 1, len(values))).reshape(values.shape)
    data = np.full((len(values), len(states)), -1)
    data[:, variables] = seen - hidden
    return data


def _named(table: _Table, instance: Instance) -> Ints:
    """The variable of each column, by its name if it has one and otherwise by its place."""
    names = telling_names(table.names, instance) if table.from_header else table.names
    may_hide_others = instance.labels is not None and names not in (None, numbering(table.width))
    if table.width != instance.n and not may_hide_others:
        raise InputError(
            f"there are {table.width} columns for {instance.n} variables; say with --columns which ones they are"
        )
    return np.arange(instance.n) if names is None else positions(names, variable_names(instance))


def _listed(columns: Sequence[int], table: _Table, instance: Instance) -> Ints:
    numbers = Numbers.of_array(columns, "columns", 1)
    variables = numbers.whole("the variable", 0, instance.n - 1)
    numbers.require_distinct(variables, "variable {} is named twice")
    if len(variables) != table.width:
        raise InputError(f"there are {table.width} columns, but {len(variables)} variables are named for them")
    return variables


def _table(source: Any, header: bool | None) -> _Table:
    if not isinstance(source, str | os.PathLike):
        table = _Table(_matrix(source), names_along(source, "columns"))
    elif (content := read_bytes(source)).startswith(b"\x93NUMPY"):
        table = _Table(_matrix(*arrays_of(content).values()))
    else:
        table = _csv(text_of(content), header)
    if len(table.values) == 0:
        raise InputError("there are no rows")
    return table


def _matrix(array: Any) -> Floats:
    return Numbers.of_array(array, "the table", 2).values.reshape(np.shape(array))


def _csv(text: str, header: bool | None) -> _Table:
    reader, number = csv.reader(io.StringIO(text)), cache(_number)
    filled = (row for row in reader if any(map(str.strip, row)))
    rows: list[Floats] = []
    doubtful_line = None
    try:
        names = names_of(next(filled, [])) if header else []
        for row in filled:
            if header is None and not rows and row == numbering(len(row)):
                doubtful_line = reader.line_num
            rows.append(np.array([number(cell) for cell in row]))
            if len(row) != len(rows[0]):
                raise InputError(f"it has {len(row)} values, but the first row has {len(rows[0])}")
            require_few(len(rows) * len(row), "values")
    except (csv.Error, InputError) as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    if doubtful_line and len(rows) > 1:
        raise InputError(
            f"line {doubtful_line}: this row counts up from 0, like the header that pandas writes for columns without "
            "names; give --header if it is one, or --no-header if it is data"
        )
    values = np.array(rows) if rows else np.empty((0, 0))
    return _Table(values, names if len(names) == values.shape[1] else None, from_header=True)


def _number(cell: str) -> float:
    try:
        return np.nan if cell.strip() in ("", "?") else nearest(cell)
    except ValueError:
        raise InputError(f"{cell[:40]!r} is not a number (separate values by commas; --header skips a line)") from None
