"""This module holds pixels in the form in which a source delivers them."""

import functools
from typing import NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

_LUMA_RED_BLUE = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Rect(NamedTuple):
    """This is an upright rectangle of whole pixels, measured from the top left corner of a picture."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, rects: Sequence["Rect"]) -> "Rect":
        x, y = min(rect.x for rect in rects), min(rect.y for rect in rects)
        return cls(x, y, max(r.x + r.width for r in rects) - x, max(r.y + r.height for r in rects) - y)


class YuvColour(NamedTuple):
    """This says which standard and which range a YUV picture's values follow."""

    matrix: str = "bt601"
    full_range: bool = False

    def to_grey(self) -> Tuple[float, float]:
        """Return the gain and offset from Y to full-range grey."""
        return (1.0, 0.0) if self.full_range else (255 / 219, -16 * 255 / 219)

    @functools.lru_cache(maxsize=None)  # noqa: B019 - there are only four colours
    def to_bgr(self) -> np.ndarray:
        """Return the 3x4 affine map from Y, U, V to B, G, R. Nobody may change it."""
        red, blue = _LUMA_RED_BLUE[self.matrix]
        green = 1 - red - blue
        from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
        linear = np.array([[1, from_u, 0], [1, -from_u * blue / green, -from_v * red / green], [1, 0, from_v]])
        if not self.full_range:
            linear *= [255 / 219, 255 / 224, 255 / 224]
        zero = [0 if self.full_range else 16, 128, 128]
        return np.column_stack([linear, -linear.dot(zero)])


class Picture(NamedTuple):
    """A picture holds upright 8-bit pixels: grey (H, W), BGR (H, W, 3), or NV12 when `chroma` is given.

    For NV12, `pixels` is the Y plane and `chroma` the (ceil(H/2), ceil(W/2), 2) plane of U, V pairs.
    Rows may be padded, so that a camera's buffer needs no copy.
    """

    pixels: np.ndarray
    chroma: Optional[np.ndarray] = None
    colour: YuvColour = YuvColour()

    @property
    def size(self) -> Tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def whole(self) -> Rect:
        return Rect(0, 0, *self.size)

    @property
    def is_grey(self) -> bool:
        """A grey picture has no colour planes, or only one neutral value that stands in for them."""
        return self.pixels.ndim == 2 and (self.chroma is None or not any(self.chroma.strides))

    def holds(self, rect: Rect) -> bool:
        width, height = self.size
        return 0 <= rect.x < rect.x + rect.width <= width and 0 <= rect.y < rect.y + rect.height <= height

    def turned(self, quarters: int) -> "Picture":
        """Return the picture turned anticlockwise by quarter turns."""
        if not quarters % 4:
            return self
        way = _TURNS[quarters % 4]
        chroma = self.chroma
        if chroma is not None:
            chroma = np.rot90(chroma, quarters) if self.is_grey else cv2.rotate(chroma, way)
        return Picture(cv2.rotate(self.pixels, way), chroma, self.colour)

    def copy_of(self, rect: Rect) -> "Picture":
        """Return a copy of the pixels in `rect`, which is first grown to even corners."""
        rect = Rect(rect.x & ~1, rect.y & ~1, rect.width + rect.x % 2, rect.height + rect.y % 2)
        pairs = Rect(rect.x // 2, rect.y // 2, (rect.width + 1) // 2, (rect.height + 1) // 2)
        chroma = None if self.chroma is None else _crop(self.chroma, pairs)
        chroma = chroma if chroma is None or self.is_grey else chroma.copy()
        return Picture(_crop(self.pixels, rect).copy(), chroma, self.colour)

    def grey(self, rect: Rect) -> np.ndarray:
        """Return the full-range luma of `rect`. It may be a view of the picture."""
        return self.as_grey(_crop(self.pixels, rect))

    def as_grey(self, pixels: np.ndarray) -> np.ndarray:
        """Return the full-range luma of values that were taken from this picture's `pixels`."""
        if pixels.ndim == 3:
            return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        if self.chroma is None or self.colour.full_range:
            return pixels
        gain, offset = self.colour.to_grey()
        return cv2.addWeighted(pixels, gain, pixels, 0, offset)

    def bgr(self, rect: Rect) -> np.ndarray:
        """Return `rect` in blue, green and red. It may be a view of the picture."""
        pixels = _crop(self.pixels, rect)
        if self.chroma is None:
            return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        pairs = Rect(rect.x // 2, rect.y // 2, rect.width // 2 + 1, rect.height // 2 + 1)
        chroma = cv2.resize(_crop(self.chroma, pairs), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        chroma = _crop(chroma, Rect(rect.x % 2, rect.y % 2, rect.width, rect.height))
        return cv2.transform(cv2.merge([pixels, chroma]), self.colour.to_bgr())


def _crop(plane: np.ndarray, rect: Rect) -> np.ndarray:
    return plane[rect.y : rect.y + rect.height, rect.x : rect.x + rect.width]
