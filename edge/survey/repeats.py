"""A camera that stalls may give its last few buffers over and over. This module knows such a picture again."""

import collections
from typing import Deque, NamedTuple, Optional

import numpy as np

from edge.core.result import Result
from edge.core.texture import Texture
from edge.vision.motion import shift_between

_MOST_BUFFERS = 32
_THUMBNAIL = 24
_MUCH_CLOSER = 0.3  # than the frame just before


class _Remembered(NamedTuple):
    thumbnail: np.ndarray
    texture: Texture
    position: float


class RecentPictures:
    """Remembers the latest frames of one leg, each with its place on the odometer."""

    def __init__(self) -> None:
        self._frames: Deque[_Remembered] = collections.deque(maxlen=_MOST_BUFFERS)

    def clear(self) -> None:
        self._frames.clear()

    def add(self, result: Result, position: float) -> None:
        if result.texture is not None:
            texture = result.texture._replace(ground=result.texture.ground.so_far())
            self._frames.append(_Remembered(_thumbnail(result), texture, position))

    def position_of(self, result: Result) -> Optional[float]:
        """Returns the place of an earlier frame that had this very picture, if there was one."""
        thumbnail = _thumbnail(result).astype(np.int16)
        alike = [each for each in self._frames if each.thumbnail.shape == thumbnail.shape]
        if len(alike) < 2 or result.texture is None:
            return None
        differences = np.array([np.abs(each.thumbnail - thumbnail).sum() for each in alike])
        if differences.min() >= _MUCH_CLOSER * differences[-1]:
            return None
        closest = alike[differences.argmin()]
        shift = shift_between(
            closest.texture, result.texture
        )  # one sleeper looks like the next, but its grain does not
        return closest.position if shift is not None and shift.share == 0 else None


def _thumbnail(result: Result) -> np.ndarray:
    assert result.frame.picture is not None
    pixels = result.frame.picture.pixels
    return pixels[:: 1 + pixels.shape[0] // _THUMBNAIL, :: 1 + pixels.shape[1] // _THUMBNAIL].copy()
