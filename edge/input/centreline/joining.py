"""This module joins lines that meet end to end, as OpenStreetMap's ways do, into one."""

from typing import List

import numpy as np

from edge.core.fix import PositionError
from edge.input.centreline.geometry import Vertex, degrees_of, distances_along, metres_from

_MEET_M = 1.0
_MOST_LINES = 3000
_ONE_TRACK = "Give a file with only the track that was inspected"


def joined(lines: List[List[Vertex]]) -> List[Vertex]:
    """Returns the one line, running the way that most of its length was drawn."""
    lines = [line for line in lines if len({vertex[:2] for vertex in line}) > 1]
    if not lines:
        raise PositionError("it has no line of two points or more. Give a line")
    if len(lines) > _MOST_LINES:
        raise PositionError(f"it holds more than {_MOST_LINES} lines. {_ONE_TRACK}")
    if len(lines) == 1:
        return lines[0]
    # End 2n is the start of line n, and end 2n + 1 its finish.
    ends = degrees_of([line[index] for line in lines for index in (0, -1)])
    partners = [_partner(ends, end) for end in range(len(ends))]
    loose = [end for end, partner in enumerate(partners) if partner < 0]
    whole: List[Vertex] = []
    end, forwards_m = loose[0] if loose else 0, 0.0
    unused = set(range(len(lines)))
    while end >= 0 and end // 2 in unused:
        unused.remove(end // 2)
        way = -1 if end % 2 else 1
        whole += lines[end // 2][::way]
        forwards_m += way * distances_along(degrees_of(lines[end // 2]))[-1]
        end = partners[end ^ 1]
    if unused:
        where = "{:.6f}, {:.6f}".format(*whole[-1][:2])
        raise PositionError(
            f"it holds {len(lines)} lines, which do not join end to end: one stops at {where}. {_ONE_TRACK}"
        )
    return whole if forwards_m >= 0 else whole[::-1]


def _partner(ends: np.ndarray, end: int) -> int:
    """Returns the end of another line that meets this one, or -1."""
    distances = np.linalg.norm(metres_from(ends, *ends[end]), axis=1)
    distances[[end, end ^ 1]] = np.inf
    # A line of under a metre brings the ends of its two neighbours that close as well.
    meeting = np.flatnonzero(distances <= min(_MEET_M, 2 * distances.min() + 0.01))
    if len(meeting) > 1:
        raise PositionError(f"its lines branch at {ends[end, 0]:.6f}, {ends[end, 1]:.6f}. {_ONE_TRACK}")
    return int(meeting[0]) if len(meeting) else -1
