"""NumPy's .npz and .npy, and the .npz that SciPy writes for a sparse matrix. Nothing is unpickled."""

import io
import threading
import warnings
import zipfile
from tokenize import TokenError
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.formats.documents import members
from certify.formats.instance import Instance
from certify.formats.matrices import Entries, dense_entries, of_entries, sparse_entries
from certify.formats.numbers import Numbers
from certify.formats.source import require_bytes

_FILTERS = threading.Lock()
"""Two threads that change the filters of warnings at once leave them changed."""


def read(data: bytes) -> Instance:
    arrays = arrays_of(data)
    if "format" in arrays:
        return of_entries(_sparse(arrays))
    if len(arrays) == 1:
        return of_entries(dense_entries(*arrays.values()))
    members(arrays, "the archive", ("J",), ("h", "offset"))
    return of_entries(dense_entries(arrays["J"]), arrays.get("h"), arrays.get("offset", 0.0))


def arrays_of(data: bytes) -> dict[str, Any]:
    try:
        with _FILTERS, warnings.catch_warnings(action="ignore"):
            if not data.startswith(b"PK"):
                return {"J": _array(io.BytesIO(data))}
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                listed = archive.infolist()
                require_bytes(sum(member.file_size for member in listed))
                # zipfile does not bound what the other methods decompress to. NumPy writes neither them nor comments,
                # and a damaged comment length would hide the arrays that follow.
                if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or m.comment for m in listed):
                    raise ValueError("the archive is not as NumPy writes it")
                arrays = {member.filename.removesuffix(".npy"): _array(archive.open(member)) for member in listed}
                if len(arrays) < len(listed):
                    raise ValueError("two arrays have the same name")
                return arrays
    except InputError:
        raise
    except (SyntaxError, TokenError):
        raise InputError("cannot be read as NumPy arrays: a header is damaged") from None
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have kinds of their own
        raise InputError(f"cannot be read as NumPy arrays: {str(error)[:200]}") from None


def _array(stream: Any) -> Any:
    array = np.lib.format.read_array(stream, allow_pickle=False)
    if stream.read(1):  # reaching the end is also what makes zipfile test the checksum
        raise ValueError("bytes are left over after an array")
    return array


def _sparse(arrays: dict[str, Any]) -> Entries:
    layout = arrays["format"].item() if arrays["format"].shape == () else None
    if layout not in (b"csr", b"csc", b"coo"):
        raise InputError("format: a sparse matrix must be saved as csr, csc or coo")
    indices = ("row", "col") if layout == b"coo" else ("indices", "indptr")
    members(arrays, "the archive", ("format", "shape", "data", *indices), ("_is_array",))
    if layout == b"coo":
        return sparse_entries(arrays["shape"], arrays["row"], arrays["col"], arrays["data"])
    size, pointers = len(Numbers.of_array(arrays["data"], "data", 1)), Numbers.of_array(arrays["indptr"], "indptr", 1)
    lengths = np.diff(pointers.whole("the pointer", 0, size))
    pointers[1:].require(lengths >= 0, "the pointer {} is below the one before it")
    major, minor = np.repeat(np.arange(len(lengths)), lengths), arrays["indices"]
    rows, columns = (major, minor) if layout == b"csr" else (minor, major)
    return sparse_entries(arrays["shape"], rows, columns, arrays["data"])
