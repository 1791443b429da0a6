"""This module decides which of the lines that the networks see are believed to be rails."""

import math
from typing import List, Sequence

from edge.vision.rail_line import RailLine, Size

MOST_RAILS = 4
_TO_KEEP, _TO_REGAIN = 0.5, 0.75  # the confidence that keeps a rail which is being followed, or takes up a lost one
# The evidence that a new rail needs. A stub may be a sleeper or a plate, and a line beside a rail may be its shadow.
# But the twin of a rail is most likely the other one, and missing that would leave track unseen.
_TO_FIND, _FOR_A_STUB, _FOR_ANOTHER, _FOR_A_TWIN = 3.5, 7.0, 5.0, 2.3
_STUB_WIDTHS, _STUB_SHARE = 5.0, 0.55  # a stub is shorter than both; the share is of the picture's long side
# Of the picture's short side. A wider band may be lit slab track, with too little beside it to tell, like a stub.
WIDEST_WITH_GROUND = 0.6
_ALIKE_WIDTH, _ALIKE_ANGLE = 1.6, math.radians(25)
_TWIN_WIDTH, _TWIN_ANGLE, _TWIN_DISTANCE, _TWIN_LENGTH = 1.25, math.radians(5), 1.2, 0.9
_MOST_SWAY = 1.6  # of the search's width over the follow network's
_SAY_IF_WIDER, _SAY_IF_NARROWER = 0.8, 0.5
_ENOUGH_PROPOSED = 0.7  # of a rail's length
_TRACK_BED = 5  # a band this many times as wide as a clear rail inside it is the track, and no head


def backed_by(proposal: RailLine, line: RailLine) -> RailLine:
    """Return the line with the proposal's support, less if the search saw only a piece of it."""
    support = proposal.support * min(1.0, proposal.seen_length / line.seen_length / _ENOUGH_PROPOSED)
    return widened_by(proposal, line)._replace(support=support)


def widened_by(proposal: RailLine, line: RailLine) -> RailLine:
    """Return the line with a width between its own and the proposal's.

    The search sees more around the head, and so is less often content with its polished band.
    """
    own = line.width / line.widening
    ratio = min(max(proposal.width / own, 1 / _MOST_SWAY), _MOST_SWAY)
    widening = ratio ** (_SAY_IF_WIDER if ratio > 1 else _SAY_IF_NARROWER)
    return line._replace(width=own * widening, widening=widening)


def evidence(line: RailLine) -> float:
    """Return the sum of the two networks' logits. They see a line at different scales, and so err differently."""
    return sum(math.log((each + 1e-3) / (1.001 - each)) for each in (line.confidence, line.support))


def is_still_rail(line: RailLine, size: Size, was_lost: bool = False) -> bool:
    """A rail is long: it crosses half of the picture, or else a good part of it and several times its own width."""
    start, end = line.within(size)
    least_length = min((end - start) / 2, max(2.5 * line.width, (end - start) / 5))
    is_long = line.seen_length >= max(least_length, min(size) / 5)
    return is_long and line.confidence >= (_TO_REGAIN if was_lost else _TO_KEEP)


def overlap(first: RailLine, second: RailLine) -> bool:
    return first.distance_to(second) < max(first.width, second.width)


def one_track(known: Sequence[RailLine], lines: Sequence[RailLine], size: Size) -> List[RailLine]:
    """Return the known rails or else the clearest line, with the lines that are as wide and run the same way."""
    rails, lines = list(known), [line for line in lines if is_still_rail(line, size)]
    clear = [line for line in lines if _stands_alone(line, size)]
    for line in sorted(lines, key=lambda line: evidence(line) + 2 * math.log(line.seen_length), reverse=True):
        is_free = not any(overlap(each, line) for each in rails) and not any(_holds(line, each) for each in clear)
        if is_free and len(rails) < MOST_RAILS and (_belongs_beside(line, rails[0]) if rails else line in clear):
            rails.append(line)
    return rails


def _stands_alone(line: RailLine, size: Size) -> bool:
    is_stub = line.seen_length < min(_STUB_WIDTHS * line.width, _STUB_SHARE * max(size))
    lacks_ground = line.width > WIDEST_WITH_GROUND * min(size)
    return evidence(line) >= (_FOR_A_STUB if is_stub or lacks_ground else _TO_FIND)


def _holds(band: RailLine, line: RailLine) -> bool:
    is_long = line.seen_length > band.seen_length / 2
    return is_long and band.width > _TRACK_BED * line.width and band.distance_to(line) < band.width / 2


def _belongs_beside(line: RailLine, rail: RailLine) -> bool:
    ratio, angle = max(line.width / rail.width, rail.width / line.width), line.angle_to(rail)
    is_apart = rail.distance_to(line) > _TWIN_DISTANCE * rail.width
    if ratio < _TWIN_WIDTH and angle < _TWIN_ANGLE and is_apart and line.seen_length > _TWIN_LENGTH * rail.seen_length:
        return evidence(line) >= _FOR_A_TWIN
    needed = max(_TO_FIND, min(_FOR_ANOTHER, evidence(rail) - 1))
    return ratio < _ALIKE_WIDTH and angle < _ALIKE_ANGLE and evidence(line) >= needed
