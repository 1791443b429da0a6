"""This module finds the spans of a route that a mark covers."""

import bisect
import itertools
import math
from typing import Iterable, Iterator, List, NamedTuple, Optional, Tuple

from edge.survey.mark import Extent, Mark
from edge.survey.route import Route, Span, union

# Pictures that did not match cannot have closed a gap between them, whatever the positions say.
_MOST_OF_A_GAP = 1 / 3


class _Piece(NamedTuple):
    """Ties a piece of a leg to the route."""

    leg: int
    from_tiles: float
    to_tiles: float
    from_m: float
    to_m: float

    def lowest(self) -> Tuple[int, float]:
        return self.leg, min(self.from_tiles, self.to_tiles)

    def highest(self) -> Tuple[int, float]:
        return self.leg, max(self.from_tiles, self.to_tiles)

    def span(self, extent: Extent) -> Span:
        """Returns the metres of that part of the extent which lies on this piece."""
        shares = ((tiles - self.from_tiles) / (self.to_tiles - self.from_tiles) for tiles in (extent.start, extent.end))
        clipped = (min(max(share, 0.0), 1.0) for share in shares)
        low, high = sorted(self.from_m * (1 - share) + self.to_m * share for share in clipped)
        return low, high


class MarkPlacer:
    """Finds the metres of a route that a mark covers.

    `measured_tile_m` is a tile's length if the positions have shown it, and `tile_m` the best that is known.
    """

    def __init__(
        self, route: Route, tiles_in_view: float, tile_m: Optional[float], measured_tile_m: Optional[float]
    ) -> None:
        self._route, self._measured_tile_m = route, measured_tile_m
        odometers, metres = [frame.odometer or 0.0 for frame in route.frames], route.metres.tolist()
        passed = [_Piece(leg or 0, odometers[a], odometers[b], metres[a], metres[b]) for a, b, leg in route.passages]
        self._passed = _PieceIndex(passed)
        self._overhangs = _PieceIndex(self._overhanging(passed, tiles_in_view / 2, tile_m) if tile_m else [])

    def spans(self, mark: Mark) -> List[Span]:
        """Returns where the mark lies within the passages, or else the camera's way between its frames."""
        if mark.first.time_s is None or not self._route.frames:
            return []
        if mark.extent and mark.first.leg is not None:
            return self._passed.spans(mark.extent)
        low, high = self._route.span(mark.first, mark.last)
        if mark.extent and self._measured_tile_m:  # formats 1 and 2 did not tie a leg to the trail
            length_m = (mark.extent.end - mark.extent.start) * self._measured_tile_m
            return [((low + high - length_m) / 2, (low + high + length_m) / 2)]
        return [(low, high)]

    def overhanging_spans(self, mark: Mark) -> List[Span]:
        """Returns where the mark lies in the half of the view that reaches into a gap, before it or after it."""
        return self._overhangs.spans(mark.extent) if mark.extent and mark.first.leg is not None else []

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


class _PieceIndex:
    """Finds the pieces that an extent overlaps by bisection, since one leg may have a piece for every second."""

    def __init__(self, pieces: Iterable[_Piece]) -> None:
        self._pieces = sorted(pieces, key=_Piece.lowest)
        self._starts = [piece.lowest() for piece in self._pieces]
        self._furthest_ends = list(itertools.accumulate((piece.highest() for piece in self._pieces), max))

    def spans(self, extent: Extent) -> List[Span]:
        start, end = (extent.leg, extent.start), (extent.leg, extent.end)
        near = self._pieces[bisect.bisect_right(self._furthest_ends, start) : bisect.bisect_left(self._starts, end)]
        return union(piece.span(extent) for piece in near if piece.highest() > start)
