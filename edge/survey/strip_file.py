"""This module keeps the strip in a file of its own, which can give way on a full disk and leave the survey whole."""

import contextlib
import json
import logging
import shutil
import sqlite3
from pathlib import Path
from typing import Any, List, NamedTuple, Optional, Sequence

import cv2
import numpy as np

from edge.survey.mark import FramePosition
from edge.survey.strip import Chunk
from engines.durable import sync_folder
from engines.errors import brief

log = logging.getLogger(__name__)

STRIP = "strip.db"
RESERVE_BYTES = 500_000_000  # the strip stops well before the findings' pictures do
_QUALITY = 75
_TABLE = (
    "CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, leg INTEGER, rail INTEGER, start REAL, finish REAL, "
    "first_frame TEXT, frames TEXT, jpeg BLOB)"
)


class StoredChunk(NamedTuple):
    """This says where a chunk lies. Its rows run from `start` to `end`, in tiles along the leg."""

    id: int
    leg: int
    rail: int
    start: float
    end: float
    first_frame: FramePosition


class StripWriter:
    """Encodes and saves chunks. One thread at a time may use it. No failure of its own stops the survey."""

    def __init__(self, survey: Path) -> None:
        self._path = survey / STRIP
        self._database: Optional[sqlite3.Connection] = None
        self._has_warned = False

    def save(self, chunks: Sequence[Chunk]) -> None:
        if not chunks:
            return
        try:
            if shutil.disk_usage(str(self._path.parent)).free < RESERVE_BYTES:
                raise OSError(f"less than {RESERVE_BYTES // 10**6} MB is free")
            rows, database = [_row(chunk) for chunk in chunks], self._database or self._open()
            with database:
                database.executemany("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            if not self._has_warned:
                log.warning("The picture of the rail is not being kept: %s. Findings are still saved.", brief(error))
            self._has_warned = True

    def _open(self) -> sqlite3.Connection:
        database = _connect(self._path, "rwc")
        # With a log, a reviewer can read while we write. It is synced, since a resumed survey will not come back here.
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_TABLE};")
        sync_folder(self._path.parent)
        self._database = database
        return database

    def delete(self) -> None:
        """Deletes the whole strip, to make room."""
        self.close()
        for path in self._path.parent.glob(f"{STRIP}*"):
            path.unlink()
            log.warning("The disk is full. Deleted %s to make room for findings.", path.name)

    def close(self) -> None:
        if self._database:
            with contextlib.suppress(sqlite3.Error):  # back to one file, which opens from read-only media too
                self._database.executescript("PRAGMA busy_timeout = 500; PRAGMA journal_mode = DELETE;")
            self._database.close()
        self._database = None


def _row(chunk: Chunk) -> List[Any]:
    jpeg = cv2.imencode(".jpg", np.concatenate(chunk.pieces), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
    frames = (json.dumps(each, separators=(",", ":")) for each in (chunk.frames[0], chunk.frames))
    return [chunk.leg, chunk.rail, chunk.start, chunk.end, *frames, jpeg]


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", timeout=5, uri=True, check_same_thread=False)


def _select(survey: Path, query: str, *values: Any) -> List[Any]:
    """A strip that is absent or damaged has no rows."""
    if (survey / STRIP).is_symlink():  # a foreign survey must not bring in other files
        return []
    try:
        with contextlib.closing(_connect(survey / STRIP, "rw")) as database:
            return database.execute(query, values).fetchall()
    except (sqlite3.Error, OverflowError):
        return []


def stored_chunks(survey: Path, after: int = 0) -> List[StoredChunk]:
    """Lists the chunks whose id is above `after`. A resumed survey may hold a little of the rail twice."""
    rows = _select(survey, "SELECT id, leg, rail, start, finish, first_frame FROM chunks WHERE id > ?", after)
    return [StoredChunk._make([*row[:-1], FramePosition(*json.loads(row[-1]))]) for row in rows]


def chunk_pixels(survey: Path, number: int) -> Optional[np.ndarray]:
    """Returns a chunk in blue, green and red, or None if it is gone or damaged."""
    rows = _select(survey, "SELECT CAST(jpeg AS BLOB) FROM chunks WHERE id = ? AND length(jpeg)", number)
    return cv2.imdecode(np.frombuffer(rows[0][0], np.uint8), cv2.IMREAD_COLOR) if rows else None


def chunk_frames(survey: Path, number: int) -> List[FramePosition]:
    """Lists the frames that a chunk was cut from."""
    rows = _select(survey, "SELECT frames FROM chunks WHERE id = ?", number)
    return [FramePosition(*values) for row in rows for values in json.loads(row[0])]
