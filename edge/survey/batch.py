"""A batch is what one commit writes to a survey."""

from typing import Any, Dict, Iterable, List, NamedTuple, Optional

from edge.survey.fastenings import CountedFastening
from edge.survey.mark import SAMPLE, FramePosition, Mark
from edge.survey.strip import Chunk

_RECENT_MARKS = 16
RailNames = Dict[int, str]  # by a rail's number


class Source(NamedTuple):
    """A source is a file or a camera that a survey has read."""

    id: int
    stream: str
    path: str
    size: Optional[int] = None  # in bytes; None for a camera
    fingerprint: Optional[str] = None


class Batch:
    """A batch is filled by one thread, and then handed whole to the thread that commits it."""

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self.marks = list(marks)
        self.sources: List[Source] = []
        self.trail: List[FramePosition] = []
        self.fastenings: List[CountedFastening] = []
        self.leg_rails: Dict[int, RailNames] = {}
        self.source_rails: Dict[int, RailNames] = {}  # for the marks that lie on no leg
        self.chunks: List[Chunk] = []  # of the strip
        self.meta: Dict[str, Any] = {}

    def add_marks(self, marks: Iterable[Mark]) -> None:
        """Joins each to a recent mark that it touches, which spares the database most of that work."""
        for mark in marks:
            for index in range(len(self.marks) - 1, max(-1, len(self.marks) - 1 - _RECENT_MARKS), -1):
                if self.marks[index].touches(mark):
                    self.marks[index] = self.marks[index].joined(mark)
                    break
            else:
                self.marks.append(mark)

    def take_over(self, unsaved: "Batch") -> None:
        """Adds an earlier batch that could not be saved."""
        self.marks[:0], self.sources[:0], self.trail[:0] = unsaved.marks, unsaved.sources, unsaved.trail
        self.fastenings[:0] = unsaved.fastenings
        self.leg_rails = {**unsaved.leg_rails, **self.leg_rails}
        self.source_rails = {**unsaved.source_rails, **self.source_rails}

    def drop_pictures(self) -> None:
        self.chunks = []
        self.marks = [mark._replace(picture=None) for mark in self.marks if mark.kind != SAMPLE]
