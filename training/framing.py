"""Whether a model is to judge whole pictures or tiles along the rail, and the tile that a photo gives."""

import statistics
from collections.abc import Iterable

import cv2

from edge.model.manifest import RAIL, WHOLE, Tiling
from edge.sources.frame import UnreadableError
from edge.tiling.tiler import Tiler
from engines.errors import RailedgeError
from engines.picture import Picture, Rect
from engines.preprocess import resize

_SIDE = 64
_LENGTHWISE_SHARE = 0.35  # of a close-up's variance that its column means explain
_MOST = 0.7
_UNKNOWN_SCALE = Tiling(RAIL, tile_pixels=8)


def choose_tiling(pictures: Iterable[Picture], framing: str) -> Tiling:
    """`auto` takes tiles only if the photos are tiles already: a frame's label does not say which part earned it."""
    if framing == WHOLE:
        return Tiling()
    close_ups, found = [], []
    for picture in pictures:
        close_ups.append(_is_close_up(picture))
        view = Tiler(_UNKNOWN_SCALE).view(picture)
        found.append((min(picture.size), view.rails[0].tiles[0].width if view.rails else 0))
    if close_ups and statistics.mean(close_ups) >= _MOST:
        return Tiling(RAIL, statistics.median_low(side for side, _ in found))
    if framing != RAIL:
        return Tiling()
    sides = [side for _, side in found if side]
    if not sides:
        raise RailedgeError("No rail is found in the photos. Crop them to squares of rail, or use --framing whole.")
    return Tiling(RAIL, max(8, statistics.median_low(sides)))


def _is_close_up(picture: Picture) -> bool:
    if max(picture.size) > 1.1 * min(picture.size):
        return False
    grey = resize(picture.grey(picture.whole), _SIDE, _SIDE)
    return bool(grey.mean(axis=0).var() > _LENGTHWISE_SHARE * cv2.meanStdDev(grey)[1].item() ** 2)


def training_tile(picture: Picture, tiling: Tiling) -> tuple[Rect, bool]:
    """Of a picture that gives several tiles, the middle one of its clearest rail. And whether it is turned."""
    view = Tiler(tiling).view(picture)
    if view.problem:
        raise UnreadableError(f"{view.problem} is found in it. Crop it to the rail, or use --framing whole.")
    tiles = view.rails[0].tiles
    return tiles[len(tiles) // 2], view.turned


def describe_tiling(tiling: Tiling) -> str:
    return (
        "whole pictures" if tiling.mode == WHOLE else f"tiles along the rail, trained at {tiling.tile_pixels} px a side"
    )
