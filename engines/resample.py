"""This module turns the pixels under a slanted patch into an upright picture."""

import functools
from typing import NamedTuple, Tuple

import cv2
import numpy as np

from engines.patch import Patch
from engines.picture import Picture, Rect

_NEUTRAL_CHROMA = 128
_LONGEST_WARP = 32766  # pixels; OpenCV 4 warps from no longer picture
_CHROMA_OFFSET = np.array((0, 0, 0.25))  # of the first chroma pair's centre from the first pixel's, in pairs


class _Warp(NamedTuple):
    """A warp takes a grid of taps from a plane, and averages them into a picture of `size`."""

    to_source: np.ndarray
    grid: Tuple[int, int]
    size: Tuple[int, int]

    def of(self, plane: np.ndarray, outside: int) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        tapped = cv2.warpAffine(plane, self.to_source, self.grid, flags=flags, borderValue=(outside,) * 4)
        return tapped if self.grid == self.size else cv2.resize(tapped, self.size, interpolation=cv2.INTER_AREA)


def resampled(picture: Picture, patch: Patch, width: int, height: int, grey: bool) -> np.ndarray:
    """Return grey or BGR pixels, each the mean of a grid of bilinear taps. Colour is converted last, at this size."""
    (x, y, columns, rows), warp = _warp_of(patch, picture.size, width, height)
    if max(columns, rows) > _LONGEST_WARP and (width if patch.breadth > patch.length else height) > 1:
        return _in_halves(picture, patch, width, height, grey)
    pixels = warp.of(picture.pixels[y : y + rows, x : x + columns], 0)
    if grey:
        return picture.as_grey(pixels)
    if picture.chroma is None:
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    pairs = np.ascontiguousarray(picture.chroma[y // 2 : (y + rows + 1) // 2, x // 2 : (x + columns + 1) // 2])
    halved = warp._replace(to_source=warp.to_source / 2 - _CHROMA_OFFSET)
    # OpenCV warps two planes in less than half the time of one with two channels.
    chroma = [halved.of(plane, _NEUTRAL_CHROMA) for plane in cv2.split(pairs)]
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


@functools.lru_cache(maxsize=64)  # a rail that lies still is cut in the same way in each frame
def _warp_of(patch: Patch, picture_size: Tuple[int, int], width: int, height: int) -> Tuple[Rect, _Warp]:
    """Return the box of the picture that the patch needs, and the warp from that box."""
    box, (across, along) = patch.source_box(picture_size), patch.taps(width, height)
    columns, rows = width * across, height * along
    first_x, first_y = patch.at(0.5 / columns, 0.5 / rows)
    to_source = np.array(
        [
            [patch.across_x / columns, patch.along_x / rows, first_x - box.x - 0.5],
            [patch.across_y / columns, patch.along_y / rows, first_y - box.y - 0.5],
        ]
    )
    return box, _Warp(to_source, (columns, rows), (width, height))
