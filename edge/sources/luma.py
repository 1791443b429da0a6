"""Reading only a video's brightness plane, which spares OpenCV's conversion to colour: a third of the decoding."""

from typing import Optional

import cv2
import numpy as np

from edge.sources.opencv import open_video_file
from engines.picture import Picture, YuvColour

_SAME_LEVELS, _OTHER_LEVELS = 2.0, 4.0
_NEUTRAL = np.uint8(128)


def luma_picture(plane: np.ndarray, colour: YuvColour) -> Picture:
    chroma = np.broadcast_to(_NEUTRAL, ((plane.shape[0] + 1) // 2, (plane.shape[1] + 1) // 2, 2))
    return Picture(plane, chroma, colour)


def luma_range(path: str, keep_colour: bool) -> Optional[YuvColour]:
    """How to read the plane, or None if it will not do. OpenCV does not say what it holds, so try the first frame."""
    bgr, plane = _first_frame(path, convert=True), _first_frame(path, convert=False)
    if bgr is None or plane is None or plane.dtype != np.uint8 or plane.shape != bgr.shape[:2]:
        return None
    if keep_colour and np.ptp(bgr[::8, ::8], axis=2).mean() > _OTHER_LEVELS:
        return None
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    readings = [luma_picture(plane, YuvColour(full_range=full)) for full in (False, True)]
    errors = [cv2.norm(each.grey(each.whole), grey, cv2.NORM_L1) / grey.size for each in readings]
    is_clear = min(errors) < _SAME_LEVELS and max(errors) > _OTHER_LEVELS
    return readings[errors.index(min(errors))].colour if is_clear else None


def _first_frame(path: str, convert: bool) -> Optional[np.ndarray]:
    capture = open_video_file(path)
    try:
        return capture.read()[1] if convert or capture.set(cv2.CAP_PROP_CONVERT_RGB, 0) else None
    finally:
        capture.release()
