"""Where things built on this machine are kept: engines, kernels and compiled forests."""

import hashlib
import logging
import os
import tempfile
from pathlib import Path
from typing import Optional, Union

import platformdirs

from engines.errors import brief

log = logging.getLogger(__name__)

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("RAILEDGE_CACHE") or platformdirs.user_cache_dir("railedge", appauthor=False))


class CacheEntry:
    """One cached file, named after all that it depends on.

    The file ends in its own SHA-256, so that a damaged one is rebuilt and never executed.
    """

    def __init__(self, kind: str, suffix: str, *depends_on: Union[str, bytes]) -> None:
        key = hashlib.sha256()
        for part in depends_on:
            key.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
        self.path = cache_folder() / f"{kind}-{key.hexdigest()[:24]}{suffix}"

    def read(self) -> Optional[bytes]:
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        content = stored[:-_DIGEST_BYTES]
        return content if hashlib.sha256(content).digest() == stored[-_DIGEST_BYTES:] else None

    def write(self, content: bytes) -> bool:
        """Store atomically. A cache that cannot be written costs time, but stops nothing."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=str(self.path.parent), prefix=".partial-") as folder:
                partial = Path(folder, self.path.name)
                with partial.open("wb") as file:
                    file.write(content + hashlib.sha256(content).digest())
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.path)
        except OSError as error:
            log.warning(
                "Cannot write to the cache in %s (%s), so every start builds again. "
                "Set RAILEDGE_CACHE to a writable folder.",
                self.path.parent,
                brief(error),
            )
            return False
        return True
