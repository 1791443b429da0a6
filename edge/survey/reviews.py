"""This module keeps a reviewer's verdicts. They are a log beside the marks, whose own verdicts never change."""

import contextlib
import re
import sqlite3
import time
from pathlib import Path
from typing import Dict, Iterator, NamedTuple, Optional, Tuple

from edge.core.classes import class_key, sound_class
from edge.survey import schema
from edge.survey.database import SurveyError, connect
from edge.survey.mark import FINDING, MAIN_TASK
from edge.survey.stored_tasks import stored_tasks
from engines.errors import RailedgeError, brief

UNREVIEWED, CONFIRMED, REJECTED, RELABELLED = "unreviewed", "confirmed", "rejected", "relabelled"
MAX_CLASS_LETTERS, MAX_NOTE_LETTERS = 60, 2000
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff]")
REVIEWED_SEVERITY = "reviewed_severity"  # in `meta`: what reviewers chose for the classes that they named
MarkKey = Tuple[str, int]  # a mark's kind and id


class ReviewError(RailedgeError):
    """A review cannot be saved as it was given."""


class ChangedMeanwhileError(ReviewError):
    """The mark is no longer as the reviewer saw it."""


class Review(NamedTuple):
    """A review is what a reviewer has said of one mark."""

    verdict: str = UNREVIEWED
    label: str = ""  # what the picture shows, says the reviewer
    note: str = ""


class Seen(NamedTuple):
    """This is a mark as a reviewer had it before them."""

    review: Review
    sighting: Tuple[int, int]  # the source and the frame of its picture


class ReviewChange(NamedTuple):
    """This is one entry of the log, made or taken back."""

    number: int
    key: MarkKey
    before: Review
    after: Review


def save_review(
    folder: Path, key: MarkKey, verdict: Optional[str], label: str = "", note: Optional[str] = None
) -> ReviewChange:
    """Saves a verdict, a note or both. What is None stays as it was."""
    with writing(folder) as database:
        return log_review(database, key, verdict, label, note)


def log_review(
    database: sqlite3.Connection,
    key: MarkKey,
    verdict: Optional[str],
    label: str = "",
    note: Optional[str] = None,
    seen: Optional[Seen] = None,
) -> ReviewChange:
    """With `seen`, a verdict on a mark that has changed since is refused, and a note is added to another's note."""
    query = "SELECT label, task, best_source, best_frame, merged_into FROM marks WHERE kind = ? AND id = ?"
    mark = database.execute(query, key).fetchone()
    if mark is None:
        raise ReviewError("The survey has no such picture. Load the page again.")
    before = review = review_of(database, key)
    if verdict is not None:
        if seen and (mark["merged_into"] or (mark["best_source"], mark["best_frame"]) != seen.sighting):
            raise ChangedMeanwhileError("Not saved: the running survey has changed this picture. Look at it again.")
        if seen and seen.review[:2] != before[:2]:
            raise ChangedMeanwhileError(
                f"Not saved: another reviewer has left this {in_words(before)}. To overrule that, judge it again."
            )
        review = Review(*_judged(database, key, mark, verdict, label), review.note)
    if note is not None:
        note = _text(note, MAX_NOTE_LETTERS, "note")
        if seen and before.note not in (seen.review.note, "") and before.note not in note:
            note = before.note if note in before.note else f"{before.note} | {note}"
        review = review._replace(note=note)
    entry = database.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", [*key, *review, time.time()])
    schema.note_change(database, *key)
    return ReviewChange(entry.lastrowid or 0, key, before, review)


def undo_review(database: sqlite3.Connection, number: Optional[int]) -> ReviewChange:
    """Takes back the entry with that number, or else the last one."""
    query = (
        "SELECT number, kind, id FROM reviews WHERE NOT undone AND number = coalesce(?, number) ORDER BY number DESC"
    )
    entry = database.execute(query, [number]).fetchone()
    if entry is None:
        raise ReviewError("There is nothing to undo." if number is None else "That change is undone already.")
    key = entry["kind"], entry["id"]
    before = review_of(database, key)
    later = "SELECT 1 FROM reviews WHERE kind = ? AND id = ? AND number > ? AND NOT undone"
    if database.execute(later, [*key, entry["number"]]).fetchall():
        raise ChangedMeanwhileError(
            f"Not undone: another reviewer has since left {key[0]} {key[1]} {in_words(before)}."
        )
    database.execute("UPDATE reviews SET undone = 1 WHERE number = ?", [entry["number"]])
    schema.note_change(database, *key)
    return ReviewChange(entry["number"], key, before, review_of(database, key))


def in_words(review: Review) -> str:
    words = {CONFIRMED: f"confirmed as {review.label}", RELABELLED: f"labelled {review.label}"}
    return words.get(review.verdict, review.verdict)


def reviewed_classes(database: sqlite3.Connection) -> Dict[str, bool]:
    """Tells of each class that was ever given whether it is still in use. Undoing never changes their order."""
    query = "SELECT class, min(undone) FROM reviews WHERE class != '' GROUP BY class ORDER BY min(number)"
    return {name: not is_undone for name, is_undone in database.execute(query)}


def review_of(database: sqlite3.Connection, key: MarkKey) -> Review:
    query = "SELECT verdict, class, note FROM reviews WHERE kind = ? AND id = ? AND NOT undone ORDER BY number DESC"
    return Review(*(database.execute(query, key).fetchall() or [()])[0])


def _judged(database: sqlite3.Connection, key: MarkKey, mark: sqlite3.Row, verdict: str, label: str) -> Tuple[str, str]:
    tasks = stored_tasks(schema.read_meta(database))
    classes = [each for task in tasks.values() for each in task.classes]
    called, sound = mark["label"], sound_class(tasks.get(mark["task"], tasks[MAIN_TASK]).classes)
    label = {CONFIRMED: called, REJECTED: sound, RELABELLED: " ".join(label.split())}.get(verdict, "")
    label = _text(label, MAX_CLASS_LETTERS, "class") if verdict == RELABELLED else label
    if not class_key(label):
        raise ReviewError("The model gave this picture no class to confirm. Choose one.")
    used = [each.name for each in classes] + [name for name, is_used in reviewed_classes(database).items() if is_used]
    label = next((name for name in used if class_key(name) == class_key(label)), label)
    return CONFIRMED if label == called else REJECTED if label == sound and key[0] == FINDING else RELABELLED, label


def _text(text: str, limit: int, field: str) -> str:
    if len(text) > limit:
        raise ReviewError(f"The {field} is past the limit of {limit} letters. Shorten it.")
    return _NOT_TEXT.sub("\ufffd", text.strip())


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Opens the survey for one change, which is saved whole or not at all."""
    try:
        with contextlib.closing(connect(folder, for_writing=True)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database
    except sqlite3.Error as error:
        raise SurveyError(f"The review was not saved ({brief(error)}). Check the survey's disk.") from error
