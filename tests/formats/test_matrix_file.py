"""Tables of numbers come through the same door as models."""

import gzip
import io

import numpy as np
import pytest

from certify.errors import InputError
from certify.formats import source
from certify.formats.matrix_file import as_matrix, read_matrix


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content", [b"1,2\n3,4\n", b"[[1, 2], [3, 4]]", npy([[1, 2], [3, 4]])], ids=["csv", "json", "npy"]
)
def test_gzip_is_read_and_the_limit_counts_what_it_holds(write, monkeypatch, content):
    path = write("table.gz", gzip.compress(content))
    assert read_matrix(path).tolist() == [[1, 2], [3, 4]]
    monkeypatch.setattr(source, "MAX_BYTES", len(content) - 1)
    with pytest.raises(InputError, match=r"table\.gz: .*larger than the limit"):
        read_matrix(path)


def test_entries_of_no_size_are_counted_too(write):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "|V0", "fortran_order": False, "shape": (10**5, 10**5)})
    with pytest.raises(InputError, match="more entries than the limit"):
        read_matrix(write("table.npy", stream.getvalue()))


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ([[1, 2], [3]], "same length"),
        ([[[1]]], "rows and columns"),
        ([[1, "2"]], "not an ordinary real number"),
        ([[1, float("inf")]], "not a finite number"),
    ],
)
def test_a_bad_table_in_memory_is_refused(table, reason):
    with pytest.raises(InputError, match=reason):
        as_matrix(table)
