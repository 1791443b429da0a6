"""This module lays a survey's way on a flat map, to tell whether it saw a spot.

Points are complex: east + north * 1j.
"""

import bisect
import collections
import itertools
import math
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from edge.core.records import TaskCoverage
from edge.survey.cameras import CameraAccount, leading
from edge.survey.class_names import usual_name
from edge.survey.distance import without_glitches
from edge.survey.looked_for import left_out
from edge.survey.mark import FramePosition, Mark
from edge.survey.reader import Survey
from edge.survey.route import Span, union
from edge.survey.settings import FALLING
from edge.survey.stored_tasks import stored_fastener_task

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
    """Lays a survey's coverage out on the map. `points`, `rising` and `nearest` are those of its leading camera."""

    def __init__(self, survey: Survey, project: Projection, tolerance_m: float) -> None:
        self._survey, cameras = survey, survey.account.cameras
        self._ways = {each.name: _Way(survey, each, project, tolerance_m) for each in cameras}
        first = self._ways[leading(cameras).name]
        self.points, self.rising, self.nearest = first.points, first.rising, first.nearest
        self._inspected = {
            task: [(each.name, rail, spans) for each in own for rail, spans in each.tally.inspected_spans().items()]
            for task, own in survey.account.cameras_by_task.items()
        }
        self._classes = {usual_name(name) for name, _ in (*survey.classes, *stored_fastener_task(survey.meta).classes)}
        self._sides = {each["name"]: each["rail"] or "" for each in survey.cameras}

    def looks_for(self, label: str) -> bool:
        return usual_name(label) in self._classes

    def saw(self, spot: complex, rail: str, margin_m: float, label: str) -> bool:
        """Tells whether that rail was inspected there for the class `label`, and for `margin_m` to both sides."""
        looking = _task_that_looks_for(self._survey, label)
        inspected = self._inspected[(looking or self._survey.tasks[0]).task]
        if not looking and "fastener" in usual_name(label):
            inspected = [(own.name, self._sides[own.name], seen) for own, _, seen in self._survey.camera_fastenings()]
        rails = [(camera, spans) for camera, name, spans in inspected if same_rail(rail, name)]
        return bool(rails) and all(self._ways[camera].saw(spot, spans, margin_m, label) for camera, spans in rails)


def _task_that_looks_for(survey: Survey, label: str) -> Optional[TaskCoverage]:
    wanted = usual_name(label)
    return next((task for task in survey.tasks if any(usual_name(name) == wanted for name, _ in task.classes)), None)


class _Way:
    """This is one camera's way on the map."""

    def __init__(self, survey: Survey, camera: CameraAccount, project: Projection, tolerance_m: float) -> None:
        self._survey, self._route = survey, camera.route
        self.points: List[complex] = []  # a metre apart, or less
        self.rising: List[complex] = []  # at each, the step towards rising chainage
        self._metres: List[Optional[float]] = []  # at each, the distance along the route; None for a photo
        trail = without_glitches(camera.trail)
        placed = [(frame, point) for frame, point in zip(trail, map(project, trail)) if point is not None]
        for (frame, point), (later, later_point) in zip(placed, placed[1:] + placed[-1:]):
            is_filmed = frame.source == later.source and abs(later_point - point) < _LONGEST_STEP_M
            self._add(frame, point, *((later, later_point) if is_filmed else (frame, point)))
        self._grid = NeighbourGrid(self.points, tolerance_m)
        steps = zip(self._route.frames, self._route.frames[1:])
        # A finding from these stretches has no place, so it cannot be paired.
        self._unplaced = union(self._route.span(*step) for step in steps if None in map(project, step))
        skipped: Dict[str, List[Span]] = collections.defaultdict(list)
        for mark in (each for _, each in camera.rows if each.first.time_s is not None):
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

    def saw(self, spot: complex, inspected: List[Span], margin_m: float, label: str) -> bool:
        index = self.nearest(spot)
        metres = None if index is None else self._metres[index]
        if metres is None:
            return False
        low, high = metres - margin_m, metres + margin_m
        blind = self._unplaced, self._not_looked_for.get(usual_name(label), [])
        is_blind = any(_last_starting_by(spans, high)[1] >= low for spans in blind)
        return _last_starting_by(inspected, low)[1] >= high and not is_blind


def place_of(survey: Survey, mark: Mark, project: Projection) -> Optional[complex]:
    """Returns where a finding lies. That is the camera's place, moved by how far ahead or behind the picture had it."""
    camera, first, last = map(project, (mark.best, mark.first, mark.last))
    start, middle, end = mark.first.odometer, mark.best.odometer, mark.last.odometer
    if camera is None or first is None or last is None or start is None or middle is None or end is None:
        return camera
    own = survey.camera_of(mark)
    if not (mark.extent and own.tile_m) or first == last or start == end:
        return camera
    half_view = own.tiles_in_view / 2
    ahead = min(max((mark.extent.start + mark.extent.end) / 2 - middle, -half_view), half_view)
    return camera + ahead * own.tile_m * math.copysign(1, end - start) * (last - first) / abs(last - first)


def _last_starting_by(spans: List[Span], metres: float) -> Span:
    index = bisect.bisect_right(spans, (metres, math.inf))
    return spans[index - 1] if index else (-math.inf, -math.inf)


def same_rail(first: str, second: str) -> bool:
    """Takes two names for one rail unless they are known to differ."""
    return {first, second} != {"left", "right"}
