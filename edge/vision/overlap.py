"""This module tells whether two frames that did not match share the track that the last speed predicts."""

import math

import cv2
import numpy as np

from edge.core.texture import Texture
from edge.vision.motion import grain_of

_PIECE_ROWS, _ALONG_ROWS, _SIDEWAYS, _FINER = 24, 6, 6, 2
_LEAST_SIGNIFICANCE = 6.0  # unrelated real rail reaches about 4, and rendered rail 5.5


def shares_track(earlier: Texture, later: Texture, share: float) -> bool:
    """Tell whether some rail head has moved by about `share` of the view.

    The line along a rail sways from frame to frame, which bends its strip. So each short piece may lie aside by itself.
    """
    rails = earlier.heads.keys() & later.heads.keys()
    return any(_significance(earlier.heads[key], later.heads[key], share) > _LEAST_SIGNIFICANCE for key in rails)


def _significance(earlier: np.ndarray, later: np.ndarray, share: float) -> float:
    before, after = (_strip(each) for each in ((earlier, later) if share >= 0 else (later, earlier)))
    rows, margin = round(abs(share) * len(before)), _SIDEWAYS * _FINER
    before = cv2.copyMakeBorder(before, _ALONG_ROWS, _ALONG_ROWS, margin, margin, cv2.BORDER_CONSTANT)
    agreements = []
    for top in range(0, len(after) - rows - _PIECE_ROWS + 1, _PIECE_ROWS):
        around = before[top + rows : top + rows + _PIECE_ROWS + 2 * _ALONG_ROWS]
        agreement = cv2.matchTemplate(around, after[top : top + _PIECE_ROWS], cv2.TM_CCORR_NORMED)
        agreements.append(agreement.max(axis=1))
    if not agreements:
        return 0.0
    by_shift = np.mean(agreements, axis=0)
    samples = len(agreements) * _PIECE_ROWS * after.shape[1] / _FINER
    return float(by_shift.max() - np.median(by_shift)) * math.sqrt(samples)


def _strip(spectrum: np.ndarray) -> np.ndarray:
    return cv2.resize(grain_of(spectrum), None, fx=_FINER, fy=1)
