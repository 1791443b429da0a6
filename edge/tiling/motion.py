"""How far the track moved between two frames, from the grain of the rail's surface."""

from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

from edge.tiling.tiler import View
from engines.preprocess import resize

_LENGTH, _BREADTH = 192, 32  # of the strip that is compared
_SIDEWAYS = 3
_LEAST_OVERLAP = 0.08
_LEAST_LIKENESS, _LEAST_SIGNIFICANCE = 0.2, 9.0


class Texture(NamedTuple):
    spectra: Tuple[np.ndarray, ...]  # one for each direction in which the track may move
    directions: Tuple[bool, ...]  # True for across the picture
    rail: int


def texture_of(view: View, tiles: np.ndarray) -> Texture:
    """From the `tiles` that the engine cut, which are small already, so the frame is not touched again."""
    rail = view.rails[0]
    height, length = tiles.shape[1], view.tiles_long
    strip = np.empty((round(length * height), tiles.shape[2]), np.uint8)
    edge, side = view.span(rail.tiles[0])
    for rect, tile in zip(rail.tiles, tiles):
        top = min(round((view.span(rect)[0] - edge) / side * height), len(strip) - height)
        strip[top : top + height] = tile[:, :, tile.shape[2] // 2]  # grey, or green
    if view.along_rail:
        return Texture((_spectrum(strip),), (view.turned,), rail.number)
    return Texture((_spectrum(strip), _spectrum(cv2.transpose(strip))), (False, True), rail.number)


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
    if earlier.directions != later.directions or earlier.rail != later.rail:
        return None
    best, shift = _LEAST_SIGNIFICANCE, None
    for before, after in zip(earlier.spectra, later.spectra):
        product = cv2.mulSpectrums(before, after, 0, conjB=True)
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
