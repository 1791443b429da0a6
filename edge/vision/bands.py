"""A rail head is a band, brighter than what lies beside it, that runs the whole length of the picture."""

import math
from typing import List, NamedTuple

import cv2
import numpy as np

from engines.picture import Picture

_LINES, _SAMPLES = 32, 640
_BLACK_LEVEL = 3  # keeps ratios meaningful on a black background
_LEAST_CONTRAST = 1.3
_LEAST_LENGTH = 0.6
_EDGE = 0.35
_WIDEST = 0.8
_MOST_BANDS = 4


class Band(NamedTuple):
    """In pixels across the rail."""

    centre: float
    width: float
    lean: float  # how far the centre moves from one end of the picture to the other
    contrast: float


def cross_sections(picture: Picture, turned: bool) -> np.ndarray:
    """Grey lines across a rail that runs down the picture or, if `turned`, across it."""
    pixels = picture.pixels.swapaxes(0, 1) if turned else picture.pixels
    step = max(1, len(pixels) // _LINES)
    lines = np.ascontiguousarray(pixels[step // 2 :: step])
    chroma = None if picture.chroma is None else picture.chroma[:0]  # grey needs only to know that there is some
    sampled = picture._replace(pixels=lines, chroma=chroma)
    grey = sampled.grey(sampled.whole)
    shrink = max(1, -(-grey.shape[1] // _SAMPLES))
    method = cv2.INTER_LINEAR if shrink == 2 else cv2.INTER_AREA  # for a half it is the same, and faster
    return (
        cv2.resize(grey, (grey.shape[1] // shrink, len(grey)), interpolation=method).astype(np.float32) + _BLACK_LEVEL
    )


def fills_the_picture(lines: np.ndarray) -> bool:
    profile = lines.mean(axis=0)
    return bool((profile > 0.15 * profile.max()).mean() >= 0.6)


def find_bands(lines: np.ndarray, breadth: int) -> List[Band]:
    """The clearest first. `breadth` is the length of a line in the picture's pixels."""
    half = max(1, len(lines) // 2)
    ends = lines[:half].mean(axis=0), lines[-half:].mean(axis=0)
    profile = cv2.blur(((ends[0] + ends[1]) / 2)[None], (3, 1))[0]
    background = float(np.partition(profile, len(profile) // 5)[len(profile) // 5])
    remaining, scale = profile.copy(), breadth / len(profile)
    bands: List[Band] = []
    for _ in range(_MOST_BANDS):
        peak = int(remaining.argmax())
        contrast = float(remaining[peak]) / background
        # A second rail is lit much as the first is.
        if contrast < _LEAST_CONTRAST or (bands and contrast - 1 < (bands[0].contrast - 1) / 4):
            break
        # Low on its flanks, so that a polished strip does not pass for the whole head.
        edge = background * contrast**_EDGE
        outside = np.flatnonzero(profile < edge)
        after = int(np.searchsorted(outside, peak))
        first = int(outside[after - 1]) + 1 if after else 0
        last = int(outside[after]) if after < len(outside) else len(profile)
        width = last - first
        around = slice(max(0, first - width // 2), last + width // 2)
        remaining[around] = 0
        runs_through = (lines[:, first:last].mean(axis=1) > math.sqrt(edge * background)).mean() >= _LEAST_LENGTH
        if runs_through and width <= _WIDEST * len(profile):
            top, bottom = (first + _centroid(end[first:last] - background) for end in ends)
            bands.append(Band((top + bottom) / 2 * scale, width * scale, 2 * (bottom - top) * scale, contrast))
    return bands


def _centroid(values: np.ndarray) -> float:
    weights = np.maximum(values, 1e-3)
    return float(weights.dot(np.arange(len(weights))) / weights.sum()) + 0.5
