"""This module chooses whether a model judges whole pictures or tiles of rail, and finds a photo's tile."""

import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from edge.core.frame import UnreadableError
from edge.model.manifest import RAIL, WHOLE, Tiling
from edge.tools.dataset.sample import Box, LabelledFile
from edge.vision.tiler import Tiler, View
from engines.errors import RailedgeError
from engines.picture import Picture, Rect
from engines.preprocess import resize

_SIDE = 64
_LENGTHWISE_SHARE = 0.35  # of a close-up's variance that its column means explain
_MOST, _SOME = 0.7, 0.3
_LARGEST_TILE = 1500
_UNKNOWN_SCALE = Tiling(RAIL, tile_pixels=8)


def choose_tiling(previews: Iterable[tuple[Picture, LabelledFile]], framing: str) -> Tiling:
    """Choose the tiling for a `framing` of whole, rail or auto.

    `auto` takes tiles only if the photos are tiles, or have boxes on a rail: a frame's label names no part of it.
    """
    if framing == WHOLE:
        return Tiling()
    close_ups, rails, suited = [], [], []
    for picture, sample in previews:
        view = Tiler(_UNKNOWN_SCALE).view(picture)
        rails += [rail.tiles[0].width for rail in view.rails[:1]]
        close_ups += [min(picture.size)] * _is_close_up(picture)
        suited.append(_is_close_up(picture) if sample.label else _are_on_a_rail(sample.boxes, picture, view))
    if framing != RAIL and not (suited and statistics.mean(suited) >= _MOST):
        return Tiling()
    sides = close_ups if len(close_ups) >= _SOME * len(suited) else rails
    if not sides:
        raise RailedgeError("No rail is found in the photos. Crop them to squares of rail, or use --framing whole.")
    return Tiling(RAIL, max(8, statistics.median_low(sides)))


def _are_on_a_rail(boxes: Sequence[Box], picture: Picture, view: View) -> bool:
    if not view.rails:
        return False
    areas = [Rect.around(rail.tiles) for rail in view.rails]
    grey = picture.grey(areas[0])
    width, height = picture.size
    centres = (((box.left + box.right) * width / 2, (box.top + box.bottom) * height / 2) for box in boxes)
    on_rail = [any(0 <= x - a.x <= a.width and 0 <= y - a.y <= a.height for a in areas) for x, y in centres]
    return _runs_lengthwise(grey.T if view.turned else grey) and sum(on_rail) >= len(on_rail) / 2


def _is_close_up(picture: Picture) -> bool:
    return max(picture.size) <= 1.1 * min(picture.size) <= _LARGEST_TILE and _runs_lengthwise(
        picture.grey(picture.whole)
    )


def _runs_lengthwise(grey: np.ndarray) -> bool:
    small = resize(grey, _SIDE, _SIDE)
    return bool(small.mean(axis=0).var() > _LENGTHWISE_SHARE * small.var())


def rail_view(picture: Picture, tiling: Tiling) -> View:
    view = Tiler(tiling).view(picture)
    if view.problem:
        raise UnreadableError(f"{view.problem} is found in it. Crop it to the rail, or use --framing whole.")
    return view


def training_tile(picture: Picture, tiling: Tiling) -> tuple[Rect, bool]:
    """Return the middle tile of the picture's clearest rail, and whether that rail runs sideways."""
    view = rail_view(picture, tiling)
    tiles = view.rails[0].tiles
    return tiles[len(tiles) // 2], view.turned


def describe_tiling(tiling: Tiling) -> str:
    return (
        "whole pictures" if tiling.mode == WHOLE else f"tiles along the rail, trained at {tiling.tile_pixels} px a side"
    )
