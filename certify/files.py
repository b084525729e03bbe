"""Writing files so that nothing is lost: no input, no other output, and no file that a failed write would replace."""

import errno
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from certify.errors import InputError, Unavailable

FilePath = str | os.PathLike[str]

_BAD_PLACES = {
    *(errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.ELOOP, errno.EBADF),
    *(errno.EACCES, errno.EPERM, errno.EROFS),
}
"""Failures that lie in the path that was given. Any other, such as a full disk, lies in the machine."""


def write_atomically(path: FilePath, content: bytes) -> None:
    """A file is replaced whole or not at all, and keeps its mode. A pipe, a device or /dev/stdout is written to."""
    with writing(path):
        if (descriptor := _descriptor(path)) is not None:  # opening it anew would empty the file behind it
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif _is_special(path):
            Path(path).write_bytes(content)
        else:
            target = Path(os.path.realpath(path))
            with _draft_of(target) as (draft, stream):
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
                stream.close()
                draft.replace(target)


def require_writable(path: FilePath) -> None:
    """Fail now as `write_atomically` would fail later, and change nothing."""
    with writing(path):
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")
        elif _is_special(path):
            _require_permission(path)
        else:
            with _draft_of(Path(os.path.realpath(path))):
                pass


def require_apart(outputs: Iterable[FilePath], inputs: Iterable[FilePath]) -> None:
    """Refuse an output that is, under any name, an input or another output. Open streams may share a file."""
    read = {_identity(path): path for path in inputs if os.path.exists(path)}
    written: dict[object, FilePath] = {}
    for path in outputs:
        if (identity := _identity(path)) is None:
            continue
        if identity in read:
            raise InputError(f"{path}: writing there would overwrite the input {read[identity]}; choose another name")
        if identity in written and None in (_descriptor(path), _descriptor(written[identity])):
            raise InputError(f"{written[identity]} and {path} are one file; give each output a name of its own")
        written[identity] = path


def is_replaced(path: FilePath) -> bool:
    """Whether writing there would take the place of some content."""
    return os.path.isfile(path) and os.path.getsize(path) > 0 and _descriptor(path) is None


@contextmanager
def writing(path: FilePath) -> Iterator[None]:
    """Name the path in any failure, and say whether the path or the machine is to blame."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        kind = InputError if error.errno in _BAD_PLACES else Unavailable
        raise kind(f"{path}: cannot be written: {error.strerror}") from None


@contextmanager
def _draft_of(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file beside the target, with its mode from the start. It is removed unless it has been renamed."""
    draft, replacing = target.with_name(f".certify-{secrets.token_hex(8)}.tmp"), target.exists()
    if replacing:
        _require_permission(target)
    mode = stat.S_IMODE(target.stat().st_mode) if replacing else 0o666
    stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with stream:
            if replacing:
                draft.chmod(mode)  # the umask has taken bits away
            yield draft, stream
    finally:
        draft.unlink(missing_ok=True)


def _require_permission(path: FilePath) -> None:
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def _is_special(path: FilePath) -> bool:
    """Whether it is a pipe or a device."""
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    return not stat.S_ISREG(mode)


def _descriptor(path: FilePath) -> int | None:
    """The number of the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    place, seen = Path(path), set()
    while place not in seen:
        seen.add(place)
        folder = os.path.realpath(place.parent)
        if folder == os.path.realpath("/dev/fd") and place.name.isdecimal():
            return int(place.name)
        if os.path.islink(place):
            place = Path(folder, os.readlink(place))
    return None


def _identity(path: FilePath) -> object:
    """The same for all names of one file, whether or not it exists yet. None for what holds no content."""
    try:
        found = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
