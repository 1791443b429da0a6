"""This module lays a rail's strip over its tiles: pieces that lie end to end, so that the trunk sees each part once."""

import bisect
import functools
from typing import List, NamedTuple, Sequence, Tuple

from edge.core.view import MOST_STEP, Rail
from edge.vision.scale import RAIL_HEAD_M
from engines.base import MAX_TILES
from engines.patch import Patch, Point
from engines.picture import Rect

_MARGIN = 0.08  # of a tile on each side, if the picture has room; shelling lies on the head's very edge
_LONGEST = MAX_TILES - 1  # tiles


class Stretch(NamedTuple):
    """A stretch is an unbroken row of one rail's tiles. A place on its strip is a share of the breadth or length."""

    rail: int
    tiles: Tuple[Patch, ...]
    pieces: Tuple[Patch, ...]
    start: float  # in tile lengths from the edge of the view
    length: float  # in tile lengths
    spans: Tuple[Tuple[float, float], ...]  # where each tile begins and ends
    margin: float
    head_px: float
    tile_mm: Tuple[float, float]  # a tile's breadth and length

    def in_picture(self, across: float, along: float) -> Point:
        along *= len(self.pieces)
        number = min(max(int(along), 0), len(self.pieces) - 1)
        return self.pieces[number].at(across, along - number)

    def across_tile(self, across: float) -> float:
        """Return a place across the strip as a share of a tile's breadth."""
        return across * (1 + 2 * self.margin) - self.margin


@functools.lru_cache(maxsize=16)  # close-ups, and a rail that stays put, have the same tiles each time
def stretches(rail: Rail, picture: Rect) -> List[Stretch]:
    firsts = [0]
    for number, start in enumerate(rail.starts[1:], 1):
        if start - rail.starts[number - 1] > MOST_STEP or start - rail.starts[firsts[-1]] > _LONGEST - 1:
            firsts.append(number)
    return [_stretch(rail, slice(*ends), picture) for ends in zip(firsts, [*firsts[1:], len(rail.tiles)])]


def _stretch(rail: Rail, part: slice, picture: Rect) -> Stretch:
    tiles, first = rail.tiles[part], rail.starts[part.start]
    starts = [start - first for start in rail.starts[part]]
    length, middle = starts[-1] + 1, rail.tiles[len(rail.tiles) // 2]
    edges = (tile.at(side, 0.5) for tile in (tiles[0], tiles[-1]) for side in (-_MARGIN, 1 + _MARGIN))
    has_room = all(0 <= x <= picture.width and 0 <= y <= picture.height for x, y in edges)
    margin = _MARGIN if has_room else 0.0
    count = min(max(1, round(length * middle.length / middle.breadth / (1 + 2 * margin))), MAX_TILES)
    joints = [_cross_section(tiles, starts, length * number / count, margin) for number in range(count + 1)]
    pieces = [_piece(top, bottom) for top, bottom in zip(joints, joints[1:])]
    spans = tuple((start / length, (start + 1) / length) for start in starts)
    mm = 1000 * RAIL_HEAD_M / rail.width
    sizes = mm * middle.breadth, mm * middle.length
    return Stretch(rail.number, tiles, tuple(pieces), first, length, spans, margin, rail.width, sizes)


def _cross_section(tiles: Sequence[Patch], starts: Sequence[float], along: float, margin: float) -> Sequence[float]:
    """Return the centre line's point and the vector across the strip, between those of the two nearest tiles."""
    after = min(bisect.bisect(starts, along - 0.5), len(tiles) - 1)
    before = after - 1 if after and starts[after] > along - 0.5 else after
    share = (along - 0.5 - starts[before]) / (starts[after] - starts[before]) if after > before else 0.0
    first, second = (
        (*tiles[each].at(0.5, along - starts[each]), *(value * (1 + 2 * margin) for value in tiles[each][2:4]))
        for each in (before, after)
    )
    return [one + share * (other - one) for one, other in zip(first, second)]


def _piece(top: Sequence[float], bottom: Sequence[float]) -> Patch:
    across_x, across_y = (top[2] + bottom[2]) / 2, (top[3] + bottom[3]) / 2
    corners = [(x - across_x / 2, y - across_y / 2) for x, y, _, _ in (top, bottom)]
    if across_x * across_y == 0:  # on whole pixels, an upright piece is averaged exactly and faster
        corners, across_x, across_y = [(round(x), round(y)) for x, y in corners], round(across_x), round(across_y)
    (x, y), (end_x, end_y) = corners
    return Patch(x, y, across_x, across_y, end_x - x, end_y - y)
