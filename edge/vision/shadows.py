"""This module finds hard shadows across a rail.

A tile partly in one passes as bright enough, yet shows nothing there.
"""

from typing import List, Tuple

import cv2
import numpy as np

from edge.core.view import TILE_PARTS

_BINS_PER_PART = 4
_SHADOW = 0.25  # of the light on the tile's brightest part
_PART = np.ones((1, _BINS_PER_PART), np.uint8)
_MIDDLE = _BINS_PER_PART // 2


def shadowed_parts(tiles: np.ndarray) -> Tuple[List[bool], ...]:
    """Tell for each tile which of its parts a shadow lies on. Return nothing if there is no shadow at all.

    A shadow covers the head's whole width for at least one part's length, which sets it apart from a joint or a pit.
    """
    count, height, width, depth = tiles.shape
    middle = tiles.reshape(count * height, width, depth)[:, width // 5 : -(width // 5) : 4, depth // 2]
    light = cv2.resize(middle, (1, count * TILE_PARTS * _BINS_PER_PART), interpolation=cv2.INTER_AREA).reshape(
        count, -1
    )
    is_dark = light < _SHADOW * light.max(axis=1, keepdims=True)
    if not is_dark.any():
        return ()
    cores = cv2.erode(is_dark.view(np.uint8), _PART, anchor=(_MIDDLE, 0), borderValue=0)
    shadows = cv2.dilate(cores, _PART, anchor=(_BINS_PER_PART - 1 - _MIDDLE, 0))
    return tuple(map(list, shadows.reshape(count, TILE_PARTS, -1).max(axis=2).astype(bool).tolist()))
