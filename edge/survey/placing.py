"""Finding the spans of a route that a mark covers."""

import collections
import math
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional

import numpy as np

from edge.survey.mark import Extent, Mark
from edge.survey.route import Route, Span, union

# Pictures that did not match cannot have closed a gap between them, whatever the positions say.
_MOST_OF_A_GAP = 1 / 3


class _Piece(NamedTuple):
    """Ties a piece of a leg to the route."""

    leg: Optional[int]
    from_tiles: float
    to_tiles: float
    from_m: float
    to_m: float


class MarkPlacer:
    """`measured_tile_m` is a tile's length if the positions have shown it, and `tile_m` the best that is known."""

    def __init__(
        self, route: Route, tiles_in_view: float, tile_m: Optional[float], measured_tile_m: Optional[float]
    ) -> None:
        self._route, self._measured_tile_m = route, measured_tile_m
        odometers, metres = [frame.odometer or 0.0 for frame in route.frames], route.metres.tolist()
        passed = [_Piece(leg, odometers[a], odometers[b], metres[a], metres[b]) for a, b, leg in route.passages]
        self._passed = _by_leg(passed)
        self._overhangs = _by_leg(self._overhanging(passed, tiles_in_view / 2, tile_m) if tile_m else [])

    def spans(self, mark: Mark) -> List[Span]:
        """Returns where the mark lies within the passages, or else the camera's way between its frames."""
        if mark.first.time_s is None or not self._route.frames:
            return []
        if mark.extent and mark.first.leg is not None:
            return _spans_in(self._passed, mark.extent)
        low, high = self._route.span(mark.first, mark.last)
        if mark.extent and self._measured_tile_m:  # formats 1 and 2 did not tie a leg to the trail
            length_m = (mark.extent.end - mark.extent.start) * self._measured_tile_m
            return [((low + high - length_m) / 2, (low + high + length_m) / 2)]
        return [(low, high)]

    def overhanging_spans(self, mark: Mark) -> List[Span]:
        """Returns where the mark lies in the half of the view that reaches into a gap, before it or after it."""
        return _spans_in(self._overhangs, mark.extent) if mark.extent and mark.first.leg is not None else []

    def _overhanging(self, passed: List[_Piece], half_view: float, tile_m: float) -> Iterator[_Piece]:
        route = self._route
        starts = [0, *(passage.last for passage in route.passages)]
        ends = [*(passage.first for passage in route.passages), len(route.frames) - 1]
        for start, end, before, after in zip(starts, ends, [None, *passed], [*passed, None]):
            way_m = float(route.metres[end] - route.metres[start]) if end > start else 0.0
            share = _MOST_OF_A_GAP if all(route.is_measured[start:end]) else 0.5  # it has only what the frames showed
            reach_m = math.copysign(min(half_view * tile_m, share * abs(way_m)), way_m)
            if before and (before.to_m - before.from_m) * way_m > 0:  # or else the camera turned back there
                yield _continued(before, reach_m, tile_m)
            if after and (after.to_m - after.from_m) * way_m > 0:
                backwards = _Piece(after.leg, after.to_tiles, after.from_tiles, after.to_m, after.from_m)
                yield _continued(backwards, -reach_m, tile_m)


def _continued(piece: _Piece, reach_m: float, tile_m: float) -> _Piece:
    """Returns what follows a piece, for `reach_m` further."""
    reach_tiles = math.copysign(reach_m / tile_m, piece.to_tiles - piece.from_tiles)
    return _Piece(piece.leg, piece.to_tiles, piece.to_tiles + reach_tiles, piece.to_m, piece.to_m + reach_m)


def _by_leg(pieces: Iterable[_Piece]) -> Dict[Optional[int], np.ndarray]:
    rows = collections.defaultdict(list)
    for piece in pieces:
        rows[piece.leg].append(piece[1:])
    return {leg: np.array(each) for leg, each in rows.items()}


def _spans_in(pieces_by_leg: Dict[Optional[int], np.ndarray], extent: Extent) -> List[Span]:
    leg, start, end = extent
    if leg not in pieces_by_leg:
        return []
    pieces, spans = pieces_by_leg[leg], []
    tiles = pieces[:, :2]
    for from_tiles, to_tiles, from_m, to_m in pieces[(tiles.min(1) < end) & (tiles.max(1) > start)].tolist():
        shares = (min(max((each - from_tiles) / (to_tiles - from_tiles), 0.0), 1.0) for each in (start, end))
        low, high = sorted(from_m * (1 - share) + to_m * share for share in shares)
        spans.append((low, high))
    return union(spans)
