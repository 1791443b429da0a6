"""This module counts the distance along the track from positions."""

import math
from typing import List, NamedTuple, Optional, Sequence, Tuple

from edge.core.fix import offset_m
from edge.survey.mark import FramePosition

_STEP_M = 10.0  # longer than a standing receiver wanders
_BACK_ON_THE_LINE_M, _LONGEST_SWERVE_M = 5.0, 200.0
_LEAP_M, _LEAP_S, _FASTEST_M_S = 20.0, 3.5, 60.0
_Pair = Tuple[float, float]


class DistanceCounter(NamedTuple):
    """Counts metres from the first position, and back again when the camera reverses.

    It measures from an anchor that moves on every ten metres, so that a receiver's noise does not add up. If the
    positions swerve aside and come back, as a receiver's do beside a building, it counts on as if they had not.
    """

    anchor: Optional[_Pair] = None
    heading: Optional[_Pair] = None  # forwards, as east and north
    anchor_m: float = 0.0
    before_swerve: Optional[Tuple[_Pair, _Pair, float]] = None  # those three, as they were

    def at(self, point: _Pair, start_m: float = 0.0) -> Tuple["DistanceCounter", float]:
        """Returns the counter to go on with, and the distance at `point`. The first point lies at `start_m`."""
        if self.anchor is None:
            return DistanceCounter(point, None, start_m), start_m
        if self.before_swerve and self.is_back_on_the_line(point):
            return DistanceCounter(*self.before_swerve).at(point)
        step = offset_m(self.anchor, point)
        distance = math.hypot(*step)
        ahead, aside = _ahead_and_aside(step, self.heading) if self.heading else (distance, 0.0)
        if distance < _STEP_M:
            return self, self.anchor_m + ahead
        before_swerve = self.before_swerve
        if before_swerve and apart_m(self.anchor, before_swerve[0]) > _LONGEST_SWERVE_M:
            before_swerve = None
        if self.heading and aside > abs(ahead):  # no track turns by 45° in one step
            before_swerve = before_swerve or (self.anchor, self.heading, self.anchor_m)
        # A right angle is no reversal, so the first heading that the step clearly follows or opposes decides.
        aheads = [_ahead_and_aside(step, before_swerve[1])[0], ahead] if before_swerve else [ahead]
        signed = math.copysign(distance, next((each for each in aheads if abs(each) > distance / 2), 1))
        heading = step[0] / signed, step[1] / signed
        return DistanceCounter(point, heading, self.anchor_m + signed, before_swerve), self.anchor_m + signed

    def is_back_on_the_line(self, point: _Pair) -> bool:
        """Tells whether `point` ends a swerve."""
        line = self.before_swerve
        return line is not None and _ahead_and_aside(offset_m(line[0], point), line[1])[1] < _BACK_ON_THE_LINE_M


def _ahead_and_aside(step: _Pair, heading: _Pair) -> _Pair:
    """Returns how far a step goes along a heading, and how far to either side of it."""
    return step[0] * heading[0] + step[1] * heading[1], abs(step[0] * heading[1] - step[1] * heading[0])


def distances_along(points: Sequence[Tuple[float, float]]) -> List[float]:
    """Returns the distance at each point of a finished way. Hindsight tells its first direction and swerves."""
    if not points:
        return []
    ahead = next((point for point in points if apart_m(points[0], point) >= _STEP_M), None)
    east, north = offset_m(points[0], ahead or max(points, key=lambda point: apart_m(points[0], point)))
    length = math.hypot(east, north)
    counter = DistanceCounter(points[0], (east / length, north / length) if length else None)
    distances: List[float] = []
    swerved = 0  # the index at which the latest swerve began
    for index, point in enumerate(points):
        line = counter.before_swerve
        if line and counter.is_back_on_the_line(point):
            anchor, heading, anchor_m = line
            aheads = (_ahead_and_aside(offset_m(anchor, each), heading)[0] for each in points[swerved:index])
            distances[swerved:] = [anchor_m + each for each in aheads]
        counter, distance = counter.at(point)
        swerved = swerved if counter.before_swerve == line else index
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
