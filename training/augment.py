"""Random views of a training photo."""

import cv2
import numpy as np

from engines.preprocess import InputSpec, resize

_ZOOM, _TURN_DEGREES, _SHIFT = 0.15, 5, 0.08
_LOG_GAIN, _LOG_GAMMA = 0.4, 0.25
_LEVELS = np.linspace(0, 1, 256)


def augmented(large: np.ndarray, spec: InputSpec, random: np.random.Generator) -> np.ndarray:
    """One tile from a photo at twice the tile's size: flipped, turned, shifted, zoomed and exposed anew."""
    size = np.array([large.shape[1], large.shape[0]])
    centre = (size - 1) / 2
    angle = np.radians(random.uniform(-_TURN_DEGREES, _TURN_DEGREES))
    stretch = np.exp(random.uniform(-_ZOOM, _ZOOM, 2)) * random.choice([-1, 1], 2)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    offset = centre - linear @ centre + random.uniform(-_SHIFT, _SHIFT, 2) * size
    moved = cv2.warpAffine(large, np.column_stack([linear, offset]), size.tolist(), borderMode=cv2.BORDER_REFLECT)
    gain, gamma = np.exp(random.uniform(-1, 1, 2) * (_LOG_GAIN, _LOG_GAMMA))
    tones = np.rint(255 * np.minimum(gain * _LEVELS**gamma, 1)).astype(np.uint8)
    return cv2.LUT(resize(moved, spec.width, spec.height), tones).reshape(spec.tile_shape)
