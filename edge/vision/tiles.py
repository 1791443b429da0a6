"""This module lays square tiles along a rail, so that together they make a straight strip of it."""

import math
from typing import List, Optional, Sequence, Tuple

from edge.core.view import Rail, View
from edge.vision.rail_line import RailLine, Size
from engines.patch import Patch, Point
from engines.picture import Rect

# A rail that leans less than this gets upright tiles, which are exact and faster. A short piece's lean is less sure.
_UPRIGHT, _UPRIGHT_IF_SHORT, _SHORT = 0.02, 0.05, 3
_CLEAR_OF_THE_EDGE = 0.52  # head widths from the centre line
_MOST_NUDGE = 0.15  # of its side, by which a tile is moved off the centre line to stay inside the picture
_LEAST_PERSPECTIVE = 1.3  # from one end's width to the other's; less may be a trick of the light
_LONG_REGION = 1.4


class RegionError(ValueError):
    """A region that the user gave does not fit the picture, or the other regions."""


def tiled_rail(number: int, line: RailLine, side: int, view_px: float, size: Size) -> Rail:
    """Return the rail with tiles of `side` pixels, all inside the picture. The view is `view_px` long."""
    rail = Rail(number, (), (), line.points(), line.width, line.across(0))
    if not side:
        return rail
    taper = line.taper if abs(line.taper) * (line.end - line.start) > math.log(_LEAST_PERSPECTIVE) else 0.0
    scale = _Scale(side, taper, line.middle)
    tiles, starts = [], []
    for first, last in _centre_ranges(line, scale, size):
        first, last = scale.tiles_to(first), scale.tiles_to(last)
        # They overlap by about half, so that every mark is well inside some tile.
        steps = math.ceil(2 * (last - first) - 1e-3)
        for step in range(steps + 1):
            middle = first + (last - first) * step / max(steps, 1)
            along = scale.pixels_to(middle)
            tile = _tile(line, along, min(scale.side_at(along), *size), size)
            if tile:
                tiles.append(tile)
                starts.append(middle - 0.5 + view_px / 2 / side)
    return rail._replace(tiles=tuple(tiles), starts=tuple(starts))


class _Scale:
    """A scale gives a tile's side along a rail. In perspective it shrinks with the head, and covers the same track."""

    def __init__(self, side: int, taper: float, middle: float) -> None:
        self._side, self._taper = side * math.exp(-taper * middle), taper

    def side_at(self, along: float) -> float:
        return self._side * math.exp(self._taper * along)

    def tiles_to(self, along: float) -> float:
        return (-math.expm1(-self._taper * along) / self._taper if self._taper else along) / self._side

    def pixels_to(self, tiles: float) -> float:
        return -math.log1p(-self._taper * tiles * self._side) / self._taper if self._taper else tiles * self._side


def _centre_ranges(line: RailLine, scale: _Scale, size: Size) -> List[Tuple[float, float]]:
    """Return where the first and the last tile's centres lie, on each stretch that is long enough for one."""
    ranges = []
    for start, end in line.stretches:
        limits = []
        for along in (start, end):
            side = min(scale.side_at(along), *size)
            x, y = map(abs, _direction(line, along, side))
            reach = side * (x + y) / 2
            # Where the rail runs along an edge, it is nudged away from it instead.
            margins = (reach if x > 0.3 else -math.inf), (reach if y > 0.3 else -math.inf)
            limits.append((side / 2, line.within(size, margins)))
        first, last = max(start + limits[0][0], limits[0][1][0]), min(end - limits[1][0], limits[1][1][1])
        if last >= first - _MOST_NUDGE * 2 * limits[0][0]:
            ranges.append((first, last) if last > first else ((first + last) / 2,) * 2)
    return ranges


def _direction(line: RailLine, along: float, side: float) -> Point:
    x, y = line.direction_between(along - side / 2, along + side / 2)
    lean = min(abs(x), abs(y))
    is_upright = lean < _UPRIGHT or (lean < _UPRIGHT_IF_SHORT and line.end - line.start < _SHORT * line.width)
    return (round(x), round(y)) if is_upright else (x, y)


def _tile(line: RailLine, along: float, side: float, size: Size) -> Optional[Patch]:
    (x, y), centre = _direction(line, along, side), line.at(along)
    is_upright = x * y == 0
    if _is_cut_off(centre, abs(x) > abs(y), line.width_at(along), size):
        return None
    side = round(side) if is_upright else side
    reach = side * (abs(x) + abs(y)) / 2
    inside = min(max(centre[0], reach), size[0] - reach), min(max(centre[1], reach), size[1] - reach)
    if 2 * reach > min(size) + 1e-6 or math.hypot(inside[0] - centre[0], inside[1] - centre[1]) > _MOST_NUDGE * side:
        return None
    tile = Patch.centred(inside, (x, y), side, side)
    tile = tile.mirrored() if line.axes.turned else tile
    return Patch(round(tile.x), round(tile.y), *tile[2:]) if is_upright else tile


def _is_cut_off(centre: Point, is_turned: bool, width: float, size: Size) -> bool:
    """A head that touches one side of the picture, with room on the other, may go on outside it."""
    near, far = sorted((centre[is_turned], size[is_turned] - centre[is_turned]))
    return near < _CLEAR_OF_THE_EDGE * width and far > width


def view_of_regions(regions: Sequence[Rect], rail_share: float, turned: Optional[bool] = None) -> View:
    """Return a view in which each region is a rail. A long one is tiled, and a squarish one is one tile."""
    is_given = turned is not None
    turned = regions[0].width > _LONG_REGION * regions[0].height if turned is None else turned
    rails = []
    for number, (x, y, width, height) in enumerate(regions):
        breadth, length = (height, width) if turned else (width, height)
        if breadth > _LONG_REGION * length and not is_given:
            raise RegionError("some regions lie across the picture and some down it")
        side = breadth if length > _LONG_REGION * breadth else length
        steps = -(-2 * (length - side) // side)
        starts = [round(step * (length - side) / max(steps, 1)) for step in range(steps + 1)]
        rects = [Rect(x + at, y, side, height) if turned else Rect(x, y + at, width, side) for at in starts]
        whole = Patch.of(Rect(x, y, width, height), turned)
        rails.append(
            Rail(
                number,
                tiles=tuple(Patch.of(rect, turned) for rect in rects),
                starts=tuple(at / side for at in starts),
                points=(whole.at(0.5, 0), whole.at(0.5, 1)),
                width=breadth * rail_share,
                across=whole.centre[turned],
            )
        )
    return View(tuple(rails), turned, along_rail=True, tiles_long=rails[0].starts[-1] + 1)
