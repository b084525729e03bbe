"""Matrix Market files of couplings."""

from dataclasses import replace

import numpy as np

from certify.formats.instance import Instance
from certify.formats.matrices import of_entries
from certify.formats.numbers import Numbers
from certify.formats.quadratic import pair_keys
from certify.formats.words import FROM_ONE, after_keyword, uncommented
from certify.kernel.model.terms import MAX_VARIABLES

_BANNER = r"%%MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(real|integer|pattern)[ \t]+(general|symmetric)"


def read(text: str) -> Instance:
    expected = "'%%MatrixMarket matrix', coordinate or array, real, integer or pattern, and general or symmetric"
    banner, words = after_keyword(uncommented(text, "%(?!%MatrixMarket)"), _BANNER, expected)
    _, _, storage, field, symmetry = banner.split()
    rows, columns, *count = words.header("rows columns entries" if storage == "coordinate" else "rows columns")
    n = rows.whole("the number of variables", 0, MAX_VARIABLES).item()
    columns.require(columns.values == n, f"the matrix has {n} rows and {{}} columns; it must be square")
    if storage == "coordinate":
        first, second, *rest = words.rows("i j" if field == "pattern" else "i j w", count[0].whole("the count").item())
        i, j = (end.whole("index", 1, n) - 1 for end in (first, second))
        first.require_distinct(
            pair_keys(i, j, n) if symmetry == "symmetric" else i * n + j, "this entry is given twice"
        )
        entries = rest[0] if rest else Numbers(np.ones(len(i)), first.place)
    else:  # column by column
        (entries,) = words.rows("w", n * (n + 1) // 2 if symmetry == "symmetric" else n * n)
        j, i = np.triu_indices(n) if symmetry == "symmetric" else np.indices((n, n)).reshape(2, -1)
    if symmetry == "symmetric":
        i, j = np.minimum(i, j), np.maximum(i, j)
    return replace(of_entries((n, i, j, entries)), notes=(FROM_ONE,))
