"""The cameras of a survey ride on one vehicle. This module shares its distance among them, and places each on it."""

import math
from typing import Optional, Tuple

from edge.core.fix import Fix, metres_per_degree, offset_m, wrapped
from edge.survey.chainage import ChainageCounter, ChainageReference
from edge.survey.distance import DistanceCounter
from edge.survey.mark import FramePosition

_RECENT_S = 3.0
_ENOUGH_FOR_HEADING_M = 2.0


class Vehicle:
    """Holds the newest count of distance, so that a camera which starts late or comes back agrees with the others."""

    def __init__(self) -> None:
        self._counter, self._time = DistanceCounter(), -math.inf

    def note(self, counter: DistanceCounter, time: float) -> None:
        self._counter, self._time = counter, time

    def caught_up(self, own: ChainageCounter, counted_at: Optional[float], now: float) -> ChainageCounter:
        """Returns the counter with which a camera goes on. It last counted at the time `counted_at`."""
        was_away = counted_at is None or abs(now - counted_at) > _RECENT_S
        return own._replace(positions=self._counter) if was_away and abs(now - self._time) <= _RECENT_S else own


def at_the_camera(
    position: FramePosition, ahead_m: float, counter: ChainageCounter, reference: ChainageReference
) -> FramePosition:
    """Moves the receiver's position to a camera `ahead_m` ahead. It has no coordinates until the heading is known."""
    point = position.point
    heading = _heading(counter.positions, point) if point else None
    fix = None
    if point and heading:
        east, north = (ahead_m * share / metres for share, metres in zip(heading, metres_per_degree(point[0])))
        fix = Fix(None, point[0] + north, wrapped(point[1] + east))
    return position._replace(
        latitude=fix.latitude if fix else None,
        longitude=fix.longitude if fix else None,
        quality=position.quality if fix else None,
        chainage=reference.chainage(fix, None if counter.distance_m is None else counter.distance_m + ahead_m),
    )


def _heading(counter: DistanceCounter, point: Tuple[float, float]) -> Optional[Tuple[float, float]]:
    if counter.heading or not counter.anchor:
        return counter.heading
    east, north = offset_m(counter.anchor, point)
    length = math.hypot(east, north)
    return (east / length, north / length) if length >= _ENOUGH_FOR_HEADING_M else None
