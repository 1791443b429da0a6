"""This module lays one bundle's tiles along the rails that were found and tiled for another."""

import math

from edge.core.tiling import Tiling
from edge.core.view import AT_THE_EDGE, TOO_NARROW, Rail, View
from edge.vision.rail_line import Size

# A head's apparent width varies this much with light and wear, so a bundle takes tiles that are this far out.
_SAME_SCALE = 1.3


def retiled(view: View, tiling: Tiling, narrowest: int, picture_size: Size) -> View:
    """Returns the view with tiles in which the head is as wide as `tiling` has it. It is the same one if they are."""
    if view.problem:
        return view
    first = view.rails[0]
    breadth = first.tiles[len(first.tiles) // 2].breadth
    factor = first.width / tiling.rail_share / breadth
    # The operator's regions are judged as they are, and a close-up shows nothing beside the head.
    is_given = view.tiler_state is None or breadth >= min(picture_size)
    if is_given or 1 / _SAME_SCALE <= factor <= _SAME_SCALE:
        factor = 1.0
    if factor * breadth < min(narrowest, tiling.tile_pixels / _SAME_SCALE):
        return View(problem=TOO_NARROW)
    if factor == 1:
        return view
    rails = tuple(rail for rail in (_scaled(rail, factor) for rail in view.rails) if rail.tiles)
    return view._replace(rails=rails, tiles_long=view.tiles_long / factor, problem=None if rails else AT_THE_EDGE)


def _scaled(rail: Rail, factor: float) -> Rail:
    room = rail.tiles_long - factor
    steps = math.ceil(2 * room / factor - 1e-3)
    tiles, starts = [], []
    for step in range(steps + 1 if room >= 0 else 0):
        start = rail.starts[0] + room * step / max(steps, 1)
        middle = start + factor / 2
        nearest, tile = min(zip(rail.starts, rail.tiles), key=lambda pair: abs(pair[0] + 0.5 - middle))
        if nearest <= middle <= nearest + 1:  # or else the rail is hidden there
            tiles.append(tile.part((0.5 - factor / 2, 0.5 + factor / 2), (start - nearest, start - nearest + factor)))
            starts.append(start / factor)
    return rail._replace(tiles=tuple(tiles), starts=tuple(starts))
