"""Where a survey went on a flat map, and whether it saw a given spot. Points are complex: east + north * 1j."""

import bisect
import collections
import itertools
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from edge.survey.mark import Place
from edge.survey.reader import Survey
from edge.survey.route import Route, Span, union

Projection = Callable[[Place], Optional[complex]]
_SPACING_M = 1.0
_LONGEST_STEP_M = 500.0


class Nearby:
    """Finds the points within `radius` of a spot."""

    def __init__(self, points: Sequence[Optional[complex]], radius: float) -> None:
        self._points, self._radius = points, radius
        self._cells: Dict[Tuple[int, int], List[int]] = collections.defaultdict(list)
        for index, point in enumerate(points):
            if point is not None:
                self._cells[self._cell(point)].append(index)

    def _cell(self, point: complex) -> Tuple[int, int]:
        return int(point.real // self._radius), int(point.imag // self._radius)

    def around(self, spot: complex) -> Iterator[Tuple[float, int]]:
        east, north = self._cell(spot)
        for cell in itertools.product(range(east - 1, east + 2), range(north - 1, north + 2)):
            for index in self._cells.get(cell, ()):
                distance = abs((self._points[index] or 0) - spot)
                if distance <= self._radius:
                    yield distance, index


class Ground:
    def __init__(self, survey: Survey, project: Projection, tolerance_m: float) -> None:
        self._survey, self._route = survey, Route(survey)
        self.points: List[complex] = []  # a metre apart, or less
        self.rising: List[complex] = []  # at each, the step towards rising chainage
        self._along: List[float] = []
        trail = [
            (place, point)
            for place, point in zip(self._route.trail, map(project, self._route.trail))
            if point is not None
        ]
        for (place, point), (later, later_point) in zip(trail, trail[1:] + trail[-1:]):
            is_filmed = place.source == later.source and abs(later_point - point) < _LONGEST_STEP_M
            self._add(place, point, *((later, later_point) if is_filmed else (place, point)))
        self._nearby = Nearby(self.points, tolerance_m)
        self._unseen: Dict[str, List[Span]] = {}

    def _add(self, place: Place, point: complex, later: Place, later_point: complex) -> None:
        count = int(abs(later_point - point) / _SPACING_M) + 1
        way = -1 if self._survey.meta["options"]["direction"] == "falling" else 1
        if place.chainage is not None and later.chainage is not None:
            way = 1 if later.chainage >= place.chainage else -1
        self.points += np.linspace(point, later_point, count, endpoint=False).tolist()
        self._along += np.linspace(self._route.at(place), self._route.at(later), count, endpoint=False).tolist()
        self.rising += [way * (later_point - point) / count] * count

    def nearest(self, spot: complex) -> Optional[int]:
        return min(self._nearby.around(spot), default=(0, None))[1]

    def saw(self, spot: complex, rail: str, margin_m: float) -> bool:
        """That rail was filmed and judged there, and for `margin_m` to both sides."""
        index, given = self.nearest(spot), self._survey.meta["names"]["rail"]
        if index is None or not same_rail(rail, given):
            return False
        low, high = self._along[index] - margin_m, self._along[index] + margin_m
        if rail not in self._unseen:
            stretches = (each for each in self._survey.stretches if same_rail(rail, each["rail"]))
            self._unseen[rail] = union([*map(self._route.span, stretches), *self._route.unlocated()])
        unseen = self._unseen[rail]
        before = bisect.bisect_right(unseen, (high, float("inf")))
        is_filmed = any(start <= low and high <= end for start, end in self._route.filmed)
        return is_filmed and not (before and unseen[before - 1][1] >= low)


def same_rail(first: str, second: str) -> bool:
    """Unless they are known to differ."""
    return {first, second} != {"left", "right"}
