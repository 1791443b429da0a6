"""This module defines how a survey keeps each fastening that was counted: one short row, with no picture."""

import collections
import sqlite3
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from edge.core.fastenings import HIDDEN, MISSING, UNUSUAL


class CountedFastening(NamedTuple):
    """This is one fastening's place and state. What is not known is None."""

    source: int  # the survey's number for the file or camera
    frame: int  # one that shows it, near the middle of the view if any does
    rail: int
    side: str  # `left` or `right` of the rail, as the tiles show it
    state: str  # `sound`, `unusual`, `missing` or `hidden`
    leg: Optional[int] = None
    odometer: Optional[float] = None  # in tiles along the leg, as a mark's extent is
    chainage: Optional[float] = None  # the camera's at that frame, in metres


def read_fastenings(database: sqlite3.Connection) -> List[CountedFastening]:
    """Returns them in the order in which they were counted."""
    return [CountedFastening(*row) for row in database.execute("SELECT * FROM fastenings ORDER BY rowid")]


def count_fastenings(fastenings: Sequence[CountedFastening]) -> Dict[str, Any]:
    """`seen` includes `unusual`, which includes `missing`. A hidden fastening is not among those that were seen."""
    states = collections.Counter(each.state for each in fastenings)
    seen = len(fastenings) - states[HIDDEN]
    return {
        "inspected": seen > 0,
        "seen": seen,
        "unusual": states[UNUSUAL] + states[MISSING],
        "missing": states[MISSING],
        "hidden": states[HIDDEN],
    }
