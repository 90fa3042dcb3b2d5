"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once it is complete and on the disk.

    After an exception, a crash or a full disk, what stood at `path` is still there. Missing
    folders are made. A process that is killed can leave a hidden `.*.partial` file behind.
    """
    final = Path(path).expanduser().resolve()
    if final.exists() and not final.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file instead.")
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".{final.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if final.exists():
                shutil.copymode(final, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":  # The new name lasts only once its folder is on the disk too.
        folder = os.open(final.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
