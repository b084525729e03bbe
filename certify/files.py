"""Writing a file so that no failure can damage the one that it replaces."""

import os
import secrets
from pathlib import Path

from certify.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".certify-{secrets.token_hex(8)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device is written to, never replaced
            Path(path).write_bytes(content)
            return
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
