"""This module holds the strip of each camera of a survey, and reads a running survey again now and then."""

import collections
import contextlib
import threading
import time
from typing import Dict, Optional, Set, Tuple

from edge.output.review.queue import ReviewQueue
from edge.output.review.strip_view import StripView
from edge.survey.database import connect
from edge.survey.reader import Survey
from edge.survey.record_reader import RecordReader
from edge.survey.schema import COVERAGE
from edge.survey.strip_file import stored_chunks

_REST = 10  # times as long as a reading took, so that a review takes little from the inspection beside it


class Strips:
    """Gives the strips of a survey as they are now. Any thread may use it."""

    def __init__(self, survey: Survey, queue: ReviewQueue) -> None:
        self._folder, self._queue, self._lock = survey.folder, queue, threading.Lock()
        self._finished = survey if survey.meta["complete"] else None  # it need not be read again
        self._views: Dict[str, StripView] = {}
        self._coverage: Optional[int] = None
        self._marks: Optional[int] = None
        self._next_reading = 0.0

    def by_camera(self) -> Tuple[Dict[str, StripView], bool]:
        """Returns the strips, and whether the survey has gone on since they were read."""
        with self._lock, contextlib.closing(connect(self._folder)) as database:
            query = "SELECT coalesce(max(number), 0) FROM changes WHERE kind = ?"
            coverage, began = database.execute(query, [COVERAGE]).fetchall()[0][0], time.monotonic()
            if coverage != self._coverage and began >= self._next_reading:
                sources: Dict[str, Set[int]] = collections.defaultdict(set)
                for number, stream in database.execute("SELECT id, stream FROM sources ORDER BY id").fetchall():
                    sources[stream].add(number)
                self._views = self._read(RecordReader(database, self._folder), sources)
                self._coverage, self._marks = coverage, None
                self._next_reading = began + _REST * (time.monotonic() - began)
            version, marks = self._queue.marks(self._marks)
            if marks is not None:
                for view in self._views.values():
                    view.show_marks(marks)
            self._marks = version
            return self._views, coverage != self._coverage

    def _read(self, reader: RecordReader, sources: Dict[str, Set[int]]) -> Dict[str, StripView]:
        chunks = stored_chunks(self._folder)
        if not chunks:
            return {}
        survey, views = self._finished or Survey(self._folder), {}
        for camera, own in sources.items():
            its_chunks = [chunk for chunk in chunks if chunk.first_frame.source in own]
            if its_chunks:
                views[camera] = StripView(survey, reader.of_camera(camera), own, its_chunks)
        return views
