"""This module keeps a reviewer's verdicts. They are a log beside the marks, whose own verdicts never change."""

import contextlib
import re
import sqlite3
import time
from pathlib import Path
from typing import Iterator, NamedTuple, Optional, Tuple

from edge.core.classes import TrackClass, class_key, sound_class
from edge.survey import schema
from edge.survey.database import SurveyError, connect
from edge.survey.mark import FINDING
from engines.errors import RailedgeError, brief

UNREVIEWED, CONFIRMED, REJECTED, RELABELLED = VERDICTS = ("unreviewed", "confirmed", "rejected", "relabelled")
MAX_CLASS_LETTERS, MAX_NOTE_LETTERS = 60, 2000
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff]")
MarkKey = Tuple[str, int]  # a mark's kind and id


class ReviewError(RailedgeError):
    """A review cannot be saved as it was given."""


class Review(NamedTuple):
    """A review is what a reviewer has said of one mark."""

    verdict: str = UNREVIEWED
    label: str = ""  # what the picture shows, says the reviewer
    note: str = ""


def save_review(
    folder: Path, key: MarkKey, verdict: Optional[str], label: str = "", note: Optional[str] = None
) -> Review:
    """Saves a verdict, a note or both, and returns the review that now holds. What is None stays as it was."""
    with _writing(folder) as database:
        mark = database.execute("SELECT label FROM marks WHERE kind = ? AND id = ?", key).fetchone()
        if mark is None:
            raise ReviewError("The survey has no such picture. Load the page again.")
        review = review_of(database, key)
        if verdict is not None:
            review = Review(*_judged(database, key, mark[0], verdict, label), review.note)
        if note is not None:
            review = review._replace(note=_text(note, MAX_NOTE_LETTERS, "note"))
        database.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", [*key, *review, time.time()])
        schema.note_change(database, *key)
    return review


def undo_review(folder: Path) -> Tuple[MarkKey, Review]:
    """Takes back the last change. Returns the mark, and the review that holds again."""
    with _writing(folder) as database:
        last = database.execute("SELECT number, kind, id FROM reviews WHERE NOT undone ORDER BY number DESC").fetchone()
        if last is None:
            raise ReviewError("There is nothing to undo.")
        key = last[1], last[2]
        database.execute("UPDATE reviews SET undone = 1 WHERE number = ?", [last[0]])
        schema.note_change(database, *key)
        return key, review_of(database, key)


def review_of(database: sqlite3.Connection, key: MarkKey) -> Review:
    query = "SELECT verdict, class, note FROM reviews WHERE kind = ? AND id = ? AND NOT undone ORDER BY number DESC"
    return Review(*(database.execute(query, key).fetchall() or [()])[0])


def _judged(database: sqlite3.Connection, key: MarkKey, called: str, verdict: str, label: str) -> Tuple[str, str]:
    classes = [TrackClass(*each) for each in schema.read_meta(database)["model"]["classes"]]
    sound = sound_class(classes)
    label = {CONFIRMED: called, REJECTED: sound, RELABELLED: " ".join(label.split())}.get(verdict, "")
    label = _text(label, MAX_CLASS_LETTERS, "class") if verdict == RELABELLED else label
    if not class_key(label):
        raise ReviewError("The model gave this picture no class to confirm. Choose one.")
    used = [each.name for each in classes] + [
        row[0] for row in database.execute("SELECT class FROM reviews WHERE NOT undone")
    ]
    label = next((name for name in used if class_key(name) == class_key(label)), label)
    return CONFIRMED if label == called else REJECTED if label == sound and key[0] == FINDING else RELABELLED, label


def _text(text: str, limit: int, field: str) -> str:
    if len(text) > limit:
        raise ReviewError(f"The {field} is past the limit of {limit} letters. Shorten it.")
    return _NOT_TEXT.sub("\ufffd", text.strip())


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(connect(folder, for_writing=True)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database
    except sqlite3.Error as error:
        raise SurveyError(f"The review was not saved ({brief(error)}). Check the survey's disk.") from error
