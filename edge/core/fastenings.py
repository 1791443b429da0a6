"""This module defines what the fastener task says of each fastening that it counts."""

import os
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

from edge.core.tiling import WHOLE, Tiling
from edge.core.verdict import FINDING, HEALTHY, UNUSABLE
from engines.patch import Patch
from engines.picture import Picture

FASTENERS = "fasteners"  # the task's name, and its key in the JSON
FASTENING = "fastening"  # as a framing
OF_FASTENINGS = Tiling(WHOLE, rail_share=0.0)  # each picture shows one fastening, and none of the head
SOUND, UNUSUAL, MISSING, HIDDEN = "sound", "unusual", "missing", "hidden"
BAD = UNUSUAL, MISSING
LEFT, RIGHT = SIDES = ("left", "right")  # of the rail, as the tiles show it
IN_A_ROW = "in a row"  # the reason of a finding whose rail has another on the sleeper before or after it
# These say why fasteners are not inspected.
NO_GROUND, TOO_FEW, TURNED_OFF = "no ground beside a rail", "too few seen to compare", "turned off"


def class_of(name: str) -> str:
    """Returns the class that is reported for a state, or for a bundle's class. It has `fastener` in its name."""
    if "fastener" in name.casefold():
        return name
    return f"{name} fastener" if name.isalpha() else f"{name} (fastener)"


class FrameKey(NamedTuple):
    """This names a frame of one stream."""

    sequence: int  # counts the frames of this inspection
    source: str
    number: int


class Fastening(NamedTuple):
    """This is one fastening, or the place where one should be. It is given once, some frames after it has passed."""

    rail: int
    side: str
    state: str
    confidence: float
    frame: FrameKey  # one that shows it, near the middle of the view if any does
    patch: Patch  # where it lies in that frame
    offset_px: float  # along the rail, from the middle of that frame
    direction: int  # of travel: 1 the way that `offset_px` counts, or else -1
    picture: Callable[[], Picture]
    aside_mm: float  # from the centre line, at the scale of a 70 mm head; right is plus
    in_a_row: bool = False
    named: str = ""  # the class that a bundle for fastenings gave it

    @property
    def label(self) -> str:
        return self.named or class_of(self.state)

    @property
    def outcome(self) -> str:
        return FINDING if self.state in BAD else HEALTHY if self.state == SOUND else UNUSABLE

    def to_json(self) -> Dict[str, Any]:
        return {
            "source": self.frame.source,
            "frame": self.frame.number,
            **self.patch.box._asdict(),
            "rail": self.rail,
            "side": self.side,
            "state": self.state,
            "label": self.label,
            "confidence": round(self.confidence, 4),
            "outcome": self.outcome,
            "in_a_row": self.in_a_row,
        }


class FastenerReport(NamedTuple):
    """This is what the fastener task has to say after one frame."""

    fastenings: Tuple[Fastening, ...] = ()  # those that were judged just now
    not_inspected: Optional[str] = TURNED_OFF  # why none can be judged at present
    sequence: int = -1  # of this frame, as a FrameKey counts
    oldest_sequence: Optional[int] = None  # of the first frame that a later fastening may name
    may_be_named: bool = False  # otherwise only the next few frames' reports may name this one


class Bookmark(NamedTuple):
    """A bookmark is the place of the last fastening that a survey has of one rail."""

    source: int  # the survey's number for the file
    path: str
    number: int
    offset_px: float
    direction: int

    def is_at(self, frame: FrameKey) -> bool:
        return frame.number == self.number and os.path.abspath(frame.source) == self.path
