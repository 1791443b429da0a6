"""What a survey records: stretches of track, each a finding, a doubt or a gap."""

from typing import NamedTuple, Optional, Tuple

from engines.picture import Picture

FINDING, UNCERTAIN, GAP = "finding", "uncertain", "gap"
SAMPLE = "sample"  # a picture that raised no alarm, kept for review
ALL_RAILS = -1
# Findings of one class this many tiles apart are one; other marks have to touch, and samples never join.
_REACH = {FINDING: 0.25, UNCERTAIN: 0.0, GAP: 0.0, SAMPLE: -1.0}


class Place(NamedTuple):
    """A frame, and where the camera was when it was taken."""

    source: int
    frame: int
    time_s: Optional[float] = None
    utc: Optional[float] = None
    latitude: Optional[float] = None
    longitude: Optional[float] = None
    quality: Optional[str] = None
    chainage: Optional[float] = None

    @property
    def order(self) -> Tuple[int, int, float]:
        return self.source, self.frame, self.time_s or 0.0


class Mark(NamedTuple):
    kind: str
    what: str  # a finding's or a sample's class; otherwise the reason
    rail: int
    # A leg is a stretch over which motion was followed without a break; `start` and `end` count tiles along it.
    # Where no track was seen to measure along, the leg is minus the source's number, and they count frames.
    leg: int
    start: float
    end: float
    first: Place
    last: Place
    best: Place
    confidence: float = 0.0
    frames: int = 1
    picture: Optional[Picture] = None
    turned: bool = False  # the rail lies across the picture

    @property
    def key(self) -> Tuple[int, str, str, int]:
        return self.leg, self.kind, self.what, self.rail

    @property
    def reach(self) -> float:
        return _REACH[self.kind]

    def touches(self, other: "Mark") -> bool:
        return self.key == other.key and self.start - self.reach <= other.end and other.start <= self.end + self.reach

    def joined(self, other: "Mark") -> "Mark":
        best = other if other.confidence > self.confidence else self
        first, last = (self.first, other.first), (self.last, other.last)
        inner_first, inner_last = max(first, key=_order), min(last, key=_order)
        shared = max(0, inner_last.frame - inner_first.frame + 1) if inner_first.source == inner_last.source else 0
        return best._replace(
            start=min(self.start, other.start),
            end=max(self.end, other.end),
            first=min(first, key=_order),
            last=max(last, key=_order),
            frames=self.frames + other.frames - min(shared, self.frames, other.frames),
        )


def _order(place: Place) -> Tuple[int, int, float]:
    return place.order
