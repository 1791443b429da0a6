"""This module says where on a rail head a mark lies, and how well two such places agree."""

from typing import NamedTuple, Optional, Sequence, Tuple

Range = Tuple[float, float]  # from and to

# The odometer, the rail's centre line and an outline are each a few millimetres out.
_SLACK_TILES, _SLACK_MM = 0.08, 5.0
_AT_THE_EDGE = 0.03  # tiles


class Place(NamedTuple):
    """A place is a box on a rail head. Lengths along the rail are in tiles, and count from the start of the leg."""

    rail: int
    along: Range
    across: Range  # in millimetres from the head's centre line
    in_view: Range  # the rail that was seen; the mark may go on beyond it

    @property
    def length(self) -> float:
        return self.along[1] - self.along[0]

    @property
    def is_whole(self) -> bool:
        """Tells whether both ends of the mark were in view."""
        return self.in_view[0] + _AT_THE_EDGE < self.along[0] and self.along[1] < self.in_view[1] - _AT_THE_EDGE

    def joined(self, other: "Place") -> "Place":
        """Returns the box around both."""
        along, across = hull(self.along, other.along), hull(self.across, other.across)
        return Place(self.rail, along, across, hull(self.in_view, other.in_view))

    def apart(self, other: "Place") -> float:
        """Returns the tiles of rail between the two, which is negative if they overlap."""
        return -shared(self.along, other.along)

    def likeness(self, other: "Place") -> float:
        """Returns their overlap from 0 to 1. It counts only rail that was in view for both, so a cut-off mark fits."""
        if self.rail != other.rail or self.apart(other) > 2 * _SLACK_TILES:
            return 0.0
        own, others = _clipped(self.along, other.in_view), _clipped(other.along, self.in_view)
        return min(_overlap(own, others, _SLACK_TILES), _overlap(self.across, other.across, _SLACK_MM))


def hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


def shared(first: Range, second: Range) -> float:
    """Returns the length that lies in both, or minus the gap between them."""
    return min(first[1], second[1]) - max(first[0], second[0])


def agreed_length(places: Sequence[Place]) -> Optional[Range]:
    """Returns from where to where the mark was outlined in at least half of those places that had the spot in view."""

    def is_agreed(spot: float) -> bool:
        showing = [each for each in places if each.in_view[0] <= spot <= each.in_view[1]]
        return 2 * sum(each.along[0] <= spot <= each.along[1] for each in showing) >= len(showing)

    start = next(filter(is_agreed, sorted({each.along[0] for each in places})), None)
    end = next(filter(is_agreed, sorted({each.along[1] for each in places}, reverse=True)), None)
    return None if start is None or end is None or end <= start else (start, end)


def _clipped(values: Range, limits: Range) -> Range:
    low, high = (min(max(value, limits[0]), limits[1]) for value in values)
    return low, high


def _overlap(first: Range, second: Range, slack: float) -> float:
    low, high = hull(first, second)
    return max(0.0, shared(first, second) + 2 * slack) / (high - low + 2 * slack)
