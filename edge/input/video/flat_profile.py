"""This module restores the contrast of video that was shot in a flat profile, such as D-Log.

Few files say that they were.
"""

import logging
from typing import Optional, Tuple

import cv2
import numpy as np

from engines.picture import Picture

log = logging.getLogger(__name__)

# Grey levels. Ordinary pictures of track reach black somewhere, or else white. Flat ones reach neither.
_LOWEST_FLOOR, _HIGHEST_FLOOR, _WIDEST_SPAN, _NARROWEST_SPAN = 20, 100, 150, 16
_HIGHEST_LOG_FLOOR = 48
_SHARE_LEFT_OUT, _SAMPLES_A_SIDE = 0.005, 128
# DJI's published D-Log curve. It puts black at 0.0929, and white 0.4917 above that.
_LOG_BLACK, _LOG_SPAN, _LOG_KNEE, _GAMMA = 0.0929, 0.4917, 0.14, 2.2


class FlatProfile:
    """Corrects one video's pictures, in order. Once a picture shows that the video is ordinary, it costs nothing."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._floor, self._peak = 255, 0  # of all pictures so far
        self._is_ordinary = self._has_warned = False
        self._curve: Optional[np.ndarray] = None

    def corrected(self, picture: Picture) -> Picture:
        if self._is_ordinary:
            return picture
        floor, peak = _darkest_and_brightest(picture)
        if peak - floor >= _NARROWEST_SPAN and (floor < self._floor or peak > self._peak):  # a blank tells nothing
            self._floor, self._peak = min(floor, self._floor), max(peak, self._peak)
            self._is_ordinary = self._floor < _LOWEST_FLOOR or self._peak - self._floor > _WIDEST_SPAN
            self._curve = None if self._is_ordinary or self._floor > _HIGHEST_FLOOR else self._fitted_curve()
        if self._curve is None:
            return picture
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s has neither black nor white, as in a log profile or in haze, so its contrast is restored. "
                "Expect more false findings. If it is a log profile, record in a normal one.",
                self._path,
            )
        return _through(self._curve, picture)

    def _fitted_curve(self) -> np.ndarray:
        span = max(self._peak - self._floor, 255 * _LOG_SPAN)
        shares = np.clip((np.arange(256) - self._floor) / span, 0, 1)
        if self._floor > _HIGHEST_LOG_FLOOR:  # the contrast was only turned down
            return 255 * shares
        code = _LOG_BLACK + _LOG_SPAN * shares
        light = np.where(
            code <= _LOG_KNEE, (code - _LOG_BLACK) / 6.025, (10 ** (3.89616 * code - 2.27752) - 0.0108) / 0.9892
        )
        return 255 * np.clip(light, 0, 1) ** (1 / _GAMMA)


def _darkest_and_brightest(picture: Picture) -> Tuple[int, int]:
    step = 1 + min(picture.size) // _SAMPLES_A_SIDE
    sample = picture._replace(pixels=np.ascontiguousarray(picture.pixels[::step, ::step]))
    shares = np.bincount(sample.grey(sample.whole).ravel(), minlength=256).cumsum() / np.prod(sample.size)
    darkest, brightest = np.searchsorted(shares, [_SHARE_LEFT_OUT, 1 - _SHARE_LEFT_OUT]).tolist()
    return darkest, brightest


def _through(curve: np.ndarray, picture: Picture) -> Picture:
    """`curve` maps full-range grey levels, which a Y plane may not hold."""
    gain, offset = (1.0, 0.0) if picture.chroma is None else picture.colour.to_grey()
    levels = np.arange(256)
    table = (np.interp(levels * gain + offset, levels, curve) - offset) / gain
    chroma = picture.chroma
    if chroma is not None and not picture.is_grey:  # colours are as much flatter as the greys
        chroma = cv2.addWeighted(chroma, 1 / _LOG_SPAN, chroma, 0, 128 - 128 / _LOG_SPAN)
    return Picture(cv2.LUT(picture.pixels, np.rint(table).astype(np.uint8)), chroma, picture.colour)
