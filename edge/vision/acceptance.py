"""Which of the lines that the networks see are believed to be rails."""

import math
from typing import List, Sequence

from edge.vision.rail_line import RailLine, Size

MOST_RAILS = 4
_TO_FIND = 6.0  # the two networks' logits together, for a new rail
_TO_KEEP = 0.5  # the confidence that keeps a rail which is being followed
_ENOUGH_PROPOSED = 0.7  # of a rail's length
_SAME_WIDTH, _SAME_DIRECTION = 1.6, math.radians(25)
_NEAREST_RAILS = 1.25  # in head widths, since a wheel's flange has to pass between them
_TRACK_BED = 5  # a band this many times as wide as a clear rail inside it is the track, and no head


def backed_by(proposal: RailLine, line: RailLine) -> RailLine:
    """Return the line with the proposal's support, less if the search saw only a piece of it."""
    return line._replace(support=proposal.support * min(1.0, proposal.seen_length / line.seen_length / _ENOUGH_PROPOSED))


def evidence(line: RailLine) -> float:
    """The networks see a line at different scales and err differently, so their logits are added."""
    return sum(math.log((each + 1e-3) / (1.001 - each)) for each in (line.confidence, line.support))


def is_rail(line: RailLine, size: Size, is_held: bool) -> bool:
    """A rail is long: it crosses half of the picture, or else a good part of it and several times its own width."""
    start, end = line.within(size)
    least_length = min((end - start) / 2, max(2.5 * line.width, (end - start) / 5))
    is_long = line.seen_length >= max(least_length, min(size) / 5)
    return is_long and line.confidence >= _TO_KEEP and (is_held or evidence(line) >= _TO_FIND)


def overlap(first: RailLine, second: RailLine) -> bool:
    return first.distance_to(second) < _NEAREST_RAILS * max(first.width, second.width)


def one_track(known: Sequence[RailLine], found: Sequence[RailLine]) -> List[RailLine]:
    """Return the known rails or else the clearest one, with those that are as wide and run the same way."""
    rails = list(known)
    for line in sorted(found, key=_rank, reverse=True):
        is_free = not any(overlap(each, line) for each in rails) and not any(_holds(line, each) for each in found)
        if is_free and len(rails) < MOST_RAILS and (not rails or _is_alike(line, rails[0])):
            rails.append(line)
    return rails


def _rank(line: RailLine) -> float:
    return evidence(line) + 2 * math.log(line.seen_length)


def _holds(band: RailLine, line: RailLine) -> bool:
    is_long = line.seen_length > band.seen_length / 2
    return is_long and band.width > _TRACK_BED * line.width and band.distance_to(line) < band.width / 2


def _is_alike(line: RailLine, rail: RailLine) -> bool:
    return abs(math.log(line.width / rail.width)) < math.log(_SAME_WIDTH) and line.angle_to(rail) < _SAME_DIRECTION
