"""This module keeps what is built on this machine: engines, kernels and compiled forests."""

import hashlib
import logging
import os
import sys
from pathlib import Path
from typing import Callable, Optional, Union

import platformdirs

from engines.durable import replacing
from engines.errors import brief

log = logging.getLogger(__name__)

_DIGEST_BYTES = hashlib.sha256().digest_size
# Filled by the Jetson installer and only read afterwards, so that every user shares one build.
_INSTALLED_CACHE = Path(sys.prefix, "railedge-cache")


def cache_folder() -> Path:
    return Path(os.environ.get("RAILEDGE_CACHE") or platformdirs.user_cache_dir("railedge", appauthor=False))


class CacheEntry:
    """An entry is one cached file, named after all that it depends on.

    The file ends in its own SHA-256, so that a damaged one is rebuilt and never executed.
    """

    def __init__(self, kind: str, suffix: str, *depends_on: Union[str, bytes]) -> None:
        key = hashlib.sha256()
        for part in depends_on:
            key.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
        self.path = self._own = cache_folder() / f"{kind}-{key.hexdigest()[:24]}{suffix}"

    def read(self) -> Optional[bytes]:
        """Return the content, or None if there is no sound copy. `path` is then that copy's."""
        for path in (self._own, _INSTALLED_CACHE / self._own.name):
            try:
                stored = path.read_bytes()
            except OSError:
                continue
            content = stored[:-_DIGEST_BYTES]
            if hashlib.sha256(content).digest() == stored[-_DIGEST_BYTES:]:
                self.path = path
                return content
        return None

    def load_or_build(self, load: Callable[[bytes], None], build: Callable[[], bytes]) -> None:
        """Load the cached content, and build it first if it is missing or an upgrade has left it unloadable."""
        content = self.read()
        if content is not None:
            try:
                load(content)
                return
            except Exception as error:  # each loader has its own kinds
                log.warning("The cached %s no longer loads (%s). Building it again.", self.path.name, brief(error))
        content = build()
        self.write(content)
        load(content)

    def write(self, content: bytes) -> bool:
        """Store atomically. A cache that cannot be written costs time, but stops nothing."""
        self.path = self._own
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as file:
                file.write(content + hashlib.sha256(content).digest())
        except OSError as error:
            log.warning(
                "Cannot write to the cache in %s (%s), so every start builds again. "
                "Set RAILEDGE_CACHE to a writable folder.",
                self.path.parent,
                brief(error),
            )
            return False
        return True
