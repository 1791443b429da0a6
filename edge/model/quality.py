"""Whether a tile shows enough to be judged."""

from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

# How far past the worst training tiles a tile may go. It leaves room for half or double the exposure.
_EXPOSURE_MARGIN = 0.3
_SHARPNESS_MARGIN = 0.4
# Whatever the training pictures were like, nothing can be seen past these.
_BLACK, _WHITE, _FLAT = 2.0, 253.0, 1e-3
_WORST_PERCENT = 1


def measure(tile: np.ndarray) -> Tuple[float, float]:
    """Mean grey level, and fine detail relative to it in the less detailed direction."""
    brightness = cv2.norm(tile, cv2.NORM_L1) / tile.size
    down = cv2.norm(tile[1:], tile[:-1], cv2.NORM_L1)
    across = cv2.norm(tile[:, 1:], tile[:, :-1], cv2.NORM_L1)
    return brightness, min(down, across) / tile.size / max(brightness, 1)


class QualityLimits(NamedTuple):
    darkest: float
    brightest: float
    sharpness: float

    @classmethod
    def fit(cls, tiles: np.ndarray) -> "QualityLimits":
        brightness, sharpness = np.array([measure(tile) for tile in tiles]).T
        dark, bright = np.percentile(brightness, [_WORST_PERCENT, 100 - _WORST_PERCENT])
        return cls(
            darkest=max(_BLACK, float(dark) * _EXPOSURE_MARGIN),
            brightest=min(_WHITE, 255 - (255 - float(bright)) * _EXPOSURE_MARGIN),
            sharpness=max(_FLAT, float(np.percentile(sharpness, _WORST_PERCENT)) * _SHARPNESS_MARGIN),
        )

    def flaw(self, tile: np.ndarray) -> Optional[str]:
        brightness, sharpness = measure(tile)
        return self.exposure_flaw(brightness) or ("blur" if sharpness < self.sharpness else None)

    def exposure_flaw(self, brightness: float) -> Optional[str]:
        return "dark" if brightness < self.darkest else "glare" if brightness > self.brightest else None
