"""This module turns one of PyAV's frames into a picture."""

from typing import Any

import av
import cv2
import numpy as np

from edge.core.frame import UnreadableError
from engines.errors import brief
from engines.picture import Picture, YuvColour

_PLANAR = {f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444, 440, 411)}
_BT709, _FULL_RANGE = 1, 2
_NEUTRAL, _TINGE = 128, 2
_SAMPLED = 8
_NO_COLOUR = np.full((1, 1, 1), _NEUTRAL, np.uint8)


def picture_of(frame: Any, grey: bool, keep_colour: bool) -> Picture:
    """With `grey`, the brightness is used as it lies. With `keep_colour` too, so is the colour, if it has any."""
    if grey and frame.format.name in _PLANAR:
        return _planes(frame, keep_colour)
    try:
        return Picture(frame.to_ndarray(format="bgr24"))
    except av.FFmpegError as error:
        raise UnreadableError(f"FFmpeg cannot convert its colours ({brief(error)}). Convert it to BT.709.") from error


def _planes(frame: Any, keep_colour: bool) -> Picture:
    luma, *colours = frame.planes
    half = (frame.width + 1) // 2, (frame.height + 1) // 2
    planes = [_array(plane) for plane in colours] if keep_colour else []
    if any(map(_has_colour, planes)):
        chroma = cv2.merge([plane if plane.shape[::-1] == half else cv2.resize(plane, half) for plane in planes])
    else:
        chroma = np.ndarray((half[1], half[0], 2), np.uint8, _NO_COLOUR, strides=(0, 0, 0))
    matrix = "bt709" if frame.colorspace == _BT709 else "bt601"
    return Picture(_array(luma), chroma, YuvColour(matrix, frame.color_range == _FULL_RANGE))


def _has_colour(plane: np.ndarray) -> bool:
    least, most = cv2.minMaxLoc(plane[::_SAMPLED])[:2]
    return least < _NEUTRAL - _TINGE or most > _NEUTRAL + _TINGE


def _array(plane: Any) -> np.ndarray:
    pixels = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
    pixels.flags.writeable = False  # the decoder builds the next frames on it
    return pixels
