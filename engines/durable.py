"""This module writes files and folders so that they outlast a power cut."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path
from typing import BinaryIO, Iterator, Optional


@contextlib.contextmanager
def replacing(path: Path, partial_name: Optional[str] = None) -> Iterator[BinaryIO]:
    """Yield a file to write. An earlier file stays until the new one is whole on the disk.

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


@contextlib.contextmanager
def new_folder(target: Path, keep_old_as: Optional[Path] = None) -> Iterator[Path]:
    """Yield a hidden folder to fill, which becomes `target` once the block has ended well and all is on the disk.

    Missing parents are made. A folder that is at `target` by then is renamed to `keep_old_as`, if that is given.
    """
    made = list(itertools.takewhile(lambda parent: not parent.exists(), target.parents))
    partial = target.with_name(f".{target.name}.partial-{os.urandom(4).hex()}")
    partial.mkdir(parents=True)
    try:
        yield partial
        for path in filter(Path.is_file, partial.rglob("*")):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        sync_folder(partial)
        try:
            if keep_old_as and target.exists():
                target.rename(keep_old_as)
            partial.rename(target)
        finally:
            if keep_old_as and keep_old_as.exists() and not target.exists():
                keep_old_as.rename(target)
        for each in (target, *made):
            sync_folder(each.parent)
    finally:
        shutil.rmtree(str(partial), ignore_errors=True)


def sync_folder(folder: Path) -> None:
    """Flush a folder to the disk, so that the names in it outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(str(folder), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
