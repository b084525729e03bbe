"""A table of numbers from .npy, JSON or delimited text, as NumPy, pandas, R and spreadsheets save them."""

import csv
import json
import re
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.errors import InputError
from certify.formats.labels import Names
from certify.formats.npz import arrays_of
from certify.formats.source import FilePath, read_bytes, require_few, text_of

Rows = list[tuple[int, list[str]]]  # each with its line number
NamedMatrix = tuple[Floats, Names | None, Names | None]  # with the names of its rows and of its columns

_MISSING = re.compile(r"N/?A|NULL|#N/A|#[A-Z/0]+[!?]", re.IGNORECASE)  # absent data, and so not the name of a column
_COMMENT = re.compile(rf"\s*(?!{_MISSING.pattern})#")
_CORNERS = {"", "Unnamed: 0"}  # what stands in a header above the names of the rows


def read_matrix(path: FilePath) -> Floats:
    """The finite numbers of the file in two dimensions, without titles and the names of rows and columns."""
    return read_named_matrix(path)[0]


def read_named_matrix(path: FilePath) -> NamedMatrix:
    try:
        content = read_bytes(path)
        if content.startswith(b"\x93NUMPY"):
            return as_matrix(*arrays_of(content).values()), None, None
        if content.startswith(b"PK\x03\x04"):
            raise InputError("this is a workbook or an archive; save the table as CSV, JSON or .npy")
        text = text_of(content)
        return _from_json(json.loads(text)) if text.lstrip()[:1] in ("[", "{") else _from_text(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except (ValueError, csv.Error, RecursionError, MemoryError) as error:
        raise InputError(f"{path}: {error}") from None


def as_matrix(table: Any) -> Floats:
    """Check an array or nested lists in the same way. A single list is one row."""
    try:
        matrix = np.atleast_2d(table)
    except ValueError:
        raise InputError("the rows are not all of the same length") from None
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"expected a table with rows and columns, not one of shape {matrix.shape}")
    require_few(matrix.size, "entries")
    if matrix.dtype.kind not in "biuf":
        for (i, j), entry in np.ndenumerate(np.array(table, dtype=object, ndmin=2)):
            if not isinstance(entry, int | float) or abs(entry) > 2**63:
                raise InputError(f"entry ({i}, {j}) is {entry!r:.40}, which is not an ordinary real number")
    matrix = np.asarray(matrix, dtype=np.float64)
    for i, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(f"entry ({i}, {j}) is {matrix[i, j]}, which is not a finite number")
    return matrix


def _from_json(document: Any) -> NamedMatrix:
    if not isinstance(document, dict):
        return as_matrix(document), None, None
    columns = list(document.values())
    if columns and all(isinstance(column, dict) and list(column) == list(columns[0]) for column in columns):
        by_columns = as_matrix([list(column.values()) for column in columns])  # as pandas writes it
        return by_columns.T, list(columns[0]), list(document)
    tables = [value for value in columns if isinstance(value, list) and value and isinstance(value[0], list)]
    if len(tables) != 1:
        raise InputError(f"expected a list of rows, or an object that holds one; this object holds {len(tables)}")
    return as_matrix(tables[0]), None, None


def _from_text(text: str) -> NamedMatrix:
    rows, row_names, column_names = _without_names(_cells(text))
    table = []
    for line, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise InputError(f"line {line} has {len(cells)} entries, but line {rows[0][0]} has {len(rows[0][1])}")
        numbers = [_number(cell) for cell in cells]
        if None in numbers:
            place = numbers.index(None)
            raise InputError(f"line {line}, entry {place + 1}: {cells[place][:40]!r} is not a number")
        table.append([number for number in numbers if number is not None])
    return as_matrix(table), row_names, column_names


def _cells(text: str) -> Rows:
    """The rows that are not blank or comments, without the empty columns on either side."""
    lines = ["" if _COMMENT.match(line) else line.strip(" ") for line in text.splitlines()]
    numeric = [line for line in lines if any(map(str.isdigit, line))]
    delimiter = next((mark for mark in ";\t," if 2 * sum(mark in line for line in numeric) >= len(numeric)), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]
    used = [place for _, cells in rows for place, cell in enumerate(cells) if cell]
    start, stop = min(used, default=0), max(used, default=0) + 1
    return [(line, cells[start:stop]) for line, cells in rows]


def _without_names(rows: Rows) -> tuple[Rows, Names | None, Names | None]:
    """Only a row with no number, or with an empty corner, is a header: a mistyped row of data is never dropped."""
    header: list[str] = []
    while rows and (not any(map(_is_data, rows[0][1])) or _counts_columns(rows[0][1])):
        (_, header), *rows = rows
    if not rows:
        raise InputError("the file holds no numbers")
    width, first = len(rows[0][1]), [cells[0] for _, cells in rows]
    corner = len(header) == width > 1 and header[0] in _CORNERS and all(header[1:])
    corner_left_out = len(header) == width - 1 > 1 and first == [str(row + 1) for row in range(len(rows))]  # by R
    named = corner or corner_left_out or all(cell and not _is_data(cell) for cell in first)
    columns = header[named - width :] if len(header) in (width, width - named) else None
    return [(line, cells[named:]) for line, cells in rows], first if named else None, columns


def _counts_columns(cells: list[str]) -> bool:
    """Whether this is the header of a data frame whose columns have no names."""
    numberings = ([str(place + first) for place in range(len(cells) - 1)] for first in (0, 1))
    return cells[0] in _CORNERS and cells[1:] in numberings


def _is_data(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell)) or _number(cell) is not None


def _number(cell: str) -> float | None:
    """A comma that is left inside a cell is a decimal comma: these tables hold no thousands."""
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
