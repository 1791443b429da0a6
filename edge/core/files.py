"""This module writes a file that a user has asked for."""

import logging
from pathlib import Path

from engines.durable import replacing
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)


def write_file(path: Path, content: bytes) -> None:
    """Writes the file, and says so. An earlier one stays whole until the new one is."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    try:
        with replacing(path.resolve()) as file:
            file.write(content)
    except OSError as error:
        raise RailedgeError(f"Cannot write {path} ({brief(error)}). Check its folder and the free space.") from error
    log.info("Wrote %s.", path)
