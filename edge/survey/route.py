"""One measure along a survey, and which parts of it were seen."""

import itertools
import math
from typing import Dict, Iterable, List, Optional, Sequence, Tuple

import numpy as np

from edge.core.fix import offset_m
from edge.survey.mark import Place
from edge.survey.reader import Survey
from edge.survey.rows import NOT_INSPECTED, Row

CHAINAGE, METRES, SECONDS, PHOTOS = "chainage", "metres", "seconds", "photos"
Span = Tuple[float, float]
_STEP_M = 3.0  # a standing receiver wanders, and that is no distance
_ADJOINING_M = 2.0  # the parts of a split recording
_ENOUGH = 0.5
_LEAP_M, _LEAP_S, _FASTEST_M_S = 20.0, 3.5, 60.0


class Route:
    """Measured in chainage; failing that in metres travelled, in seconds, or in photos."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.trail = trail = _without_glitches(survey.trail)
        charted = [place for place in trail if place.chainage is not None]
        self.located = [place for place in trail if place.latitude is not None]
        if charted and len(charted) >= _ENOUGH * len(trail):
            self.unit, places, values = CHAINAGE, charted, [place.chainage or 0.0 for place in charted]
        elif len(self.located) > 1 and len(self.located) >= _ENOUGH * len(trail):
            self.unit, places, values = METRES, self.located, travelled(self.located)
        elif any(place.time_s is not None for place in trail):
            self.unit, places, values = SECONDS, trail, _elapsed(trail)
        else:
            self.unit, places, values = PHOTOS, trail, [float(number) for number in range(1, len(trail) + 1)]
        self._keys, self._values = np.array([key_of(place) for place in places] or [0]), np.array(values or [0])
        self.extent = float(self._values.min()), float(self._values.max())
        videos = itertools.groupby((p for p in zip(places, values) if p[0].time_s is not None), lambda p: p[0].source)
        passes = ([value for _, value in video] for _, video in videos)
        self.filmed = union(((min(each), max(each)) for each in passes), _ADJOINING_M * (self.unit != SECONDS))
        self.unplaced = len(trail) - len(places)

    def at(self, place: Place) -> float:
        if self.unit == CHAINAGE and place.chainage is not None:
            return place.chainage
        return float(np.interp(key_of(place), self._keys, self._values))

    def span(self, stretch: Row) -> Span:
        """It takes in any turning point between its ends."""
        mark = self._survey.marks[stretch["id"]]
        first, last = np.searchsorted(self._keys, [key_of(mark.first), key_of(mark.last)])
        values = [self.at(mark.first), self.at(mark.last), *self._values[first:last].tolist()]
        middle = (min(values) + max(values)) / 2
        # An uncertain stretch is measured on the rail, and may be shorter than the camera's way past it.
        half = (stretch["length_m"] or 0) / 2 if mark.leg > 0 and self.unit in (CHAINAGE, METRES) else None
        return (middle - half, middle + half) if half else (min(values), max(values))

    def unlocated(self) -> List[Span]:
        """Where findings have no place."""
        is_known = [(place.latitude if self.located else place.chainage) is not None for place in self.trail]
        pairs = zip(self.trail, self.trail[1:], is_known, is_known[1:])
        ends = ((self.at(first), self.at(second)) for first, second, *known in pairs if not all(known))
        return [(min(pair), max(pair)) for pair in ends]

    def between_recordings(self) -> List[Span]:
        return [(before[1], after[0]) for before, after in zip(self.filmed, self.filmed[1:])]

    def coverage(self) -> Optional[Dict[str, float]]:
        """Amounts that add up to the whole. None for photos, which cover no known length."""
        if not self.filmed:
            return None
        stretches = self._survey.stretches
        gaps = [self.span(each) for each in stretches if each["kind"] == NOT_INSPECTED] + self.between_recordings()
        doubts = [self.span(each) for each in stretches if each["kind"] != NOT_INSPECTED]
        low, high = self.filmed[0][0], self.filmed[-1][1]

        def length(spans: List[Span]) -> float:
            return sum(max(0.0, min(end, high) - max(start, low)) for start, end in union(spans))

        unseen, unsure = length(gaps), length(gaps + doubts)
        return {"inspected": high - low - unsure, "uncertain": unsure - unseen, "not_inspected": unseen}


def key_of(place: Place) -> float:
    return place.source * 2.0**32 + place.frame


def union(spans: Iterable[Span], reach: float = 0.0) -> List[Span]:
    joined: List[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + reach:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def point_of(place: Place) -> Tuple[float, float]:
    return place.latitude or 0.0, place.longitude or 0.0


def travelled(places: Sequence[Place]) -> List[float]:
    anchor, anchor_m, values = point_of(places[0]), 0.0, []
    for point in map(point_of, places):
        distance = math.hypot(*offset_m(anchor, point))
        values.append(anchor_m + distance)
        if distance >= _STEP_M:
            anchor, anchor_m = point, values[-1]
    return values


def _without_glitches(trail: Sequence[Place]) -> List[Place]:
    """A position that leaps away and back, or that no vehicle could reach, is none."""
    kept: List[Place] = []
    last: Optional[Place] = None
    for place, later in zip(trail, [*trail[1:], *trail[-1:]]):
        if last and place.latitude is not None and place.source == last.source:
            away, seconds = _apart_m(last, place), (place.time_s or 0) - (last.time_s or 0)
            comes_back = (
                later.latitude is not None
                and later.source == place.source
                and away > _LEAP_M + 2 * _apart_m(last, later)
            )
            if away > _LEAP_M + _FASTEST_M_S * seconds or (comes_back and seconds < _LEAP_S):
                place = place._replace(latitude=None, longitude=None, chainage=None)
        last = place if place.latitude is not None else last
        kept.append(place)
    return kept


def _apart_m(first: Place, second: Place) -> float:
    return math.hypot(*offset_m(point_of(first), point_of(second)))


def _elapsed(places: Sequence[Place]) -> List[float]:
    steps = (max(0.0, (b.time_s or 0) - (a.time_s or 0)) * (a.source == b.source) for a, b in zip(places, places[1:]))
    return [0.0, *itertools.accumulate(steps)]
