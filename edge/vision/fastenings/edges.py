"""This module describes a picture by its edges, which stay much the same however it is lit."""

import cv2
import numpy as np

_BLACK = 6  # added to each level, so that the noise of a dark picture makes no strong edges
EITHER_WAY = np.array((1.0, 0.9), np.float32)  # weighs a match as it lies against a mirrored one


def edges(grey: np.ndarray, cell: int) -> np.ndarray:
    """Return each cell's strength of edges and their two directions, as three channels.

    Light on dark and dark on light give the same, since one clip is bright and the next is rusty.
    """
    levels = cv2.log(np.add(grey, _BLACK, dtype=np.float32))
    across, along = (cv2.Sobel(levels, cv2.CV_32F, *order, scale=0.125) for order in ((1, 0), (0, 1)))
    strength = cv2.magnitude(across, along)
    shrink = 1 / (strength + np.float32(1e-4))
    channels = strength, (across - along) * (across + along) * shrink, 2 * across * along * shrink
    size = grey.shape[1] // cell, grey.shape[0] // cell
    return cv2.merge([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in channels])


def evened(cells: np.ndarray) -> np.ndarray:
    """Return the edges with the strong ones damped, so that sunlit stones do not drown a clip in the shade."""
    strength = cells[..., :1] + np.float32(0.006)
    result = cells / strength
    result[..., :1] = 0.7 * np.log(strength)
    return result


def mirrored(cells: np.ndarray) -> np.ndarray:
    """Return the edges of the same picture with its rows in reverse."""
    return cells[::-1] * np.array((1, 1, -1), np.float32)
