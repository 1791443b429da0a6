"""This module tells when each stretch of a track was last inspected, from what each survey's coverage has earned."""

import bisect
import collections
import itertools
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.input.position.locator import iso_time
from edge.output.register.defects import DAY_S
from edge.output.register.visits import Visit, Visits
from edge.output.report.ground import NeighbourGrid
from edge.survey.mark import FramePosition
from edge.survey.route import Route, Span, union

_CELL_M, _LEAST_M = 1.0, 0.05
_CELLS_OF_ONE_DIRECTION = 50  # left and right are brought into line once for this many


class SeenStretch(NamedTuple):
    """This is a stretch of one rail, with the latest survey that inspected it. If none did, `survey` is None."""

    line: str
    track: str
    rail: str
    chainage: Optional[str]
    end_chainage: Optional[str]
    chainage_m: Optional[float]
    end_chainage_m: Optional[float]
    latitude: Optional[float] = None
    longitude: Optional[float] = None
    end_latitude: Optional[float] = None
    end_longitude: Optional[float] = None
    length_m: float = 0.0
    survey: Optional[str] = None
    last_seen: Optional[str] = None
    days_ago: Optional[float] = None
    date_is_measured: Optional[bool] = None  # if not, it was seen then or earlier


class _Cell(NamedTuple):
    """A cell is a metre or less of a visit's way, between two frames."""

    number: int
    first: FramePosition
    last: FramePosition
    shares: Tuple[float, float]  # of the way from the one to the other
    middle: complex
    heading: complex  # a metre's step towards the next cell
    length_m: float

    def ahead_m(self, point: complex) -> float:
        """Returns how far the point lies ahead of the cell's middle, however far aside it is."""
        return ((point - self.middle) * self.heading.conjugate()).real

    def cut_at(self, points: Iterable[complex]) -> Iterator["_Cell"]:
        """Yields its pieces between the points that lie beside it."""
        inside = (0.5 + self.ahead_m(point) / self.length_m for point in points)
        cuts, (start, end) = sorted({0.0, 1.0, *(each for each in inside if 0 < each < 1)}), self.shares
        for a, b in zip(cuts, cuts[1:]):
            yield self._replace(
                shares=(start + a * (end - start), start + b * (end - start)),
                middle=self.middle + self.heading * self.length_m * (a + b - 1) / 2,
                length_m=self.length_m * (b - a),
            )


class _Listed:
    """These are the cells of one rail of one visit that the register lists."""

    def __init__(self, cells: Sequence[_Cell], tolerance_m: float) -> None:
        self._cells, self._numbers = cells, {cell.number for cell in cells}
        self._grid = NeighbourGrid([cell.middle for cell in cells], tolerance_m)
        self.ends = [
            cell.middle + step * cell.heading * cell.length_m / 2
            for cell in cells
            for step in (-1, 1)
            if cell.number + step not in self._numbers
        ]

    def covers(self, point: complex) -> bool:
        """A point may lie beside the cells, since receivers err, but not beyond the end of a run of them."""
        near = [self._cells[index] for _, index in sorted(self._grid.around(point))]
        if near and near[0].number + (1 if near[0].ahead_m(point) > 0 else -1) in self._numbers:
            return True
        return any(abs(cell.ahead_m(point)) <= cell.length_m / 2 for cell in near)


def seen_stretches(visits: Visits, now: float) -> List[SeenStretch]:
    """Lists each rail from end to end: every stretch under the latest survey that inspected it, or under none."""
    stretches = list(_between_surveys(visits))
    listed: Dict[int, List[Tuple[str, _Listed]]] = collections.defaultdict(list)
    for is_inspected, index in itertools.product((True, False), reversed(range(len(visits.all)))):
        visit, near = visits.all[index], reversed(visits.near(index))
        before = [(visits.all[each], *pair) for each in near for pair in listed.get(each, ())]
        ends = [end for _, _, each in before for end in each.ends]
        for rail, route, spans in _rails(visit):
            pieces = _cut_at(ends, _cells(visit, route, spans, is_inspected), visits.tolerance_m)
            cells = _not_yet_listed(visit, rail, pieces, before)
            if cells:
                listed[index].append((rail, _Listed(cells, visits.tolerance_m)))
            for _, pairs in itertools.groupby(enumerate(cells), lambda pair: pair[1].number - pair[0]):
                stretch = _stretch(visit, rail, [cell for _, cell in pairs])
                stretches.append(_dated(stretch, visit, now) if is_inspected else stretch)
    stretches = [each for each in stretches if each.length_m >= _LEAST_M]
    return sorted(stretches, key=lambda each: (each.rail, each.chainage_m is None, each.chainage_m or 0))


def _cut_at(ends: Sequence[complex], cells: Iterable[_Cell], tolerance_m: float) -> Iterator[_Cell]:
    """Cuts the cells where listed stretches end, so that each piece is either listed or not, and numbers them anew."""
    grid, added = NeighbourGrid(ends, tolerance_m), 0
    for cell in cells:
        pieces = list(cell.cut_at(ends[index] for _, index in grid.around(cell.middle)))
        yield from (piece._replace(number=number) for number, piece in enumerate(pieces, cell.number + added))
        added += len(pieces) - 1


def _not_yet_listed(
    visit: Visit, rail: str, cells: Iterable[_Cell], before: Sequence[Tuple[Visit, str, _Listed]]
) -> List[_Cell]:
    """A survey of one unnamed rail vouches neither for the left nor for the right."""
    left: List[_Cell] = []
    for _, group in itertools.groupby(cells, lambda cell: cell.number // _CELLS_OF_ONE_DIRECTION):
        unlisted = list(group)
        for other, name, listed in before:
            point = next((cell.middle for cell in unlisted if listed.covers(cell.middle)), None)
            if point is not None and other.name_for(rail, visit, point) == name:
                unlisted = [cell for cell in unlisted if not listed.covers(cell.middle)]
        left += unlisted
    return left


def _rails(visit: Visit) -> Iterator[Tuple[str, Route, List[Span]]]:
    """Yields each rail of each camera, with the camera's route and the spans of it that were inspected."""
    cameras = visit.survey.account.cameras
    for camera in cameras:
        for rail, spans in camera.tally.inspected_spans().items():
            yield rail or (camera.name if len(cameras) > 1 else ""), camera.route, spans


def _cells(visit: Visit, route: Route, spans: List[Span], are_inspected: bool) -> Iterator[_Cell]:
    """Yields the cells that were inspected, or else the others. Track that the camera passed twice is given once."""
    ends = [end for span in spans for end in span]
    placed = [(n, point) for n, point in enumerate(map(visit.project, route.frames)) if point is not None]
    numbers, low, high = itertools.count(), np.inf, -np.inf
    for (n, point), (m, next_point) in zip(placed, placed[1:]):
        start, end = float(route.metres[n]), float(route.metres[m])
        low, high = min(low, start), max(high, start)
        new = (high, end) if end > high else (end, low)
        if new[1] <= new[0] or point == next_point:
            continue
        cuts = np.linspace(*new, int((new[1] - new[0]) / _CELL_M) + 2).tolist()
        cuts = sorted({*cuts, *ends[bisect.bisect(ends, new[0]) : bisect.bisect(ends, new[1])]}, reverse=end < start)
        heading = (next_point - point) / abs(next_point - point)
        for a, b in zip(cuts, cuts[1:]):
            shares = (a - start) / (end - start), (b - start) / (end - start)
            # Between frames with no position, the rail may have been judged, but nobody knows which rail.
            number, is_inspected = next(numbers), m == n + 1 and bisect.bisect(ends, (a + b) / 2) % 2 == 1
            if is_inspected == are_inspected:
                middle = point + (next_point - point) * sum(shares) / 2
                yield _Cell(number, route.frames[n], route.frames[m], shares, middle, heading, abs(b - a))


def _between(cell: _Cell, end: int, field: str, digits: int) -> Optional[float]:
    first, last = getattr(cell.first, field), getattr(cell.last, field)
    return None if first is None or last is None else round(first + (last - first) * cell.shares[end], digits)


def _stretch(visit: Visit, rail: str, run: Sequence[_Cell]) -> SeenStretch:
    ends = [
        {
            field: _between(cell, end, field, digits)
            for field, digits in (("chainage", 2), ("latitude", 8), ("longitude", 8))
        }
        for end, cell in enumerate((run[0], run[-1]))
    ]
    start, end = ends if None in (ends[0]["chainage"], ends[1]["chainage"]) else sorted(ends, key=_chainage)
    return _along_chainage(visit, rail, start["chainage"], end["chainage"])._replace(
        latitude=start["latitude"],
        longitude=start["longitude"],
        end_latitude=end["latitude"],
        end_longitude=end["longitude"],
        length_m=round(sum(cell.length_m for cell in run), 2),
    )


def _dated(row: SeenStretch, visit: Visit, now: float) -> SeenStretch:
    utc, is_measured = visit.date
    seen = row._replace(survey=visit.survey.name, last_seen=iso_time(utc), date_is_measured=is_measured)
    return seen._replace(days_ago=round((now - utc) / DAY_S, 1))


def _chainage(place: Dict[str, Optional[float]]) -> float:
    return place["chainage"] or 0.0


def _along_chainage(visit: Visit, rail: str, start: Optional[float], end: Optional[float]) -> SeenStretch:
    names, form = visit.survey.meta["names"], visit.survey.chainage_form
    first, last = (None if each is None else form.format(each) for each in (start, end))
    return SeenStretch(names["line"], names["track"], rail, first, last, start, end)


def _between_surveys(visits: Visits) -> Iterator[SeenStretch]:
    """Yields the chainage that lies between the surveys of a rail. Without chainage, nothing tells that it is track."""
    spans: Dict[str, List[Tuple[float, float]]] = {}
    for visit in visits.all:
        for rail, route, _ in _rails(visit):
            chainages = [frame.chainage for frame in route.frames if frame.chainage is not None]
            if chainages:
                spans.setdefault(rail, []).append((min(chainages), max(chainages)))
    low, high = (
        pick((end for each in spans.values() for span in each for end in span), default=0.0) for pick in (min, max)
    )
    for rail, covered in spans.items():
        joined = union([(low, low), *covered, (high, high)])
        for (_, start), (end, _) in zip(joined, joined[1:]):
            if end - start >= _CELL_M:
                row = _along_chainage(visits.all[-1], rail, round(start, 2), round(end, 2))
                yield row._replace(length_m=round(end - start, 2))
