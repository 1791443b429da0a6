"""This module turns the pixels under a slanted patch into an upright picture."""

from typing import Tuple

import cv2
import numpy as np

from engines.patch import Patch
from engines.picture import Picture

_NEUTRAL_CHROMA = 128
_LONGEST_WARP = 32766  # pixels; OpenCV 4 warps from no longer picture


def resampled(picture: Picture, patch: Patch, width: int, height: int, grey: bool) -> np.ndarray:
    """Return grey or BGR pixels, each the mean of a grid of bilinear taps. Colour is converted last, at this size."""
    x, y, columns, rows = patch.source_box(picture.size)
    if max(columns, rows) > _LONGEST_WARP and (width if patch.breadth > patch.length else height) > 1:
        return _in_halves(picture, patch, width, height, grey)
    patch, taps = patch._replace(x=patch.x - x, y=patch.y - y), patch.taps(width, height)
    pixels = _plane(picture.pixels[y : y + rows, x : x + columns], patch, (width, height), taps, 0)
    if picture.chroma is None:
        small = Picture(pixels)
        return small.grey(small.whole) if grey else small.bgr(small.whole)
    if grey:
        small = Picture(pixels, picture.chroma, picture.colour)
        return small.grey(small.whole)
    pairs = np.ascontiguousarray(picture.chroma[y // 2 : (y + rows + 1) // 2, x // 2 : (x + columns + 1) // 2])
    halved = Patch(*(value / 2 for value in patch[:6]))  # type: ignore[arg-type]
    # OpenCV warps two planes in less than half the time of one with two channels.
    chroma = [_plane(plane, halved, (width, height), taps, _NEUTRAL_CHROMA) for plane in cv2.split(pairs)]
    return cv2.transform(cv2.merge([pixels, *chroma]), picture.colour.to_bgr())


def straightened(picture: Picture, patch: Patch) -> Picture:
    """Return the patch at the picture's own resolution, with its length running downwards, in memory of its own."""
    width, height = max(1, round(patch.breadth)), max(1, round(patch.length))
    rect = patch.whole_pixels(picture.size, width, height)
    if rect and not patch.is_turned:
        return picture.copy_of(rect)
    return Picture(resampled(picture, patch, width, height, picture.is_grey))


def _in_halves(picture: Picture, patch: Patch, width: int, height: int, grey: bool) -> np.ndarray:
    is_broad = patch.breadth > patch.length
    count, halves = width if is_broad else height, []
    for first, last in ((0, count // 2), (count // 2, count)):
        shares = first / count, last / count
        if is_broad:
            halves.append(resampled(picture, patch.part(shares, (0, 1)), last - first, height, grey))
        else:
            halves.append(resampled(picture, patch.part((0, 1), shares), width, last - first, grey))
    return np.concatenate(halves, axis=int(is_broad))


def _plane(plane: np.ndarray, patch: Patch, size: Tuple[int, int], taps: Tuple[int, int], outside: int) -> np.ndarray:
    columns, rows = size[0] * taps[0], size[1] * taps[1]
    first_x, first_y = patch.at(0.5 / columns, 0.5 / rows)
    to_source = np.array(
        [
            [patch.across_x / columns, patch.along_x / rows, first_x - 0.5],
            [patch.across_y / columns, patch.along_y / rows, first_y - 0.5],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    tapped = cv2.warpAffine(plane, to_source, (columns, rows), flags=flags, borderValue=(outside,) * 4)
    return tapped if taps == (1, 1) else cv2.resize(tapped, size, interpolation=cv2.INTER_AREA)
