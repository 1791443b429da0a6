"""This module makes random views of training windows."""

import cv2
import numpy as np

from engines.preprocess import InputSpec, resize
from training.photos import Photos, TrainingWindow
from training.recipes import Augmentation

_LEVELS = np.linspace(0, 1, 256)
_LONGEST_BLUR, _MOST_NOISE, _QUALITIES = 5, 2.5, (45, 90)


class Augmenter:
    """An augmenter turns a window into a uint8 tile that is moved, lit and degraded at random."""

    def __init__(self, photos: Photos, spec: InputSpec, settings: Augmentation) -> None:
        self._cache, self._spec, self._settings = photos.cache, spec, settings
        self._healthy = [window for window in photos.windows if window.reach == 0]
        self._size = np.array([2 * spec.width, 2 * spec.height])

    def view(self, window: TrainingWindow, random: np.random.Generator) -> np.ndarray:
        pixels = self._cut(window, random)
        if window.reach is not None and self._healthy and random.random() < self._settings.seam_chance:
            pixels = self._with_seam(pixels, window.reach, random)
        return self._with_camera_effects(pixels, random).reshape(self._spec.tile_shape)

    def _random_affine(self, window: TrainingWindow, random: np.random.Generator) -> np.ndarray:
        """Return an affine map from the canvas to the view, which flips, turns, zooms and shifts it."""
        settings = self._settings
        angle = np.radians(random.uniform(-1, 1) * settings.turn_degrees)
        flips = np.where(random.random(2) < (0.5, 0.5 * settings.flips_upside_down), -1, 1)
        stretch = np.exp(random.uniform(-1, 1, 2) * settings.zoom) * flips
        linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
        # On a length of rail, other windows do the shifting along it, and keep their labels right.
        shift = random.uniform(-1, 1, 2) * settings.shift * self._size * (1, window.reach is None)
        return np.column_stack([linear, (self._size - 1) / 2 - linear @ (window.x - 0.5, window.y - 0.5) + shift])

    def _cut(self, window: TrainingWindow, random: np.random.Generator) -> np.ndarray:
        canvas, size = self._cache[window.canvas], self._size.tolist()
        return cv2.warpAffine(canvas, self._random_affine(window, random), size, borderMode=cv2.BORDER_REFLECT)

    def _with_seam(self, pixels: np.ndarray, reach: float, random: np.random.Generator) -> np.ndarray:
        """Blend other healthy rail into one end of the view, beyond the `reach` of its defect."""
        half = len(pixels) / 2
        if reach > 0.8 * half:
            return pixels
        other = self._cut(self._healthy[random.integers(len(self._healthy))], random)
        beyond = (np.arange(len(pixels)) - half) * random.choice([-1, 1]) - random.uniform(reach or -half, half)
        share = np.clip(beyond / random.uniform(1, half / 2), 0, 1).reshape(-1, *[1] * (pixels.ndim - 1))
        return (pixels * (1 - share) + other * share).astype(np.uint8)

    def _with_camera_effects(self, pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Add the blur, compression, exposure and noise that another camera might give, and shrink to a tile."""
        settings, spec = self._settings, self._spec
        if random.random() < settings.blur_chance:
            length = int(random.integers(2, _LONGEST_BLUR + 1))
            pixels = cv2.blur(pixels, (1, length) if random.random() < 0.6 else (length, 1))
        if random.random() < settings.camera_chance:
            packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(*_QUALITIES))])[1]
            pixels = np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
        gain, gamma = np.exp(random.uniform(-1, 1, 2) * (settings.exposure, settings.gamma))
        gains = gain * np.exp(random.uniform(-1, 1, spec.depth) * settings.tint)
        tones = np.rint(255 * np.minimum(np.outer(_LEVELS**gamma, gains), 1)).astype(np.uint8)
        tile = resize(cv2.LUT(pixels, tones[None]), spec.width, spec.height)
        if random.random() < settings.camera_chance:
            noise = random.standard_normal(tile.shape, np.float32) * random.uniform(0, _MOST_NOISE)
            tile = np.rint(tile + noise).clip(0, 255).astype(np.uint8)
        return tile
