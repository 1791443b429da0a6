"""This module lays a survey's way on a flat map, to tell whether it saw a spot.

Points are complex: east + north * 1j.
"""

import bisect
import collections
import itertools
import math
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from edge.survey.class_names import usual_name
from edge.survey.distance import without_glitches
from edge.survey.looked_for import left_out
from edge.survey.mark import FramePosition, Mark
from edge.survey.reader import Survey
from edge.survey.route import Span, union
from edge.survey.settings import FALLING

Projection = Callable[[FramePosition], Optional[complex]]
_SPACING_M = 1.0
_LONGEST_STEP_M = 500.0


class NeighbourGrid:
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
    """Lays a survey's coverage out on the map."""

    def __init__(self, survey: Survey, project: Projection, tolerance_m: float) -> None:
        self._survey, self._route = survey, survey.account.route
        self.points: List[complex] = []  # a metre apart, or less
        self.rising: List[complex] = []  # at each, the step towards rising chainage
        self._metres: List[Optional[float]] = []  # at each, the distance along the route; None for a photo
        trail = without_glitches(survey.trail)
        placed = [(frame, point) for frame, point in zip(trail, map(project, trail)) if point is not None]
        for (frame, point), (later, later_point) in zip(placed, placed[1:] + placed[-1:]):
            is_filmed = frame.source == later.source and abs(later_point - point) < _LONGEST_STEP_M
            self._add(frame, point, *((later, later_point) if is_filmed else (frame, point)))
        self._grid = NeighbourGrid(self.points, tolerance_m)
        steps = zip(self._route.frames, self._route.frames[1:])
        # A finding from these stretches has no place, so it cannot be paired.
        self._unplaced = union(self._route.span(*step) for step in steps if None in map(project, step))
        skipped: Dict[str, List[Span]] = collections.defaultdict(list)
        for mark in (each for each in survey.marks.values() if each.first.time_s is not None):
            for name in left_out(mark):
                skipped[usual_name(name)].append(self._route.span(mark.first, mark.last))
        self._not_looked_for = {name: union(spans) for name, spans in skipped.items()}

    def _add(self, frame: FramePosition, point: complex, later: FramePosition, later_point: complex) -> None:
        count = int(abs(later_point - point) / _SPACING_M) + 1
        sign = -1 if self._survey.meta["options"]["direction"] == FALLING else 1
        if frame.chainage is not None and later.chainage is not None:
            sign = 1 if later.chainage >= frame.chainage else -1
        self.points += np.linspace(point, later_point, count, endpoint=False).tolist()
        self.rising += [sign * (later_point - point) / count] * count
        if frame.time_s is None:
            self._metres += [None] * count
        else:
            self._metres += np.linspace(self._route.at(frame), self._route.at(later), count, endpoint=False).tolist()

    def nearest(self, spot: complex) -> Optional[int]:
        return min(self._grid.around(spot), default=(0, None))[1]

    def saw(self, spot: complex, rail: str, margin_m: float, label: str) -> bool:
        """Tells whether that rail was inspected for the class there, and for `margin_m` to both sides."""
        index, inspected = self.nearest(spot), self._survey.account.inspected
        metres = None if index is None else self._metres[index]
        if metres is None:
            return False
        low, high = metres - margin_m, metres + margin_m
        rails = [_last_starting_by(spans, low) for name, spans in inspected.items() if same_rail(rail, name)]
        blind = (
            _last_starting_by(spans, high)
            for spans in (self._unplaced, self._not_looked_for.get(usual_name(label), []))
        )
        return bool(rails) and all(end >= high for _, end in rails) and all(end < low for _, end in blind)


def place_of(survey: Survey, mark: Mark, project: Projection) -> Optional[complex]:
    """Returns where a finding lies. That is the camera's place, moved by how far ahead or behind the picture had it."""
    camera, first, last = map(project, (mark.best, mark.first, mark.last))
    start, middle, end = mark.first.odometer, mark.best.odometer, mark.last.odometer
    if camera is None or first is None or last is None or start is None or middle is None or end is None:
        return camera
    if not (mark.extent and survey.tile_m) or first == last or start == end:
        return camera
    half_view = survey.meta["tiles_in_view"] / 2
    ahead = min(max((mark.extent.start + mark.extent.end) / 2 - middle, -half_view), half_view)
    return camera + ahead * survey.tile_m * math.copysign(1, end - start) * (last - first) / abs(last - first)


def _last_starting_by(spans: List[Span], metres: float) -> Span:
    index = bisect.bisect_right(spans, (metres, math.inf))
    return spans[index - 1] if index else (-math.inf, -math.inf)


def same_rail(first: str, second: str) -> bool:
    """Takes two names for one rail unless they are known to differ."""
    return {first, second} != {"left", "right"}
