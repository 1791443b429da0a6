"""Whether a tile shows enough to be judged."""

from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

# How far past the worst training tiles a tile may go. It leaves room for half or double the exposure, and slight blur.
_EXPOSURE_MARGIN, _SHARPNESS_MARGIN, _STRUCTURE_MARGIN = 0.3, 0.7, 0.3
# Whatever the training pictures were like, nothing can be seen past these.
_BLACK, _WHITE, _FLAT = 2.0, 253.0, 1e-3
_WORST_PERCENT = 1


def measure(tile: np.ndarray) -> Tuple[float, float, float]:
    """Mean grey level; and relative to it, detail in the less detailed direction, and contrast."""
    # At half size, sensor noise no longer passes for detail.
    half = cv2.resize(tile, (tile.shape[1] // 2, tile.shape[0] // 2), interpolation=cv2.INTER_AREA)
    mean, spread = (sum(each.ravel().tolist()) / len(each) for each in cv2.meanStdDev(half))
    curvature = min(cv2.norm(cv2.Sobel(half, cv2.CV_16S, *order, ksize=1), cv2.NORM_L1) for order in ((2, 0), (0, 2)))
    return mean, curvature / half.size / max(mean, 1), spread / max(mean, 1)


class QualityLimits(NamedTuple):
    darkest: float
    brightest: float
    sharpness: float
    structure: float

    @classmethod
    def fit(cls, tiles: np.ndarray) -> "QualityLimits":
        measures = np.array([measure(tile) for tile in tiles])
        dark, sharpness, structure = np.percentile(measures, _WORST_PERCENT, axis=0).tolist()
        bright = float(np.percentile(measures[:, 0], 100 - _WORST_PERCENT))
        return cls(
            darkest=max(_BLACK, dark * _EXPOSURE_MARGIN),
            brightest=min(_WHITE, 255 - (255 - bright) * _EXPOSURE_MARGIN),
            sharpness=max(_FLAT, sharpness * _SHARPNESS_MARGIN),
            structure=max(_FLAT, structure * _STRUCTURE_MARGIN),
        )

    def flaw(self, tile: np.ndarray) -> Optional[str]:
        brightness, sharpness, structure = measure(tile)
        is_featureless = sharpness < self.sharpness or structure < self.structure
        return self.exposure_flaw(brightness) or ("blur" if is_featureless else None)

    def exposure_flaw(self, brightness: float) -> Optional[str]:
        return "dark" if brightness < self.darkest else "glare" if brightness > self.brightest else None
