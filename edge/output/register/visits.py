"""A visit is one survey of a track, with its date, laid on the map that all the track's surveys share."""

import collections
import itertools
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from edge.core.fix import offset_m
from edge.output.report.ground import Ground, Projection
from edge.survey.reader import Survey
from edge.survey.stamp import read_stamp

_SQUARE_M = 100.0
# A camera's clock names no zone, and one that was never set starts many years ago.
_ZONES_S, _OLDEST_CLOCK_S = 14 * 3600, 10 * 365 * 86400
_OTHER_SIDE = {"left": "right", "right": "left"}


class Date(NamedTuple):
    """This is when a survey's recording was made. If that was not recorded, it is the latest that it can have been."""

    utc: float
    is_measured: bool


def date_of(survey: Survey) -> Date:
    """Judging an old recording again must not make it look new, so the age of its file goes before the survey's."""
    recorded = next((frame.utc for frame in survey.trail if frame.utc is not None), None)
    if recorded is not None:
        return Date(recorded, True)
    stamp, clock = read_stamp(survey.folder), survey.meta.get("camera_clock")
    latest = stamp.written if stamp and stamp.written else survey.meta["created"]
    if clock and latest - _OLDEST_CLOCK_S < clock < latest + _ZONES_S:
        return Date(min(clock, survey.meta["created"]), True)
    return Date(latest, False)


class Visit:
    """`ground` has no points if the survey has no place on the map."""

    def __init__(self, survey: Survey, project: Projection, tolerance_m: float) -> None:
        self.survey, self.date, self.project = survey, date_of(survey), project
        self.ground = Ground(survey, project, tolerance_m)

    def name_for(self, rail: str, other: "Visit", point: complex) -> str:
        """Returns this visit's name for what `other` calls `rail`. Left and right go by how each takes chainage."""
        if rail not in _OTHER_SIDE or self.survey.meta["names"]["rail"] or other.survey.meta["names"]["rail"]:
            return rail
        own, others = self.ground.nearest(point), other.ground.nearest(point)
        if own is None or others is None:
            return rail
        return (
            _OTHER_SIDE[rail] if (self.ground.rising[own] * other.ground.rising[others].conjugate()).real < 0 else rail
        )


class Visits:
    """These are one track's visits, oldest first. It finds those that lie near each other without trying every pair."""

    def __init__(self, surveys: Sequence[Survey], tolerance_m: float) -> None:
        self.tolerance_m, self._side_m = tolerance_m, max(_SQUARE_M, tolerance_m)
        project = _projection(surveys)
        visits = (Visit(each, project, tolerance_m) for each in surveys)
        self.all = sorted(visits, key=lambda visit: (visit.date.utc, visit.survey.name))
        self._by_square: Dict[Tuple[int, int], List[int]] = collections.defaultdict(list)
        self._squares = [set(map(self._square, visit.ground.points)) for visit in self.all]
        for index, squares in enumerate(self._squares):
            for square in squares:
                self._by_square[square].append(index)

    def _square(self, point: complex) -> Tuple[int, int]:
        return int(point.real // self._side_m), int(point.imag // self._side_m)

    def near(self, index: int) -> List[int]:
        """Lists the other visits that may have passed the same track, oldest first."""
        around: Set[Tuple[int, int]] = set()
        for east, north in self._squares[index]:
            around.update(itertools.product(range(east - 1, east + 2), range(north - 1, north + 2)))
        return sorted({other for square in around for other in self._by_square.get(square, ())} - {index})

    def unplaced(self) -> Iterator[Survey]:
        return (visit.survey for visit in self.all if not visit.ground.points)


def _projection(surveys: Sequence[Survey]) -> Projection:
    """The map goes by positions, or by chainage if that places more of the surveys."""
    starts = [next((frame.point for frame in each.trail if frame.point), None) for each in surveys]
    charted = sum(any(frame.chainage is not None for frame in each.trail) for each in surveys)
    origin: Optional[Tuple[float, float]] = next(filter(None, starts), None)
    if origin is None or charted > sum(map(bool, starts)):
        return lambda frame: None if frame.chainage is None else complex(frame.chainage)
    middle = origin
    return lambda frame: complex(*offset_m(middle, frame.point)) if frame.point else None
