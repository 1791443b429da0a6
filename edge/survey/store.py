"""Writing a survey. What `commit` has returned is on the disk, and nothing is ever removed from it."""

import contextlib
import errno
import functools
import itertools
import json
import os
import sqlite3
import time
import uuid
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from edge.survey import schema
from edge.survey.mark import FINDING, GAP, Mark, Place
from edge.survey.pictures import LAST_BYTES, HeatMapper, Pictures
from edge.survey.schema import DATABASE, MARK_COLUMNS, SurveyError
from engines.durable import new_folder, sync_folder
from engines.errors import brief

_SQLITE_FULL = "disk is full"


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and set(os.listdir(str(folder))) <= {f".{DATABASE}", schema.LOCK})


def next_survey_in(parent: Path) -> Path:
    """Numbered first, because a board that boots offline does not know the date."""
    numbers = (path.name.partition("-")[0] for path in parent.glob("[0-9]*-*"))
    number = 1 + max((int(number) for number in numbers if number.isdecimal()), default=0)
    return parent / f"{number:04d}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"


def create(folder: Path, meta: Dict[str, Any]) -> None:
    """The folder appears whole, or not at all."""
    folder = folder.absolute()
    with contextlib.ExitStack() as stack:
        building = folder if folder.exists() else stack.enter_context(new_folder(folder))
        with contextlib.closing(_locked(building)):
            if (building / DATABASE).exists():
                raise SurveyError(f"Another process has just made the survey {folder}. Choose another --out.")
            _create_database(building, meta)


def _locked(folder: Path) -> sqlite3.Connection:
    lock = schema.take_lock(folder)
    if lock is None:
        raise SurveyError(f"Another process is writing the survey {folder}. Wait for it, or choose another --out.")
    return lock


def _create_database(building: Path, meta: Dict[str, Any]) -> None:
    partial = building / f".{DATABASE}"
    partial.write_bytes(b"")
    with contextlib.closing(sqlite3.connect(partial.as_uri(), uri=True)) as database:
        database.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {schema.TABLES} COMMIT;")
        with database:
            schema.write_meta(database, {**meta, "identity": uuid.uuid4().hex[:16]})
        schema.upgrade(database)
    partial.rename(building / DATABASE)
    sync_folder(building)


class DiskFullError(OSError):
    """Nothing of the batch was saved, and it may be committed again."""


class Batch(NamedTuple):
    sources: Dict[str, Tuple[int, Optional[int]]]  # each path's number and size
    marks: List[Mark]
    trail: List[Place]
    rail_names: Dict[int, Dict[int, str]]
    meta: Dict[str, Any]


class Store:
    """One thread may commit while another looks up sources."""

    def __init__(self, folder: Path, heat_map: HeatMapper) -> None:
        self.folder = folder
        self._database, self._reading = schema.connect(folder), schema.connect(folder)
        self._lock = _locked(folder)
        self.meta = schema.read_meta(self._database)
        self._pictures = Pictures(folder, heat_map)
        self._writing = False
        self._unsaved_sources: Dict[str, Tuple[int, Optional[int]]] = {}
        self._sources = self._database.execute("SELECT max(id) FROM sources").fetchone()[0] or 0

    def _begin(self) -> None:
        if not self._writing:
            self._database.execute("PRAGMA journal_mode = WAL")  # so that a report can read while we write
            self._database.execute("PRAGMA wal_autocheckpoint = 100")  # the log stays under a megabyte
            schema.upgrade(self._database)
            self._writing = True

    def find_source(self, path: str) -> Optional[Tuple[int, Optional[int]]]:
        """Its number, and its size when it was inspected."""
        row = self._reading.execute("SELECT id, bytes FROM sources WHERE path = ?", [schema.storable(path)]).fetchone()
        return None if row is None else (row[0], row[1])

    def path_of(self, source: int) -> str:
        return self._reading.execute("SELECT path FROM sources WHERE id = ?", [source]).fetchall()[0][0]

    def paths_before(self, source: int) -> Set[str]:
        return {path for (path,) in self._reading.execute("SELECT path FROM sources WHERE id < ?", [source])}

    def source_number(self, path: str, size: Optional[int]) -> int:
        """A new one is written with the next commit."""
        found = self._unsaved_sources.get(path) or self.find_source(path)
        if not found:
            self._sources += 1
            found = self._unsaved_sources[path] = self._sources, size
        return found[0]

    def unsaved_sources(self) -> Dict[str, Tuple[int, Optional[int]]]:
        return dict(self._unsaved_sources)

    def note_saved(self, batch: Batch) -> None:
        """Called by the thread that looks up sources, once `batch` is committed."""
        for path in batch.sources:
            del self._unsaved_sources[path]

    def commit(self, batch: Batch) -> List[Tuple[int, Mark]]:
        """Returns the findings that are new, with their ids."""
        if not (self.folder / DATABASE).exists():
            raise SurveyError(f"The survey {self.folder} has vanished. Check its disk, then start again.")
        self._pictures.make_room()
        was_full = self._is_disk_full()
        try:
            return self._write(batch)
        except (OSError, sqlite3.OperationalError) as error:
            # SQLite calls some of these I/O errors, and space can come and go at any moment.
            says_full = _SQLITE_FULL in str(error) or getattr(error, "errno", None) == errno.ENOSPC
            if says_full or was_full or self._is_disk_full():
                raise DiskFullError(brief(error)) from error
            raise

    def _write(self, batch: Batch) -> List[Tuple[int, Mark]]:
        new_sources, marks, trail, rail_names, meta = batch
        self._begin()
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")  # a reviewer may be writing too
            sources = [(number, schema.storable(path), size) for path, (number, size) in new_sources.items()]
            self._database.executemany("INSERT INTO sources VALUES (?, ?, ?)", sources)
            new = [saved for saved in map(self._save, marks) if saved]
            self._database.executemany(f"INSERT OR IGNORE INTO trail VALUES ({_blanks(len(Place._fields))})", trail)
            legs = [(leg, json.dumps(names)) for leg, names in rail_names.items()]
            self._database.executemany("INSERT OR REPLACE INTO legs VALUES (?, ?)", legs)
            schema.write_meta(self._database, meta)
            self._pictures.sync()
        return new

    def _save(self, mark: Mark) -> Optional[Tuple[int, Mark]]:
        following = self._database.execute(
            "SELECT * FROM marks WHERE leg = ? AND kind = ? AND what = ? AND rail = ? AND finish >= ? "
            "AND merged_into IS NULL ORDER BY finish",
            [*mark.key, mark.start - mark.reach],
        )
        with contextlib.closing(following):
            touching = list(itertools.takewhile(lambda row: schema.mark_from_row(row).touches(mark), following))
        # What a reviewer has judged stays as it was. Track beyond it makes a mark of its own.
        reviewed = [row for row in touching if self._is_reviewed(row)]
        if any(row["start"] <= mark.start and mark.end <= row["finish"] for row in reviewed):
            return None
        touching = [row for row in touching if row not in reviewed]
        if touching:
            self._extend(sorted(touching, key=lambda row: row["id"]), mark)
            return None
        number = 1 + self.count(mark.kind)
        self._database.execute(
            f"INSERT INTO marks (id, {', '.join(MARK_COLUMNS)}, picture) VALUES ({_blanks(len(MARK_COLUMNS) + 2)})",
            [number, *schema.mark_values(mark), self._pictures.save(mark, number)],
        )
        schema.note_change(self._database, mark.kind, number)
        return (number, mark) if mark.kind == FINDING else None

    def _is_reviewed(self, row: sqlite3.Row) -> bool:
        query = "SELECT 1 FROM reviews WHERE kind = ? AND id = ? AND NOT undone"
        return bool(self._database.execute(query, [row["kind"], row["id"]]).fetchall())

    def has_gap(self, reasons: Sequence[str]) -> bool:
        query = f"SELECT 1 FROM marks WHERE kind = ? AND what IN ({_blanks(len(reasons))}) LIMIT 1"
        return bool(self._reading.execute(query, [GAP, *reasons]).fetchall())

    def _extend(self, rows: List[sqlite3.Row], mark: Mark) -> None:
        """The oldest row takes in the mark, and any others that the mark joins to it. Their rows stay."""
        number = rows[0]["id"]
        joined = functools.reduce(Mark.joined, [*map(schema.mark_from_row, rows), mark])
        picture = self._pictures.save(joined, number) or max(rows, key=lambda row: row["confidence"])["picture"]
        self._database.execute(
            f"UPDATE marks SET {' = ?, '.join(MARK_COLUMNS)} = ?, picture = ? WHERE kind = ? AND id = ?",
            [*schema.mark_values(joined), picture, mark.kind, number],
        )
        absorbed = [(number, mark.kind, row["id"]) for row in rows[1:]]
        self._database.executemany("UPDATE marks SET merged_into = ? WHERE kind = ? AND id = ?", absorbed)
        for row in rows:
            schema.note_change(self._database, mark.kind, row["id"])

    def _is_disk_full(self) -> bool:
        return self._pictures.free() < LAST_BYTES

    def count(self, kind: str) -> int:
        return self._database.execute("SELECT max(id) FROM marks WHERE kind = ?", [kind]).fetchone()[0] or 0

    def close(self) -> None:
        self._reading.close()
        self._database.rollback()
        if self._writing:
            with contextlib.suppress(sqlite3.Error):  # back to one file, which opens from read-only media too
                self._database.executescript("PRAGMA busy_timeout = 500; PRAGMA journal_mode = DELETE;")
        self._database.close()
        self._lock.close()


def _blanks(count: int) -> str:
    return ", ".join("?" * count)
