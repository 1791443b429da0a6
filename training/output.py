"""Writing a run or a bundle so that it is there whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from engines.durable import sync_folder
from engines.errors import RailedgeError, brief


@contextlib.contextmanager
def whole_folder(target: Path, marker: str, overwrite: bool) -> Iterator[Path]:
    """A folder to fill, which becomes `target` if the block ends well. `marker` is the file that its kind holds."""
    target = target.resolve()
    previous = target.with_name(f"{target.name}.previous")  # what it replaces is kept there
    _check_free(target, marker, overwrite)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=f".{target.name}.partial-", dir=target.parent))
    except OSError as error:
        raise RailedgeError(f"Cannot write beside {target} ({brief(error)}). Choose another --out.") from error
    new, is_ours = work / "new", not previous.exists() or (previous / marker).is_file()
    old = previous if is_ours and (target / marker).is_file() else work / "old"
    moved = False
    try:
        new.mkdir()
        yield new
        for path in new.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        sync_folder(new)
        _check_free(target, marker, overwrite)
        if old.exists():
            old.rename(work / "older")
        if moved := target.exists():
            target.rename(old)
        new.rename(target)
        sync_folder(target.parent)
    finally:
        if moved and old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(work, ignore_errors=True)


def _check_free(target: Path, marker: str, overwrite: bool) -> None:
    if target == Path.cwd():
        raise RailedgeError("--out is the current folder. Name a folder inside it.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (target / marker).is_file():
        raise RailedgeError(f"{target} exists and holds something else. Choose another --out.")
    if not overwrite:
        raise RailedgeError(f"{target} exists. Choose another --out, or replace it with --overwrite.")
