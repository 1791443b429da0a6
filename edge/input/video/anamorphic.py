"""This module gives anamorphic video, whose pixels are not square, its true shape."""

import cv2
import numpy as np

from engines.picture import Picture

_LEAST, _MOST = 1.02, 4.0  # below this it is rounding, and above it a wrong header


def with_square_pixels(picture: Picture, pixel_aspect: float) -> Picture:
    """Stretches the side that was squeezed, so that no detail is lost. `pixel_aspect` is a pixel's width by height."""
    if not (_LEAST < pixel_aspect <= _MOST or 1 / _MOST <= pixel_aspect < 1 / _LEAST):
        return picture
    width, height = picture.size
    size = (round(width * pixel_aspect), height) if pixel_aspect > 1 else (width, round(height / pixel_aspect))
    half, chroma = ((size[0] + 1) // 2, (size[1] + 1) // 2), picture.chroma
    if chroma is not None and picture.is_grey:
        chroma = np.broadcast_to(chroma[:1, :1], (half[1], half[0], 2))
    elif chroma is not None:
        chroma = cv2.resize(chroma, half)
    return Picture(cv2.resize(picture.pixels, size, interpolation=cv2.INTER_CUBIC), chroma, picture.colour)
