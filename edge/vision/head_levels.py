"""This module tells whether a frame shows anything on its rail heads that the frames before and after it do not.

Sound rail looks the same all along, so it hardly changes in the picture while it passes.
"""

from typing import List, Sequence

import cv2
import numpy as np

from edge.core.view import Rail, View
from edge.vision.log_levels import LOG_LEVELS
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import resampled

_CELLS_PER_TILE, _INSET = 8, 0.08  # a cell is about 9 mm; the inset keeps the ground out
# These are differences in the logarithm of the grey level, and ratios to how much the two outer frames differ.
_NOISE, _MOST_IN_A_CELL, _CELL_RATIO = 0.05, 0.4, 1.25
_MEAN_NOISE, _MEAN_RATIO = 0.005, 1.5
_FROZEN = 0.1  # a frame this like its neighbour stood while the track moved, which the survey has to see


def shows_nothing_else(view: View, before: Picture, between: Sequence[Picture], after: Picture) -> bool:
    """Tell whether the heads of `view` look, in each picture `between`, as they do in those `before` and `after`."""
    patches = [_head(rail) for rail in view.rails]
    rows = max(1, round(view.tiles_long * _CELLS_PER_TILE))
    first, last = _levels(before, patches, rows), _levels(after, patches, rows)
    darker, lighter = cv2.min(first, last), cv2.max(first, last)
    most = min(_NOISE + _CELL_RATIO * cv2.norm(first, last, cv2.NORM_INF), _MOST_IN_A_CELL)
    apart, previous = cv2.norm(first, last, cv2.NORM_L1), first
    most_in_all = _MEAN_NOISE * first.size + _MEAN_RATIO * apart
    for picture in between:
        levels = _levels(picture, patches, rows)
        in_range = cv2.min(cv2.max(levels, darker), lighter)
        if cv2.norm(levels, in_range, cv2.NORM_INF) > most or cv2.norm(levels, first, cv2.NORM_L1) > most_in_all:
            return False
        if min(cv2.norm(levels, each, cv2.NORM_L1) for each in (previous, last)) < _FROZEN * apart:
            return False
        previous = levels
    return True


def _head(rail: Rail) -> Patch:
    return rail.tiled._replace(most_taps=2).part((_INSET, 1 - _INSET), (0, 1))


def _levels(picture: Picture, patches: List[Patch], rows: int) -> np.ndarray:
    cells = [resampled(picture, patch, _CELLS_PER_TILE, rows, grey=True) for patch in patches]
    return cv2.LUT(np.concatenate(cells), LOG_LEVELS)
