"""Writing a file so that nobody ever sees half of it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import FormatError

KEPT_CHARACTERS = 40
"""How much of the end of its name the temporary file borrows: names have a longest length."""


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty temporary file, which replaces `path` if the block succeeds.

    Its name ends like that of `path`, for writers that choose a format by extension. A file
    that is overwritten keeps its permissions, and a link keeps pointing at it.
    """
    destination = Path(os.path.realpath(path))
    ending = Path(path).name[-KEPT_CHARACTERS:]
    temporary = destination.parent / f".{os.urandom(6).hex()}.{ending}"
    try:
        if destination.exists() and not destination.is_file():
            raise OSError("it is not a regular file")
        temporary.touch(exist_ok=False)
        yield temporary
        with suppress(FileNotFoundError):
            shutil.copymode(destination, temporary)
        temporary.replace(destination)
    except OSError as error:
        raise FormatError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
