"""This module tells whether two findings' pictures show the same piece of rail."""

import functools
from pathlib import Path
from typing import List, Optional

import cv2
import numpy as np

from edge.vision.log_levels import LOG_LEVELS

_SIDE, _PATCH = 96, 40
SAME = 0.85  # two dents of one shape and slant reach about 0.8


def likeness(first: Optional[Path], second: Optional[Path]) -> Optional[float]:
    """Returns the best correlation, up to 1, of the first's most marked patch with any part of the second.

    The second may be turned, since the surveys may have run in any direction. Returns None if a picture is missing.
    """
    own_details, other_details = (_details(path) if path else [] for path in (first, second))
    if not (own_details and other_details):
        return None
    own, half = own_details[0], _PATCH // 2
    energy = cv2.GaussianBlur(own * own, (0, 0), _PATCH / 6)[half:-half, half:-half]
    left, top = cv2.minMaxLoc(energy)[3]
    patch = own[top : top + _PATCH, left : left + _PATCH]
    padded = [np.pad(other, half // 2) for other in other_details]
    turns = (np.ascontiguousarray(np.rot90(each, quarters)) for each in padded for quarters in range(4))
    return max(float(cv2.matchTemplate(each, patch, cv2.TM_CCOEFF_NORMED).max()) for each in turns)


@functools.lru_cache(maxsize=64)
def _details(path: Path) -> List[np.ndarray]:
    """Returns the picture's detail at four offsets, or nothing if it cannot be read.

    Pictures are centred on their marks, so two may lie half a pixel apart, which costs a match 0.2.
    """
    try:
        pixels = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)
    except (OSError, cv2.error):
        return []
    if pixels is None:
        return []
    doubled = np.pad(cv2.resize(pixels, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_AREA), (0, 1), "edge")
    return [_detail(doubled[y : y + 2 * _SIDE, x : x + 2 * _SIDE]) for y in (0, 1) for x in (0, 1)]


def _detail(pixels: np.ndarray) -> np.ndarray:
    """Returns the picture without its lighting and the stripes that run along any rail."""
    levels = LOG_LEVELS[cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)]
    without_stripes = min((levels - np.median(levels, axis=axis, keepdims=True) for axis in (0, 1)), key=np.var)
    return without_stripes - cv2.GaussianBlur(without_stripes, (0, 0), 3)
