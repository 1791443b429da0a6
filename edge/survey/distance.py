"""Distance along the track, counted from positions."""

import math
from typing import List, NamedTuple, Optional, Sequence, Tuple

from edge.core.fix import offset_m
from edge.survey.mark import FramePosition

_STEP_M = 10.0  # longer than a standing receiver wanders
_LEAP_M, _LEAP_S, _FASTEST_M_S = 20.0, 3.5, 60.0


class DistanceCounter(NamedTuple):
    """Counts metres from the first position, and back again when the camera reverses.

    It measures from an anchor that moves on every ten metres, so that a receiver's noise does not add up.
    """

    anchor: Optional[Tuple[float, float]] = None
    heading: Optional[Tuple[float, float]] = None  # forwards, as east and north
    anchor_m: float = 0.0

    def at(self, point: Tuple[float, float], start_m: float = 0.0) -> Tuple["DistanceCounter", float]:
        """Returns the counter to go on with, and the distance at `point`. The first point lies at `start_m`."""
        if self.anchor is None:
            return DistanceCounter(point, None, start_m), start_m
        east, north = offset_m(self.anchor, point)
        distance = math.hypot(east, north)
        forwards = east * self.heading[0] + north * self.heading[1] if self.heading else distance
        if distance < _STEP_M:
            return self, self.anchor_m + forwards
        signed = math.copysign(distance, forwards)
        return DistanceCounter(point, (east / signed, north / signed), self.anchor_m + signed), self.anchor_m + signed


def distances_along(points: Sequence[Tuple[float, float]]) -> List[float]:
    """Returns the distance at each point of a finished way, whose first direction is known in hindsight."""
    if not points:
        return []
    ahead = next((point for point in points if apart_m(points[0], point) >= _STEP_M), None)
    east, north = offset_m(points[0], ahead or max(points, key=lambda point: apart_m(points[0], point)))
    length = math.hypot(east, north)
    counter, distances = DistanceCounter(points[0], (east / length, north / length) if length else None), []
    for point in points:
        counter, distance = counter.at(point)
        distances.append(distance)
    return distances


def apart_m(first: Tuple[float, float], second: Tuple[float, float]) -> float:
    return math.hypot(*offset_m(first, second))


def without_glitches(trail: Sequence[FramePosition]) -> List[FramePosition]:
    """Takes the position from a frame if it leaps away and back, or if no vehicle could have reached it."""
    kept: List[FramePosition] = []
    last: Optional[FramePosition] = None
    for position, later in zip(trail, [*trail[1:], *trail[-1:]]):
        if last and last.point and position.point and position.source == last.source:
            away, seconds = apart_m(last.point, position.point), (position.time_s or 0) - (last.time_s or 0)
            next_point = later.point if later.source == position.source else None
            comes_back = next_point and away > _LEAP_M + 2 * apart_m(last.point, next_point)
            if away > _LEAP_M + _FASTEST_M_S * seconds or (comes_back and seconds < _LEAP_S):
                position = position._replace(latitude=None, longitude=None, chainage=None)
        last = position if position.point else last
        kept.append(position)
    return kept
