"""This module prepares and encodes pictures for a file or a page."""

import base64
import math

import cv2
import numpy as np

from engines.picture import Picture

_LEVELS = np.linspace(0, 1, 256)
_DARKEST, _PLEASANT = 0.08, 0.33


def fitted(pixels: np.ndarray, longest: int) -> np.ndarray:
    """Shrinks the pixels, if need be, so that no side is longer than `longest`."""
    scale = longest / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    step = max(1, int(0.5 / scale))  # a preview of a 4K frame need not read every pixel
    return cv2.resize(pixels[::step, ::step], size, interpolation=cv2.INTER_AREA)


def lightened(pixels: np.ndarray) -> np.ndarray:
    """Brightens a picture for the eye, since short exposures leave it too dark to see much in."""
    level = float(np.clip(pixels[::4, ::4].mean() / 255, _DARKEST, _PLEASANT))
    return cv2.LUT(pixels, np.rint(255 * _LEVELS ** (math.log(_PLEASANT) / math.log(level))).astype(np.uint8))


def preview(picture: Picture, longest: int, quality: int = 80) -> bytes:
    return jpeg(Picture(lightened(fitted(shown_pixels(picture), longest))), longest, quality)


def shown_pixels(picture: Picture) -> np.ndarray:
    return picture.grey(picture.whole) if picture.is_grey else picture.bgr(picture.whole)


def jpeg(picture: Picture, longest: int, quality: int = 80) -> bytes:
    pixels = fitted(shown_pixels(picture), longest)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def data_url(content: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()
