"""This module tells whether two findings' pictures show the same piece of rail."""

import functools
from pathlib import Path
from typing import Optional

import cv2
import numpy as np

_SIDE, _PATCH = 96, 40
SAME = 0.85  # two dents of one shape and slant reach about 0.8


def likeness(first: Optional[Path], second: Optional[Path]) -> Optional[float]:
    """Returns the best correlation, up to 1, of the first's most marked patch with any part of the second.

    The second may be turned, since the surveys may have run in any direction. Returns None if a picture is missing.
    """
    own, other = first and _detail(first), second and _detail(second)
    if not isinstance(own, np.ndarray) or not isinstance(other, np.ndarray):
        return None
    half = _PATCH // 2
    energy = cv2.GaussianBlur(own * own, (0, 0), _PATCH / 6)[half:-half, half:-half]
    left, top = cv2.minMaxLoc(energy)[3]
    patch = own[top : top + _PATCH, left : left + _PATCH]
    padded = cv2.copyMakeBorder(other, *[half // 2] * 4, cv2.BORDER_CONSTANT, value=(0,))  # type: ignore[call-overload]
    turns = (np.ascontiguousarray(np.rot90(padded, quarters)) for quarters in range(4))
    return max(float(cv2.matchTemplate(each, patch, cv2.TM_CCOEFF_NORMED).max()) for each in turns)


@functools.lru_cache(maxsize=64)
def _detail(path: Path) -> Optional[np.ndarray]:
    """Returns the picture without its lighting and the stripes that run along any rail."""
    try:
        pixels = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)
    except (OSError, cv2.error):
        return None
    if pixels is None:
        return None
    levels = np.log(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32) + 8)
    without_stripes = min((levels - np.median(levels, axis=axis, keepdims=True) for axis in (0, 1)), key=np.var)
    return without_stripes - cv2.GaussianBlur(without_stripes, (0, 0), 3)
