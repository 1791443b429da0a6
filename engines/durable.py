"""Writes that outlast a power cut."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO, Iterator, Optional


@contextlib.contextmanager
def replacing(path: Path, partial_name: Optional[str] = None) -> Iterator[BinaryIO]:
    """An earlier file stays until the new one is whole on the disk.

    A path's only writer may give `partial_name`, so that what a killed process left is written over.
    """
    partial = path.with_name(partial_name or f".partial-{os.urandom(8).hex()}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def sync_folder(folder: Path) -> None:
    """So that the names in it last too."""
    if os.name == "posix":
        descriptor = os.open(str(folder), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
