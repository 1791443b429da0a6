"""This module numbers a survey's files and cameras, and tells whether a file is still the one that was inspected."""

import contextlib
import os
import zlib
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, Optional, Tuple

from edge.core.text import storable
from edge.input.files import VIDEO_SUFFIXES
from edge.input.position.embedded import SIDECARS
from edge.survey.batch import Source
from edge.survey.database import connect

_SAMPLE_BYTES = 4096


class SourceNumbers:
    """Numbers the sources of one stream in the order in which they come. All streams share the `unused` numbers."""

    def __init__(self, stream: str, stored: Iterable[Source], unused: Iterator[int], is_live: bool) -> None:
        self._stream, self._unused = stream, unused
        self._numbers: Dict[str, int] = {source.path: source.id for source in stored if source.stream == stream}
        # A camera counts its frames from 0 at every start, so each start is a source of its own.
        self._suffix = f", start {len(self._numbers) + 1}" if is_live and self._numbers else ""
        self._latest: Tuple[Optional[str], int, str] = (None, 0, "")
        self._new: List[Source] = []

    def look_up(self, name: str) -> Tuple[int, str]:
        """Returns the number of a frame's source, and its absolute path if it is a file."""
        if name != self._latest[0]:
            path = os.path.abspath(name) if os.path.lexists(name) else name + self._suffix
            stored = storable(path)
            if stored not in self._numbers:
                number = self._numbers[stored] = next(self._unused)
                self._new.append(Source(number, self._stream, stored, size_of(path), source_fingerprint(path)))
            self._latest = name, self._numbers[stored], path
        return self._latest[1:]

    def take_new(self) -> List[Source]:
        """Returns the sources that have come since the last call."""
        new, self._new = self._new, []
        return new


def source_paths(survey: Path) -> List[str]:
    """Returns the path of every file that a survey has read, and the name of every camera."""
    with contextlib.closing(connect(survey)) as database:
        return [row["path"] for row in database.execute("SELECT path FROM sources")]


def size_of(path: str) -> Optional[int]:
    return os.path.getsize(path) if os.path.isfile(path) else None


def source_fingerprint(path: str) -> Optional[str]:
    """Returns the fingerprint of a photo, or that of a video together with the subtitles that place it."""
    stem, suffix = os.path.splitext(path)
    beside = [stem + each for each in SIDECARS] if suffix.lower() in VIDEO_SUFFIXES else []
    subtitles = sorted({fingerprint(each, whole=True) or "" for each in beside})
    own = fingerprint(path)
    return own and " ".join([own, *filter(None, subtitles)])


def fingerprint(path: str, whole: bool = False) -> Optional[str]:
    """Returns a checksum of a file's start, middle and end. Unlike its time stamp, that survives copying."""
    size, checksum = size_of(path), 0
    if size is None:
        return None
    try:
        with open(path, "rb", buffering=0) as file:
            for start in range(0, size, _SAMPLE_BYTES) if whole else (0, size // 2, max(0, size - _SAMPLE_BYTES)):
                file.seek(start)
                checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    except OSError:
        return None
    return f"{size}-{checksum:08x}"
