"""This module lists what reviewers have noted, on findings and on any other picture."""

import os
from typing import Any, Dict, List, NamedTuple, Optional

from edge.survey.reader import Survey


class Note(NamedTuple):
    """A note is a reviewer's remark, with the place of the picture that it was made on."""

    id: str  # as the review page names it, such as `finding-3` or `sample-12`
    note: str
    review: str
    reviewed_class: str
    rail: str
    chainage: Optional[str]
    latitude: Optional[float]
    longitude: Optional[float]
    utc: Optional[str]
    source: str  # without its folder
    frame: int
    picture: Optional[str]


def all_notes(survey: Survey) -> List[Note]:
    return [_note(item) for item in survey.items if item["note"]]


def notes_beside_findings(survey: Survey) -> List[Note]:
    """Returns the notes that no finding carries."""
    findings = {finding.uid for finding in survey.findings}
    return [_note(item) for item in survey.items if item["note"] and item["uid"] not in findings]


def _note(item: Dict[str, Any]) -> Note:
    named = {"id": f"{item['kind']}-{item['number']}", "source": os.path.basename(item["source"])}
    return Note(*({**item, **named}[field] for field in Note._fields))
