"""This module saves what a review page sends: a verdict, a note, a missed defect, or an undo."""

import math
import sqlite3
from pathlib import Path
from typing import Any, Dict, Optional, Tuple

from edge.core.classes import class_key, is_joint
from edge.output.review.strip_view import StripView
from edge.survey import schema
from edge.survey.added import PHOTO, add_missed, keep_photo
from edge.survey.mark import FINDING, MISSED
from edge.survey.reviews import (
    RELABELLED,
    REVIEWED_SEVERITY,
    UNREVIEWED,
    Review,
    ReviewChange,
    ReviewError,
    Seen,
    in_words,
    log_review,
    reviewed_classes,
    undo_review,
    writing,
)
from edge.survey.severity import NO_ALARM, SEVERITIES, Rule, rule_for_review
from edge.survey.stored_tasks import stored_tasks

_LARGEST = 2**62


class SeverityNeededError(ReviewError):
    """A class is new to the survey, and only the reviewer can say whether it is a defect."""

    def __init__(self, label: str, usual: str) -> None:
        super().__init__(f"How serious is “{label}”? Choose none if it is no defect.")
        self.usual = usual


class Asked:
    """This is what a page sent. Each field is checked as it is taken."""

    def __init__(self, content: Any) -> None:
        if not isinstance(content, dict):
            raise ReviewError("Send a JSON object.")
        self._content = content

    def text(self, name: str) -> Optional[str]:
        value = self._content.get(name)
        if not isinstance(value, (str, type(None))):
            raise ReviewError(f"`{name}` must be a text.")
        return value and value.encode(errors="replace").decode()

    def number(self, name: str) -> float:
        value = self._content.get(name)
        if not isinstance(value, (int, float)) or not abs(value) < _LARGEST or math.isnan(value):
            raise ReviewError(f"`{name}` must be a number.")
        return value

    def span(self, first: str, last: str) -> Tuple[float, float]:
        if not self.number(first) < self.number(last):
            raise ReviewError(f"`{first}` must be less than `{last}`.")
        return self.number(first), self.number(last)

    def has(self, name: str) -> bool:
        return self._content.get(name) is not None

    def seen(self) -> Seen:
        seen = Asked(self._content.get("seen"))
        review = Review(seen.text("review") or UNREVIEWED, seen.text("reviewed_class") or "", seen.text("note") or "")
        return Seen(review, (int(seen.number("source")), int(seen.number("frame"))))


def review(folder: Path, asked: Asked) -> Dict[str, Any]:
    key, verdict = (asked.text("kind") or "", int(asked.number("number"))), asked.text("verdict")
    with writing(folder) as database:
        if key[0] == PHOTO:
            keep_photo(database, folder, key[1])
        label = _with_severity(database, asked) if verdict == RELABELLED else ""
        return _answer(log_review(database, key, verdict, label, asked.text("note"), asked.seen()))


def mark_missed(folder: Path, asked: Asked, strip: StripView) -> Dict[str, Any]:
    box = strip.box(int(asked.number("lane")), asked.span("from", "to"), asked.span("top", "bottom"))
    with writing(folder) as database:
        label = _with_severity(database, asked)
        return _answer(log_review(database, add_missed(database, folder, box), RELABELLED, label))


def undo(folder: Path, asked: Asked) -> Dict[str, Any]:
    """Without the `entry` to take back, it changes nothing, and offers the survey's last one."""
    with writing(folder) as database:
        change = undo_review(database, int(asked.number("entry")) if asked.has("entry") else None)
        if not asked.has("entry"):
            database.rollback()
    name = "{} {}".format(*change.key)
    what = f"the note on {name}" if change.before[:2] == change.after[:2] else f"{name} {in_words(change.before)}"
    is_removed = change.key[0] == MISSED and change.after.verdict == UNREVIEWED
    return {**_answer(change), "what": what, **({"now": "removed"} if is_removed else {})}


def _answer(change: ReviewChange) -> Dict[str, Any]:
    is_known = change.key[0] == FINDING and is_joint(change.after.label)
    now = in_words(change.after) + (", so it is known and raises no alarm" if is_known else "")
    return {"entry": change.number, "key": "{}-{}".format(*change.key), "now": now}


def _with_severity(database: sqlite3.Connection, asked: Asked) -> str:
    """Returns the class that was given. A new one needs its severity, which then holds for the whole survey."""
    label, severity, meta = (
        " ".join((asked.text("label") or "").split()),
        asked.text("severity"),
        schema.read_meta(database),
    )
    rules = {name: rule for task in stored_tasks(meta).values() for name, rule in task.rules.items()}
    known = list(rules) + [name for name, is_used in reviewed_classes(database).items() if is_used]
    if not class_key(label):
        raise ReviewError("Give the class a name.")
    if class_key(label) in map(class_key, known):
        return label
    if severity not in SEVERITIES:
        raise SeverityNeededError(label, rule_for_review(label, rules, Rule(NO_ALARM)).severity)
    schema.write_meta(database, {REVIEWED_SEVERITY: {**meta.get(REVIEWED_SEVERITY, {}), class_key(label): severity}})
    return label
