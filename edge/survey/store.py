"""This module writes a survey. What `commit` has returned is on the disk, and nothing is ever removed from it."""

import contextlib
import errno
import functools
import itertools
import json
import sqlite3
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

from edge.core.records import Finding
from edge.survey import schema
from edge.survey.batch import Batch, Source
from edge.survey.database import SurveyError, connect, locked, prepare_for_writing
from edge.survey.fastenings import CountedFastening
from edge.survey.mark import FINDING, GAP, JUDGED, PARTLY_JUDGED, FramePosition, Mark
from edge.survey.pictures import LAST_BYTES, HeatMapper, PictureFolder
from edge.survey.record_reader import RecordReader
from edge.survey.schema import DATABASE, MARK_COLUMNS, blanks
from engines.errors import brief

_SQLITE_FULL = "disk is full"
_ALIKE = "kind = :kind AND label = :label AND reason = :reason AND rail = :rail AND task = :task"
_ON_THE_LEG = (
    f"SELECT * FROM marks WHERE leg = :leg AND {_ALIKE} AND finish >= :start AND merged_into IS NULL ORDER BY finish"
)
_BY_FRAME = (
    f"SELECT * FROM marks INDEXED BY marks_by_frame WHERE leg IS NULL AND first_source = :source AND {_ALIKE} "
    "AND last_frame >= :start AND merged_into IS NULL ORDER BY last_frame"
)


def _merit(row: sqlite3.Row) -> Tuple[bool, float]:
    return schema.mark_from_row(row).merit


class DiskFullError(OSError):
    """Nothing of the batch was saved, and it may be committed again."""


class Store:
    """A store is a survey that is open for writing. It holds the writer's lock, and one thread at a time may use it."""

    def __init__(self, folder: Path, heat_map: Optional[HeatMapper] = None) -> None:
        self.folder = folder
        self._database = connect(folder)
        self._lock = locked(folder)
        self.meta = schema.read_meta(self._database)  # as it was at opening
        self._pictures = PictureFolder(folder, heat_map)
        self._writing = False

    def sources(self) -> List[Source]:
        rows = self._database.execute("SELECT id, stream, path, bytes, fingerprint FROM sources ORDER BY id")
        return [Source(*row) for row in rows]

    def count(self, kind: str) -> int:
        return self._database.execute("SELECT max(id) FROM marks WHERE kind = ?", [kind]).fetchall()[0][0] or 0

    def has_gap(self, reasons: Sequence[str]) -> bool:
        query = f"SELECT 1 FROM marks WHERE kind = ? AND reason IN ({blanks(len(reasons))}) LIMIT 1"
        return bool(self._database.execute(query, [GAP, *reasons]).fetchall())

    def commit(self, batch: Batch) -> List[Finding]:
        """Saves the whole batch or none of it, and returns the findings that are new."""
        if not (self.folder / DATABASE).exists():
            raise SurveyError(f"The survey {self.folder} has vanished. Check its disk, then start again.")
        self._pictures.make_room()
        self._pictures.strip.save(batch.chunks)  # before the checkpoint that says this rail is done
        was_full = self._is_disk_full()
        try:
            return self._write(batch)
        except (OSError, sqlite3.OperationalError) as error:
            # SQLite calls some of these I/O errors, and space can come and go at any moment.
            says_full = _SQLITE_FULL in str(error) or getattr(error, "errno", None) == errno.ENOSPC
            if says_full or was_full or self._is_disk_full():
                raise DiskFullError(brief(error)) from error
            raise

    def _write(self, batch: Batch) -> List[Finding]:
        database = self._database
        if not self._writing:
            prepare_for_writing(database)
            database.execute("PRAGMA main.journal_mode = WAL")  # so that a report can read while we write
            database.execute("PRAGMA wal_autocheckpoint = 100")  # the log stays under a megabyte
            self._writing = True
        with database:
            database.execute("BEGIN IMMEDIATE")  # a reviewer may be writing too
            database.executemany("INSERT INTO sources VALUES (?, ?, ?, ?, ?, NULL)", batch.sources)
            new = [number for number in map(self._save, batch.marks) if number]
            trail = f"INSERT OR REPLACE INTO trail VALUES ({blanks(len(FramePosition._fields))})"
            database.executemany(trail, batch.trail)
            fastenings = f"INSERT INTO fastenings VALUES ({blanks(len(CountedFastening._fields))})"
            database.executemany(fastenings, batch.fastenings)
            for query, names in (
                ("INSERT OR REPLACE INTO legs (rail_names, leg) VALUES (?, ?)", batch.leg_rails),
                ("UPDATE sources SET rail_names = ? WHERE id = ?", batch.source_rails),
            ):
                database.executemany(query, [(json.dumps(each), number) for number, each in names.items()])
            schema.write_meta(database, batch.meta)
            schema.note_change(database, schema.COVERAGE)
            self._pictures.sync()
            return RecordReader(database, self.folder).findings_numbered(new) if new else []

    def _save(self, mark: Mark) -> Optional[int]:
        """Returns the id of a finding that is new."""
        touching = self._touching(mark)
        # What a reviewer has judged stays as it was. Track beyond it makes a mark of its own.
        reviewed = [row for row in touching if self._is_reviewed(row)]
        if any(each.joined(mark).extent == each.extent for each in map(schema.mark_from_row, reviewed)):
            return None
        touching = [row for row in touching if row not in reviewed]
        if touching:
            self._extend(sorted(touching, key=lambda row: row["id"]), mark)
            return None
        number = 1 + self.count(mark.kind)
        self._database.execute(
            f"INSERT INTO marks (id, {', '.join(MARK_COLUMNS)}, picture) VALUES ({blanks(len(MARK_COLUMNS) + 2)})",
            [number, *schema.mark_values(mark), self._pictures.save(mark, number)],
        )
        self._note_change(mark.kind, number)
        return number if mark.kind == FINDING else None

    def _touching(self, mark: Mark) -> List[sqlite3.Row]:
        if mark.extent:
            query, start = _ON_THE_LEG, {"leg": mark.extent.leg, "start": mark.extent.start - mark.reach}
        else:
            query, start = _BY_FRAME, {"source": mark.first.source, "start": mark.first.frame}
        with contextlib.closing(self._database.execute(query, {**mark._asdict(), **start})) as following:
            return list(itertools.takewhile(lambda row: schema.mark_from_row(row).touches(mark), following))

    def _is_reviewed(self, row: sqlite3.Row) -> bool:
        query = "SELECT 1 FROM reviews WHERE kind = ? AND id = ? AND NOT undone"
        return bool(self._database.execute(query, [row["kind"], row["id"]]).fetchall())

    def _extend(self, rows: List[sqlite3.Row], mark: Mark) -> None:
        """The oldest row takes in the mark, and any others that the mark joins to it. Their rows stay."""
        number = rows[0]["id"]
        joined = functools.reduce(Mark.joined, [*map(schema.mark_from_row, rows), mark])
        picture = self._pictures.save(joined, number) or max(rows, key=_merit)["picture"]
        self._database.execute(
            f"UPDATE marks SET {' = ?, '.join(MARK_COLUMNS)} = ?, picture = ? WHERE kind = ? AND id = ?",
            [*schema.mark_values(joined), picture, mark.kind, number],
        )
        absorbed = [(number, mark.kind, row["id"]) for row in rows[1:]]
        self._database.executemany("UPDATE marks SET merged_into = ? WHERE kind = ? AND id = ?", absorbed)
        for row in rows:
            self._note_change(mark.kind, row["id"])

    def _note_change(self, kind: str, number: int) -> None:
        if kind not in (JUDGED, PARTLY_JUDGED, GAP):  # these are sent as part of the coverage
            schema.note_change(self._database, kind, number)

    def _is_disk_full(self) -> bool:
        return self._pictures.free() < LAST_BYTES

    def close(self) -> None:
        self._pictures.strip.close()
        self._database.rollback()
        if self._writing:
            with contextlib.suppress(sqlite3.Error):  # back to one file, which opens from read-only media too
                self._database.executescript("PRAGMA busy_timeout = 500; PRAGMA main.journal_mode = DELETE;")
        self._database.close()
        self._lock.close()
