"""This module lists what the live view has found: the survey's findings, or without a survey what the frames showed."""

import collections
import contextlib
import sqlite3
import threading
import time
from pathlib import Path
from typing import Deque, Dict, List, NamedTuple, Optional, Tuple

from edge.core.main_stream import MAIN_STREAM
from edge.core.records import Finding
from edge.core.result import Result
from edge.core.verdict import FINDING
from edge.output.report.wording import size_text
from edge.survey import mark
from edge.survey.database import SurveyError, connect
from edge.survey.record_reader import RecordReader
from edge.survey.reviews import REJECTED

MOST_LISTED = 200
_READ_EVERY_S, _RECENT_S = 1.0, 3.0


class Row(NamedTuple):
    """A row is one entry in the list."""

    label: str
    confidence: float
    where: str
    severity: Optional[str] = None  # only a survey gives one
    number: Optional[int] = None
    size: Optional[str] = None

    @classmethod
    def of(cls, finding: Finding) -> "Row":
        where = ", ".join(
            filter(None, (finding.chainage or f"frame {finding.shown_frame}", finding.rail or _named(finding.camera)))
        )
        size = size_text(finding.length_mm, finding.width_mm)
        return cls(finding.final_label, finding.confidence, where, finding.severity, int(finding.id), size)


def _named(camera: str) -> str:
    return "" if camera == MAIN_STREAM else f"camera {camera}"


class _Run:
    def __init__(self, label: str, first: int, camera: str) -> None:
        self._camera = camera
        self.label, self.first, self.last, self.confidence = label, first, first, 0.0

    def row(self) -> Row:
        where = f"frame {self.first}" if self.first == self.last else f"frames {self.first} to {self.last}"
        return Row(self.label, round(self.confidence, 3), ", ".join(filter(None, (where, _named(self._camera)))))


class Sightings:
    """Lists each run of frames that shows a class of defect, with its highest confidence. Any thread may read it."""

    def __init__(self) -> None:
        self._runs: Deque[_Run] = collections.deque(maxlen=MOST_LISTED)
        self._open: Dict[str, Dict[str, _Run]] = {}  # by stream and class

    def add(self, result: Result) -> List[str]:
        """Returns the classes whose run begins with this frame."""
        frame, begun = result.frame, []
        before = {} if frame.time_s is None else self._open.get(result.stream, {})
        now = self._open[result.stream] = {}
        for verdict in (result.verdict, *(other.verdict for other in result.other_tasks)):
            for seen in verdict.tiles if verdict.defects is None else verdict.defects:
                if seen.outcome == FINDING and seen.label:
                    run = now.get(seen.label) or before.get(seen.label)
                    if run is None:
                        run = _Run(seen.label, frame.number, result.stream)
                        self._runs.appendleft(run)
                        begun.append(seen.label)
                    run.last, run.confidence = frame.number, max(run.confidence, seen.confidence)
                    now[seen.label] = run
        return begun

    def rows(self) -> List[Row]:
        return [run.row() for run in self._runs.copy()]


class Saved(NamedTuple):
    """This is what a survey holds at one moment."""

    rows: Tuple[Row, ...] = ()  # the newest first
    unchanged_s: float = 0.0  # how long it has been seen not to grow
    growing_gap: Optional[str] = None  # the reason for a gap that was saved just now
    error: Optional[str] = None
    gap_camera: str = MAIN_STREAM


class SurveyWatch:
    """Reads a growing survey back from its disk, so that the view shows what is really saved. Any thread may ask."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock, self._is_over = folder, threading.Lock(), False
        self._saved, self._read_at, self._changed_at = Saved(), -_RECENT_S, 0.0
        self._rows: Dict[int, Row] = {}
        self._last_change = -1  # until the first reading
        self._newest_gap: Tuple[object, ...] = ()

    def read(self) -> Saved:
        with self._lock:
            if not self._is_over and time.monotonic() - self._read_at >= _READ_EVERY_S:
                try:
                    with contextlib.closing(connect(self.folder)) as database:
                        database.execute("BEGIN")
                        self._saved = self._read(database)
                except (SurveyError, sqlite3.Error) as error:
                    is_awaited = self._last_change < 0  # a camera's survey is made at its first frame
                    self._saved = self._saved if is_awaited else self._saved._replace(error=str(error))
                self._read_at = time.monotonic()
            return self._saved

    def _read(self, database: sqlite3.Connection) -> Saved:
        now, last_change = time.monotonic(), database.execute("SELECT max(number) FROM changes").fetchone()[0] or 0
        if last_change != self._last_change:
            self._take_changes(RecordReader(database, self.folder), last_change)
            self._changed_at = now
        columns = "reason, id, last_frame, first_source"
        query = f"SELECT {columns} FROM marks WHERE kind = ? AND task = ? ORDER BY id DESC LIMIT 1"
        gap, earlier_gap = tuple(database.execute(query, [mark.GAP, mark.MAIN_TASK]).fetchone() or ()), self._newest_gap
        self._newest_gap = gap
        is_growing = gap != earlier_gap and now - self._read_at < _RECENT_S
        rows = tuple(self._rows[number] for number in sorted(self._rows, reverse=True))
        if not (gap and is_growing):
            return Saved(rows, now - self._changed_at)
        (camera,) = database.execute("SELECT stream FROM sources WHERE id = ?", gap[-1:]).fetchone()
        return Saved(rows, now - self._changed_at, gap[0], gap_camera=camera)

    def _take_changes(self, reader: RecordReader, last_change: int) -> None:
        for stored in reader.changed_marks(self._last_change + 1, last_change):
            if stored.mark.kind == mark.FINDING:
                finding = reader.finding(stored)
                self._rows[stored.id] = Row.of(finding)
                if stored.merged_into or finding.review == REJECTED:
                    del self._rows[stored.id]
        self._last_change = last_change

    def stop(self) -> None:
        """Reads no more, since the writer can fold its log into the file only while nobody has that open."""
        with self._lock:
            self._is_over = True
