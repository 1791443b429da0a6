"""This module lists what there is to review, and keeps that list up with a running survey and with other reviewers."""

import collections
import contextlib
import os
import re
import sqlite3
import threading
from pathlib import Path
from typing import Any, Dict, Iterable, List, Optional, Set, Tuple

from edge.core.classes import class_key, is_joint
from edge.core.frame import UNREAD_REASONS
from edge.survey.added import PHOTO, photo_mark
from edge.survey.database import connect
from edge.survey.mark import FINDING, GAP, MISSED, SAMPLE, UNCERTAIN, FramePosition, Mark
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.reviews import UNREVIEWED, reviewed_classes
from edge.survey.schema import blanks

Item = Dict[str, Any]
_FROM_THE_FINDING = (
    *("class", "confidence", "severity", "reviewed_class", "note", "chainage", "chainage_m", "rail", "camera"),
    *("latitude", "longitude", "utc", "time_s", "length_m", "length_mm", "width_mm", "outline"),
    *("picture", "whole_frame", "heat_map"),
)
_PHOTOS_WITHOUT_PICTURE = f"""
SELECT trail.* FROM trail WHERE time_s IS NULL AND source > ? AND source NOT IN (
    SELECT best_source FROM marks WHERE kind = '{FINDING}' OR picture IS NOT NULL
    OR (kind = '{GAP}' AND reason IN ({blanks(len(UNREAD_REASONS))})))"""
_FIRST_ASKED = (FINDING, UNCERTAIN, SAMPLE, PHOTO)


class ReviewQueue:
    """Holds the items of one survey. It reads only the marks that have changed, and any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._items: Dict[str, Item] = {}  # by key; one that is no longer to be reviewed stays, as `gone`
        self._changed_at: Dict[str, int] = {}
        self._marks: Dict[str, Mark] = {}
        self._of_photo: Dict[int, Set[str]] = collections.defaultdict(set)
        self._version, self._last_photo, self._photos_missing = -1, 0, 0
        self._marks_version = 0  # a verdict changes an item, but not its mark
        self._classes: List[Optional[str]] = []

    def news(self, since: int = -1) -> Dict[str, Any]:
        """Returns the items that have changed after the version `since`, with the present version."""
        with self._lock:
            self._catch_up()
            keys = [key for key, at in self._changed_at.items() if at > since] if since < self._version else []
            return {
                "version": self._version,
                "items": [self._items[key] for key in keys],
                "classes": self._classes,
                "photos_missing": self._photos_missing,
            }

    def marks(self, known: Optional[int]) -> Tuple[int, Optional[Dict[str, Mark]]]:
        """Returns the version of the marks. Unless that is the `known` one, it gives them too, by their items' keys."""
        with self._lock:
            self._catch_up()
            return self._marks_version, None if known == self._marks_version else dict(self._marks)

    def _catch_up(self) -> None:
        with contextlib.closing(connect(self._folder)) as database:
            database.execute("BEGIN")  # one moment's view of a survey that may be growing
            version = database.execute("SELECT max(number) FROM changes").fetchone()[0] or 0
            if version == self._version:
                return
            reader = RecordReader(database, self._folder)
            changed = reader.all_marks() if self._version < 0 else reader.changed_marks(self._version + 1, version)
            changed = [each for each in changed if each.mark.kind == FINDING or each.picture]
            self._take([*changed, *self._new_photos(database, reader)], reader, version)
            self._classes, self._version = _classes(database, reader), version

    def _new_photos(self, database: sqlite3.Connection, reader: RecordReader) -> List[StoredMark]:
        """Returns a mark for each photo of which the survey kept no picture, if its file is still there."""
        rows = database.execute(_PHOTOS_WITHOUT_PICTURE, [self._last_photo, *UNREAD_REASONS])
        photos = [FramePosition(*row) for row in rows]
        checkable = {row[0] for row in database.execute("SELECT id FROM sources WHERE fingerprint IS NOT NULL")}
        there = [
            each for each in photos if each.source in checkable and os.path.isfile(reader.source_path(each.source))
        ]
        self._last_photo = max([self._last_photo, *(each.source for each in photos)])
        self._photos_missing += len(photos) - len(there)
        return [StoredMark(each.source, photo_mark(each)) for each in there]

    def _take(self, changed: Iterable[StoredMark], reader: RecordReader, version: int) -> None:
        photos = set()
        for stored in changed:
            mark, item = stored.mark, _item(reader, stored)
            is_taken_back = mark.kind == MISSED and item["review"] == UNREVIEWED
            if stored.merged_into or is_taken_back or reader.is_fringe(mark):
                self._drop(stored.name, version)
                continue
            self._marks_version += self._marks.get(stored.name) != mark
            self._items[stored.name], self._changed_at[stored.name], self._marks[stored.name] = item, version, mark
            if mark.first.time_s is None:
                photos.add(mark.best.source)
                self._of_photo[mark.best.source].add(stored.name)
        for photo in photos:
            self._ask_once(photo, version)

    def _ask_once(self, photo: int, version: int) -> None:
        """A photo is asked about by its findings, or else once. What has been said of it stays in the list."""
        items = [self._items[key] for key in self._of_photo[photo] if key in self._marks]
        kept = [item for item in items if item["kind"] == FINDING or item["review"] != UNREVIEWED or "note" in item]
        kept = kept or [min(items, key=lambda item: (_FIRST_ASKED.index(item["kind"]), item["number"]))]
        for item in items:
            if item not in kept:
                self._drop(item["key"], version)

    def _drop(self, key: str, version: int) -> None:
        if self._marks.pop(key, None):
            self._marks_version += 1
            self._items[key], self._changed_at[key] = {"key": key, "gone": True}, version


def _item(reader: RecordReader, stored: StoredMark) -> Item:
    """What is empty or not known is left out."""
    mark, finding = stored.mark, reader.finding(stored).to_json()
    item = {
        **{name: finding.get(name) for name in _FROM_THE_FINDING},
        "key": stored.name,
        "kind": mark.kind,
        "number": stored.id,
        "review": reader.review(stored).verdict,
        "reason": mark.reason,
        "file": re.split(r"[\\/]", reader.source_path(mark.best.source))[-1],  # it may be from another system
        "sighting": [mark.best.source, mark.best.frame],
    }
    if mark.kind == FINDING and is_joint(mark.label):
        item["is_joint"] = True
    if mark.kind == PHOTO and not stored.picture:
        item["picture"] = f"photos/{stored.id}.jpg"
    return {name: value for name, value in item.items() if value not in (None, "")}


def _classes(database: sqlite3.Connection, reader: RecordReader) -> List[Optional[str]]:
    """Each class keeps its place for good, since that gives its key. One that is no longer in use leaves None."""
    models = {class_key(name): name for task in reader.tasks.values() for name, _ in task.classes}
    named: Dict[str, Optional[str]] = {}
    for name, is_used in reviewed_classes(database).items():
        named[class_key(name)] = name if is_used else named.get(class_key(name))
    return [*models.values(), *(name for key, name in named.items() if key not in models)]
