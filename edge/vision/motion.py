"""How far the track moved between two frames, from the grain of the rail's surface."""

from typing import Dict, Optional, Tuple

import cv2
import numpy as np

from edge.vision.tiler import View
from engines.preprocess import resize

_LENGTH, _BREADTH = 192, 32  # of the strip that is compared
_SIDEWAYS = 3
_LEAST_OVERLAP = 0.08
_LEAST_LIKENESS, _LEAST_SIGNIFICANCE = 0.2, 9.0


# A spectrum for each rail, and each direction in which the track may move (True for across the picture).
Texture = Dict[Tuple[int, bool], np.ndarray]


def texture_of(view: View, tiles: np.ndarray) -> Texture:
    """From the `tiles` that the engine cut, which are small already, so the frame is not touched again."""
    texture, remaining = {}, iter(tiles)
    height, width, depth = tiles.shape[1:]
    for rail in view.rails:
        (edge, side), (last, _) = view.span(rail.tiles[0]), view.span(rail.tiles[-1])
        strip = np.empty((round((last - edge) / side * height) + height, width), np.uint8)
        for rect, tile in zip(rail.tiles, remaining):
            top = round((view.span(rect)[0] - edge) / side * height)
            strip[top : top + height] = tile[:, :, depth // 2]  # grey, or green
        texture[rail.number, view.turned] = _spectrum(strip)
        if not view.along_rail:
            texture[rail.number, True] = _spectrum(cv2.transpose(strip))
    return texture


def _spectrum(strip: np.ndarray) -> np.ndarray:
    levels = cv2.log(resize(strip, _BREADTH, _LENGTH).astype(np.float32) + np.float32(8))
    # What does not change along the rail, such as its own stripes and the lighting, says nothing about motion.
    grain = levels - cv2.blur(levels, (1, 9))
    spread = cv2.sqrt(cv2.blur(grain * grain, (9, 15)) + 1e-5)
    padded = np.zeros((2 * _LENGTH, cv2.getOptimalDFTSize(_BREADTH + _SIDEWAYS)), np.float32)
    padded[:_LENGTH, :_BREADTH] = grain / spread
    return cv2.dft(padded, nonzeroRows=_LENGTH)


_NEAR_COLUMNS = np.arange(-_SIDEWAYS, _SIDEWAYS + 1)
_SHIFTS = np.fft.fftfreq(2 * _LENGTH, 1 / (2 * _LENGTH))
_COMPARED = np.where(np.abs(_SHIFTS) <= (1 - _LEAST_OVERLAP) * _LENGTH, _LENGTH - np.abs(_SHIFTS), np.inf) * _BREADTH


def shift_between(earlier: Texture, later: Texture) -> Optional[float]:
    """As a share of the length in view, positive when the camera moves towards the picture's bottom or right.

    None if the two frames are not seen to share any track.
    """
    best, shift = _LEAST_SIGNIFICANCE, None
    for key in earlier.keys() & later.keys():
        product = cv2.mulSpectrums(earlier[key], later[key], 0, conjB=True)
        agreement = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        sums = agreement.T[_NEAR_COLUMNS].max(axis=0)
        significance = sums / np.sqrt(_COMPARED)
        peak = int(significance.argmax())
        if significance[peak] > best and sums[peak] / _COMPARED[peak] > _LEAST_LIKENESS:
            below, top, above = significance[peak - 1], significance[peak], significance[(peak + 1) % len(sums)]
            between = (below - above) / min(2 * (below - 2 * top + above), -1e-6)
            # Standing still must add up to nothing, however long it lasts.
            rows = _SHIFTS[peak] + between if peak or abs(between) > 0.15 else 0.0
            best, shift = top, float(rows) / _LENGTH
    return shift
