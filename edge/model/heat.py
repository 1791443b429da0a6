"""This module shows where in a tile the evidence for a class lies."""

import cv2
import numpy as np

from edge.core.classes import HEALTHY
from edge.core.encode import fitted, lightened
from edge.model.manifest import Manifest
from edge.model.novelty import Novelty
from engines.picture import Picture

_SIDE = 128
_OPACITY = 0.6
_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_AUTUMN)[0]


class HeatMaps:
    """Heat maps weigh each cell of the feature map by how a class's mean features differ from healthy ones.

    A forest has no gradient, so Grad-CAM cannot be used.
    """

    def __init__(self, manifest: Manifest, novelty: Novelty) -> None:
        means = novelty.centres.dot(np.linalg.pinv(novelty.whitening))
        baseline = means[manifest.indexes_of(HEALTHY) or slice(None)].mean(axis=0)
        self._directions = dict(zip(manifest.class_names, means - baseline))

    def heat(self, feature_map: np.ndarray, label: str) -> np.ndarray:
        """Turn a map of the shape (feature, row, column) into one of (row, column), with values from 0 to 1."""
        evidence = np.einsum("f,frc->rc", self._directions[label], feature_map).astype(np.float32)
        evidence -= evidence.min()
        return evidence / max(float(evidence.max()), 1e-9)


def overlaid(picture: Picture, heat: np.ndarray) -> Picture:
    pixels = lightened(fitted(picture.grey(picture.whole), _SIDE))
    smooth = cv2.resize(heat, pixels.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1) ** 2
    colours = _COLOURS.take((255 * smooth).astype(np.uint8), axis=0)
    weight = cv2.cvtColor(_OPACITY * smooth, cv2.COLOR_GRAY2BGR)
    return Picture((colours * weight + cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) * (1 - weight)).astype(np.uint8))
