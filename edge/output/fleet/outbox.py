"""This module finds what a broker has yet to be told. The survey is the queue, so no outage or power cut loses any."""

import contextlib
import json
import sqlite3
import time
import zlib
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from edge.survey.coverage import measure_coverage
from edge.survey.database import connect
from edge.survey.reader import CUT_SHORT, state_of
from edge.survey.record_reader import RecordReader
from edge.survey.schema import COVERAGE

_BATCH = 100
# Coverage is worked out from the whole survey, so the pause grows with the time that it takes.
_COVERAGE_PAUSE_S, _COVERAGE_PAUSE_FACTOR = 2.0, 50
Message = Tuple[str, Dict[str, Any]]  # the end of its topic, and its content; an empty one withdraws the topic


class Delivery(NamedTuple):
    """Messages to send, and what the broker will have once it has acknowledged them."""

    messages: List[Message]
    last_change: int
    checksums: Dict[str, int]  # of the coverage messages, by topic
    tells_end: bool  # it has the coverage of a survey that has stopped growing


class Outbox:
    """An outbox gives the messages that one broker lacks of one survey. One thread may use it."""

    def __init__(self, folder: Path, broker: str) -> None:
        self.folder, self._broker = folder, broker
        self._delivered = 0  # stands in for the survey's own record, should that be read-only
        self._coverage_due, self._has_told_end = 0.0, False

    def next_delivery(self, is_growing: bool) -> Optional[Delivery]:
        """Returns None if all is delivered. While the survey `is_growing`, its coverage is sent only now and then."""
        with contextlib.closing(connect(self.folder, for_writing=True)) as database:
            database.execute("BEGIN")
            query = "SELECT number, stretches FROM deliveries WHERE broker = ?"
            delivered, checksums = database.execute(query, [self._broker]).fetchone() or (0, None)
            after, checksums = max(self._delivered, delivered), json.loads(checksums or "{}")
            last, has_coverage = self._changes_after(database, after, is_growing)
            reader = RecordReader(database, self.folder)
            if last is None and not (is_growing or reader.meta["complete"] or self._has_told_end):
                last, has_coverage = after, True  # being cut short changes its coverage, and leaves no note of that
            if last is None:
                return None
            messages = list(_finding_messages(reader, after + 1, last))
            if has_coverage:
                start = time.monotonic()
                changed, checksums = _changed(dict(self._coverage_messages(reader)), checksums)
                pause_s = max(_COVERAGE_PAUSE_S, _COVERAGE_PAUSE_FACTOR * (time.monotonic() - start))
                messages, self._coverage_due = messages + changed, start + pause_s
            return Delivery(messages, last, checksums, tells_end=has_coverage and not is_growing)

    def _changes_after(self, database: sqlite3.Connection, after: int, is_growing: bool) -> Tuple[Optional[int], bool]:
        query = "SELECT number, kind FROM changes WHERE number > ? ORDER BY number LIMIT ?"
        changes = database.execute(query, [after, _BATCH]).fetchall()
        if changes and changes[-1]["kind"] == COVERAGE and is_growing and time.monotonic() < self._coverage_due:
            changes.pop()
        return changes[-1]["number"] if changes else None, any(each["kind"] == COVERAGE for each in changes)

    def _coverage_messages(self, reader: RecordReader) -> Iterator[Message]:
        stored = reader.all_marks()
        state = state_of(reader, stored, self.folder)
        account = measure_coverage(reader, stored, state == CUT_SHORT)
        for stretch in account.stretches:
            uid = f"{reader.identity}-{stretch.id}"
            yield f"stretches/{uid}", {**stretch._asdict(), "merged_into": None, "uid": uid, "survey": reader.name}
        yield f"coverage/{reader.identity}", {**account.totals.to_json(), "state": state, "survey": reader.name}

    def forget_deliveries(self) -> None:
        with contextlib.closing(connect(self.folder, for_writing=True)) as database, database:
            database.execute("DELETE FROM deliveries WHERE broker = ?", [self._broker])

    def note_delivered(self, delivery: Delivery) -> None:
        self._delivered, self._has_told_end = delivery.last_change, delivery.tells_end
        with contextlib.closing(connect(self.folder)) as database, database:
            values = self._broker, delivery.last_change, json.dumps(delivery.checksums)
            database.execute("INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?)", values)


def _finding_messages(reader: RecordReader, first: int, last: int) -> Iterator[Message]:
    for stored in reader.changed_marks(first, last):
        if reader.is_finding(stored):
            finding = reader.finding(stored).to_json()
            del finding["merged_ids"]  # each of those says `merged_into` itself
            yield f"findings/{finding['uid']}", {**finding, "merged_into": stored.merged_into}
        elif stored.picture and reader.was_ever_reviewed(stored):  # a reviewer may have taken back an added finding
            yield f"findings/{reader.identity}-{stored.name}", {}


def _changed(now: Dict[str, Dict[str, Any]], sent: Dict[str, int]) -> Tuple[List[Message], Dict[str, int]]:
    """Returns the messages that bring the broker from `sent` to `now`, and the checksums of `now`."""
    checksums = {topic: zlib.crc32(json.dumps(content, sort_keys=True).encode()) for topic, content in now.items()}
    withdrawn: List[Message] = [(topic, {}) for topic in sent if topic not in now]
    return withdrawn + [each for each in now.items() if sent.get(each[0]) != checksums[each[0]]], checksums
