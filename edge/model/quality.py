"""This module tells whether a tile shows enough to be judged."""

import functools
from typing import List, NamedTuple, Optional, Sequence

import cv2
import numpy as np

from engines.patch import Patch
from engines.picture import Picture
from engines.preprocess import InputSpec, cut_tiles

# How far past the worst training tiles a tile may go. It leaves room for half or double the exposure, and slight blur.
_EXPOSURE_MARGIN, _SHARPNESS_MARGIN, _STRUCTURE_MARGIN = 0.3, 0.7, 0.3
# Whatever the training pictures were like, nothing can be seen past these.
_BLACK, _WHITE, _FLAT = 2.0, 253.0, 1e-3
_WORST_PERCENT = 1
BLUR, DARK, GLARE, NOT_FINITE = "blur", "dark", "glare", "features not finite"
# Ballast has at least this contrast, and unless it is blurred by a tenth of a head, this sharpness for its contrast.
_GROUND_LEVEL, _GROUND_CONTRAST, _GROUND_SHARPNESS = 15, 0.15, 0.13
_GROUND = InputSpec(96, 96, "grey", (0.0,), (1.0,))


def measure(tiles: np.ndarray) -> np.ndarray:
    """Return each uint8 tile's mean grey level, and relative to that its sharpness and its contrast.

    Sharpness is the mean size of the second difference, in the direction in which that is smaller.
    """
    count, rows, columns, depth = tiles.shape
    rows, columns = rows // 2, columns // 2
    # At half size, sensor noise no longer passes for detail. All are halved as one picture.
    stacked = tiles[:, : 2 * rows].reshape(2 * count * rows, -1, depth)
    half = cv2.resize(stacked, (columns, count * rows), interpolation=cv2.INTER_AREA)
    half = np.ascontiguousarray(half.reshape(count, rows, columns, depth).transpose(0, 3, 1, 2), np.float32)
    flat = half.reshape(count, depth, -1)
    means = np.add.reduce(flat, axis=2) / (rows * columns)
    variances = np.einsum("tcp,tcp->tc", flat, flat) / (rows * columns) - means * means
    down = np.abs(_second_difference(rows) @ half).reshape(count, -1)
    across = np.abs(half @ _second_difference(columns).T).reshape(count, -1)
    measures = np.empty((3, count))
    measures[0] = np.add.reduce(means, axis=1) / depth
    measures[1] = np.minimum(np.add.reduce(down, axis=1), np.add.reduce(across, axis=1)) / down.shape[1]
    measures[2] = np.add.reduce(np.sqrt(np.abs(variances)), axis=1) / depth
    measures[1:] /= np.maximum(measures[0], 1)
    return measures.T


def is_sharp_beside(picture: Picture, tile: Patch, all_tiles: Sequence[Patch]) -> bool:
    """Tell whether the ground beside a tile of rail is sharp. If so, a head without detail is polished, not blurred."""
    beside = [tile.part(across, (0, 1))._replace(most_taps=2) for across in ((-1.4, -0.4), (1.4, 2.4))]
    inside = [patch for patch in beside if picture.holds(patch.part((0.05, 0.95), (0.05, 0.95)).box)]
    # A neighbouring rail is no ground, and may be sharp while this one is not.
    centres = np.array([each.centre for each in all_tiles])
    inside = [patch for patch in inside if np.hypot(*(centres - patch.centre).T).min() > tile.breadth]
    return bool(inside) and any(
        level > _GROUND_LEVEL and contrast > _GROUND_CONTRAST and sharpness > _GROUND_SHARPNESS * contrast
        for level, sharpness, contrast in measure(cut_tiles(picture, inside, _GROUND)).tolist()
    )


@functools.lru_cache(maxsize=None)
def _second_difference(length: int) -> np.ndarray:
    """Return the matrix that takes the second difference, mirrored at the ends."""
    matrix = np.eye(length, k=1, dtype=np.float32) + np.eye(length, k=-1, dtype=np.float32)
    matrix[0, 1] = matrix[-1, -2] = 2
    return matrix - 2 * np.eye(length, dtype=np.float32)


class QualityLimits(NamedTuple):
    """A tile past these limits is unusable. Brightness is in grey levels, and the others are relative to it."""

    darkest: float
    brightest: float
    sharpness: float
    structure: float

    @classmethod
    def fit(cls, tiles: np.ndarray) -> "QualityLimits":
        measures = np.concatenate([measure(tiles[start : start + 32]) for start in range(0, len(tiles), 32)])
        dark, sharpness, structure = np.percentile(measures, _WORST_PERCENT, axis=0).tolist()
        bright = float(np.percentile(measures[:, 0], 100 - _WORST_PERCENT))
        return cls(
            darkest=max(_BLACK, dark * _EXPOSURE_MARGIN),
            brightest=min(_WHITE, 255 - (255 - bright) * _EXPOSURE_MARGIN),
            sharpness=max(_FLAT, sharpness * _SHARPNESS_MARGIN),
            structure=max(_FLAT, structure * _STRUCTURE_MARGIN),
        )

    def flaws(self, tiles: np.ndarray) -> List[Optional[str]]:
        return [self._flaw(*measures) for measures in measure(tiles).tolist()]

    def _flaw(self, brightness: float, sharpness: float, structure: float) -> Optional[str]:
        is_featureless = sharpness < self.sharpness or structure < self.structure
        return self.exposure_flaw(brightness) or (BLUR if is_featureless else None)

    def exposure_flaw(self, brightness: float) -> Optional[str]:
        return DARK if brightness < self.darkest else GLARE if brightness > self.brightest else None
