"""This module makes the random textures and colours that every rendered surface is made of."""

import math
from typing import Sequence, Tuple

import cv2
import numpy as np

Random = np.random.RandomState
Shape = Tuple[int, int]  # rows and columns

GREY, RUST, STEEL_BLUE, SAND, GREEN = (1, 1, 1), (0.6, 0.85, 1.35), (1.3, 1.0, 0.8), (0.82, 1.0, 1.1), (0.5, 1.2, 0.7)


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def noise(random: Random, shape: Shape, across_px: float, along_px: float) -> np.ndarray:
    """Return smooth noise with a spread of about 1, whose blobs have the given size."""
    rows, columns = int(shape[0] / max(along_px, 1)) + 2, int(shape[1] / max(across_px, 1)) + 2
    white = (np.frombuffer(random.bytes(rows * columns), np.uint8).reshape(rows, columns) - np.float32(127.5)) / 64
    return cv2.resize(white, shape[::-1], interpolation=cv2.INTER_CUBIC)


def wave(random: Random, length: int, period_px: float) -> np.ndarray:
    """Return smooth noise along one line."""
    return noise(random, (1, length), period_px, 1)[0]


def colour(random: Random, level: float, hues: Sequence[Tuple[float, float, float]]) -> np.ndarray:
    """Return a colour of the given brightness that lies between grey and one of the hues."""
    hue = np.array(hues[random.randint(len(hues))])
    return (level * (1 + (hue - 1) * random.uniform(0.3, 1))).astype(np.float32)


def tinted(shade: np.ndarray, tint: np.ndarray) -> np.ndarray:
    return cv2.merge([shade.astype(np.float32) * channel for channel in tint.tolist()])


def shaded(picture: np.ndarray, shade: np.ndarray) -> np.ndarray:
    return picture * cv2.merge([np.broadcast_to(shade, picture.shape[:2]).astype(np.float32)] * 3)


def blended(under: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return under + shaded(over - under, opacity)


def ramp(distance: np.ndarray, softness: float) -> np.ndarray:
    """Return 0 where the distance is negative and 1 where it is positive, with a soft edge between them."""
    return np.clip(distance / softness + 0.5, 0, 1).astype(np.float32)


def to_bytes(picture: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(picture, 0), alpha=255)
