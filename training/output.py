"""This module writes a run or a bundle so that it is there whole or not at all."""

import contextlib
import io
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from engines.durable import new_folder
from engines.errors import RailedgeError, brief


@contextlib.contextmanager
def whole_folder(target: Path, marker: str, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `target` if the block ends well.

    `marker` is the file by which a folder of this kind is known. Only such a folder is ever replaced, and it is kept
    beside the new one with the ending `.previous`.
    """
    target = target.resolve()
    _check_free(target, marker, overwrite)
    previous = target.with_name(f"{target.name}.previous")
    keeps_old = (target / marker).is_file() and (not previous.exists() or (previous / marker).is_file())
    discarded = target.with_name(f".{target.name}.discarded-{os.urandom(4).hex()}")
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, discarded, ignore_errors=True)
        try:
            folder = stack.enter_context(new_folder(target, previous if keeps_old else discarded))
        except OSError as error:
            raise RailedgeError(f"Cannot write beside {target} ({brief(error)}). Choose another --out.") from error
        yield folder
        _check_free(target, marker, overwrite)
        if keeps_old and previous.exists():
            previous.rename(discarded)


def _check_free(target: Path, marker: str, overwrite: bool) -> None:
    if target == Path.cwd():
        raise RailedgeError("--out is the current folder. Name a folder inside it.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (target / marker).is_file():
        raise RailedgeError(f"{target} exists and holds something else. Choose another --out.")
    if not overwrite:
        raise RailedgeError(f"{target} exists. Choose another --out, or replace it with --overwrite.")


def packed(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the content of a compressed .npz file."""
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)  # type: ignore[arg-type]
    return archive.getvalue()
