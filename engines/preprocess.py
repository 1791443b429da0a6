"""This module is the one definition of preprocessing, which training, calibration and the CPU engines share."""

import functools
from typing import Callable, NamedTuple, Sequence, Tuple

import cv2
import numpy as np

from engines.patch import Region, as_patch
from engines.picture import Picture, Rect
from engines.resample import resampled

CHANNEL_ORDERS = ("grey", "rgb", "bgr")
_SUMMED_FROM, _MOST_SUMMED = 12, 2**31 // 256  # pixels for each new one; and as many as an int32 can sum


class InputSpec(NamedTuple):
    """A network takes as its input (pixel / 255 - mean) / std, as float32 in (tile, channel, row, column) order."""

    width: int
    height: int
    channels: str
    mean: Tuple[float, ...]
    std: Tuple[float, ...]
    # The grey tiles of one cut then lie end to end in the input, as one picture. Its outputs still have a row a tile.
    is_strip: bool = False

    def batch_shape(self, tiles: int) -> Tuple[int, int, int, int]:
        """Return the input's shape for the tiles of one cut."""
        if self.is_strip:
            return 1, self.depth, tiles * self.height, self.width
        return tiles, self.depth, self.height, self.width

    @property
    def grey(self) -> bool:
        return self.channels == "grey"

    @property
    def depth(self) -> int:
        return 1 if self.grey else 3

    @property
    def tile_shape(self) -> Tuple[int, int, int]:
        return self.height, self.width, self.depth


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize so that each new pixel is the mean of the area that it covers."""
    for axis, size in enumerate((height, width)):
        if pixels.shape[axis] < size:
            # OpenCV averages only while both axes shrink. Repeating pixels changes no area's mean.
            pixels = pixels.repeat(-(-size // pixels.shape[axis]), axis)
    rows, columns = pixels.shape[:2]
    is_uneven = rows % height or columns % width
    if is_uneven and pixels.dtype == np.uint8 and _SUMMED_FROM * width * height <= rows * columns <= _MOST_SUMMED:
        return _by_summed_areas(pixels, width, height)
    # OpenCV halves many times faster than it shrinks by any other ratio. It rounds, so it goes first only once.
    if rows % (2 * height) == 0 == columns % (2 * width) and rows > 2 * height:
        pixels = cv2.resize(pixels, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _by_summed_areas(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Give the same means, several times faster than OpenCV gives them at a large ratio that is no whole number."""
    sums = cv2.integral(pixels)
    (rows, down), (columns, across) = _edges(pixels.shape[0], height), _edges(pixels.shape[1], width)
    corners = sums[rows].take(columns, axis=1).reshape(2, height + 1, 2, width + 1, -1)
    lines = corners[0] + (corners[1] - corners[0]) * down[:, None, None, None]
    grid = lines[:, 0] + (lines[:, 1] - lines[:, 0]) * across[:, None]
    areas = grid[1:, 1:] - grid[1:, :-1] - grid[:-1, 1:] + grid[:-1, :-1]
    return cv2.convertScaleAbs(areas, alpha=width * height / (pixels.shape[0] * pixels.shape[1]))


@functools.lru_cache(maxsize=64)
def _edges(length: int, parts: int) -> Tuple[np.ndarray, np.ndarray]:
    """Return the pixels before and after each part's edge, and how far between them each edge lies."""
    edges = np.arange(parts + 1) * length / parts
    before = np.minimum(edges.astype(np.intp), length - 1)
    return np.concatenate([before, before + 1]), edges - before


def cut_tiles(picture: Picture, regions: Sequence[Region], spec: InputSpec) -> np.ndarray:
    """Return a uint8 tile for each region, as (tile, row, column, channel) in the network's channel order.

    A rectangle of whole pixels is averaged exactly. Any other patch is resampled by taps.
    """
    tiles = np.empty((len(regions), *spec.tile_shape), np.uint8)
    patches = [as_patch(region) for region in regions]
    rects = [patch.whole_pixels(picture.size, spec.width, spec.height) for patch in patches]
    grey_of = _grey_reader(picture, [rect for rect in rects if rect and spec.grey])
    for tile, patch, rect in zip(tiles, patches, rects):
        if rect is None:
            pixels = resampled(picture, patch, spec.width, spec.height, spec.grey)
        else:
            source = grey_of(rect) if spec.grey else picture.bgr(rect)
            is_turned = patch.across_x == 0
            pixels = (
                resize(source, spec.height, spec.width).swapaxes(0, 1)
                if is_turned
                else resize(source, spec.width, spec.height)
            )
        if spec.grey:
            tile[:, :, 0] = pixels
        else:
            tile[:] = pixels if spec.channels == "bgr" else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return tiles


def _grey_reader(picture: Picture, rects: Sequence[Rect]) -> Callable[[Rect], np.ndarray]:
    """Return a function that gives a rectangle's grey pixels. Where the rectangles overlap, it converts them once."""
    if len(rects) < 2:
        return picture.grey
    box = Rect.around(rects)
    if box.width * box.height >= sum(rect.width * rect.height for rect in rects):
        return picture.grey
    grey = Picture(picture.grey(box))
    return lambda rect: grey.grey(Rect(rect.x - box.x, rect.y - box.y, rect.width, rect.height))


def tile_picture(tile: np.ndarray, spec: InputSpec) -> Picture:
    """Return the picture from which `cut_tiles` would cut exactly this tile."""
    if spec.grey:
        return Picture(tile[:, :, 0])
    return Picture(tile if spec.channels == "bgr" else cv2.cvtColor(tile, cv2.COLOR_RGB2BGR))


def normalise(tiles: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Turn uint8 tiles into the network's input."""
    planes = tiles.transpose(0, 3, 1, 2)
    scale, offset = _scale_and_offset(spec.mean, spec.std)
    batch = np.multiply(planes, scale, dtype=np.float32, order="C")
    return np.add(batch, offset, out=batch) if any(spec.mean) else batch


@functools.lru_cache(maxsize=None)
def _scale_and_offset(mean: Tuple[float, ...], std: Tuple[float, ...]) -> Tuple[np.ndarray, np.ndarray]:
    means, spreads = (np.array(values, np.float32)[:, None, None] for values in (mean, std))
    return 1 / (255 * spreads), -means / spreads
