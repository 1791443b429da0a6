"""This module defines a survey's marks: stretches of rail that were judged, doubted or not seen, and findings."""

from typing import NamedTuple, Optional, Tuple, Union

from edge.core.fastenings import FASTENERS
from edge.survey.whole_frame import Cutout
from engines.picture import Picture

FINDING, UNCERTAIN, GAP = "finding", "uncertain", "gap"
JUDGED = "judged"  # rail that got a verdict, whether it is sound or has a finding
PARTLY_JUDGED = "partly inspected"  # judged rail that was too narrow for some classes; its label has one on each line
SAMPLE = "sample"  # a picture that raised no alarm, kept for review
MISSED = "missed"  # a defect that a reviewer marked on the strip
ALL_RAILS = -1
MAIN_TASK = "rail"
_FINDINGS_JOIN_TILES = 0.25
_OUTLINES_JOIN_TILES = 1.0  # about 7 cm; an outline is tight, where the evidence of tiles spreads beyond a mark
_MEASURED_AGAIN = 0.6  # the overlap of two extents, as a share of both together


class FramePosition(NamedTuple):
    """This names a frame, and the position of the camera when it was taken. What is not known is None."""

    source: int  # the survey's number for the file or camera
    frame: int
    time_s: Optional[float] = None  # since the start of the source; None for a photo
    utc: Optional[float] = None
    latitude: Optional[float] = None
    longitude: Optional[float] = None
    quality: Optional[str] = None
    chainage: Optional[float] = None
    sequence: int = 0  # counts the stream's frames, and runs on from one source to the next
    leg: Optional[int] = None
    odometer: Optional[float] = None  # the middle of the view, in tiles along the leg

    @property
    def order(self) -> Tuple[int, int, float]:
        return self.source, self.frame, self.time_s or 0.0

    @property
    def point(self) -> Optional[Tuple[float, float]]:
        """Gives the latitude and longitude."""
        return None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)


class Extent(NamedTuple):
    """An extent is a piece of a leg, in tiles.

    A leg is a stretch over which the pictures' motion was followed without a break.
    """

    leg: int
    start: float
    end: float


class Mark(NamedTuple):
    """A mark is one record of a survey. Give its fields by name."""

    kind: str
    first: FramePosition
    last: FramePosition
    best: FramePosition  # the frame that `picture` is from
    label: str = ""  # the class of a finding or a sample
    reason: str = ""  # why a stretch is uncertain or a gap
    task: str = MAIN_TASK
    rail: int = ALL_RAILS
    extent: Optional[Extent] = None  # None if only its frames tell where it lies
    confidence: float = 0.0
    frames: int = 1
    picture: Union[Picture, Cutout, None] = None
    outline: Tuple[Tuple[float, float], ...] = ()  # corners as x and y, in shares of `picture`'s width and height
    length_mm: Optional[float] = None
    width_mm: Optional[float] = None
    offset_mm: Optional[float] = None  # from the head's centre line to the mark's middle

    @property
    def reach(self) -> float:
        """Gives the number of tiles by which another mark may lie away and still be part of this one."""
        if self.kind != FINDING:
            return 0.0
        return _OUTLINES_JOIN_TILES if self.outline else _FINDINGS_JOIN_TILES

    @property
    def merit(self) -> Tuple[bool, float]:
        """Orders the parts of a mark by how well their pictures show it."""
        return bool(self.outline), self.confidence

    def touches(self, other: "Mark") -> bool:
        """Tells whether the two are parts of one mark. Samples never are, and nor are two fastenings."""
        if self.kind != other.kind or self.rail != other.rail or self.kind == SAMPLE or self.task == FASTENERS:
            return False
        if (self.label, self.reason, self.task) != (other.label, other.reason, other.task):
            return False
        own, others = self.extent, other.extent
        if own and others:
            apart = max(own.start, others.start) - min(own.end, others.end)
            return own.leg == others.leg and apart <= max(self.reach, other.reach)
        if own or others or self.first.source != other.first.source:
            return False
        return self.first.frame <= other.last.frame and other.first.frame <= self.last.frame

    def joined(self, other: "Mark") -> "Mark":
        """Returns the mark that covers both. It has the picture of the one with the higher `merit`."""
        best, lesser = (other, self) if other.merit > self.merit else (self, other)
        first, inner_first = (self.first, other.first)[:: 1 if self.first.order <= other.first.order else -1]
        last, inner_last = (self.last, other.last)[:: 1 if self.last.order >= other.last.order else -1]
        shared_frames = min(max(0, inner_last.sequence - inner_first.sequence + 1), self.frames, other.frames)
        own, others = self.extent, other.extent
        extent = Extent(own.leg, min(own.start, others.start), max(own.end, others.end)) if own and others else None
        both = best._replace(extent=extent, first=first, last=last, frames=self.frames + other.frames - shared_frames)
        return _resized(both, best, lesser)


def _resized(both: Mark, best: Mark, lesser: Mark) -> Mark:
    """Returns `both` with the size of the two marks that it was joined from."""
    own, others, whole = best.extent, lesser.extent, both.extent
    if not (own and others and whole) or best.length_mm is None or own.end <= own.start:
        return both
    shared = min(own.end, others.end) - max(own.start, others.start)
    is_only_tiles = not lesser.outline and max(own.start - others.start, others.end - own.end) <= best.reach
    if is_only_tiles or shared >= _MEASURED_AGAIN * (whole.end - whole.start):  # drift must not make it grow
        return both._replace(extent=own)
    both = both._replace(length_mm=best.length_mm * (whole.end - whole.start) / (own.end - own.start))
    sizes = [(each.offset_mm or 0.0, each.width_mm) for each in (best, lesser) if each.width_mm is not None]
    sides = [offset + sign * width / 2 for offset, width in sizes for sign in (-1, 1)]
    return both._replace(width_mm=max(sides) - min(sides), offset_mm=(max(sides) + min(sides)) / 2) if sides else both
