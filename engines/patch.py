"""A patch is the part of a picture, upright or slanted, that becomes one tile."""

import math
from typing import List, NamedTuple, Optional, Tuple, Union

from engines.picture import Rect

Point = Tuple[float, float]


class Patch(NamedTuple):
    """A patch is a parallelogram in a picture's pixels, where (0, 0) is the outer corner of the first pixel.

    The tile's first row runs from (x, y) by the `across` vector, and its first column by the `along` vector. What lies
    outside the picture is black.
    """

    x: float
    y: float
    across_x: float
    across_y: float
    along_x: float
    along_y: float
    most_taps: int = 32  # for each of a tile's pixels, in each direction; fewer are faster and noisier

    @classmethod
    def of(cls, rect: Rect, turned: bool = False) -> "Patch":
        """Return the patch of a rectangle. If it is `turned`, its rows become the tile's columns."""
        x, y, width, height = rect
        return cls(x, y, 0, height, width, 0) if turned else cls(x, y, width, 0, 0, height)

    @classmethod
    def centred(cls, centre: Point, direction: Point, breadth: float, length: float) -> "Patch":
        """Return a rectangle whose length lies along the unit vector `direction`. It is never mirrored."""
        along_x, along_y = direction[0] * length, direction[1] * length
        across_x, across_y = direction[1] * breadth, -direction[0] * breadth
        x, y = centre[0] - (across_x + along_x) / 2, centre[1] - (across_y + along_y) / 2
        return cls(x, y, across_x, across_y, along_x, along_y)

    def at(self, across: float, along: float) -> Point:
        """Return the point at the given shares of the patch's breadth and length."""
        return (
            self.x + across * self.across_x + along * self.along_x,
            self.y + across * self.across_y + along * self.along_y,
        )

    def mirrored(self) -> "Patch":
        """Return the same area, with the tile's columns in the other order."""
        x, y = self.at(1, 0)
        return self._replace(x=x, y=y, across_x=-self.across_x, across_y=-self.across_y)

    def part(self, across: Point, along: Point) -> "Patch":
        """Return the part between two shares of the breadth and two of the length. They may lie outside 0 to 1."""
        breadth, length = across[1] - across[0], along[1] - along[0]
        edges = self.across_x * breadth, self.across_y * breadth, self.along_x * length, self.along_y * length
        return Patch(*self.at(across[0], along[0]), *edges, self.most_taps)

    @property
    def centre(self) -> Point:
        return self.at(0.5, 0.5)

    @property
    def corners(self) -> List[Point]:
        return [self.at(0, 0), self.at(1, 0), self.at(1, 1), self.at(0, 1)]

    @property
    def breadth(self) -> float:
        return math.hypot(self.across_x, self.across_y)

    @property
    def length(self) -> float:
        return math.hypot(self.along_x, self.along_y)

    @property
    def box(self) -> Rect:
        """Return the upright box around the patch, to the nearest pixel."""
        x, y, across_x, across_y, along_x, along_y, _ = self
        left, top = round(x + min(across_x, 0) + min(along_x, 0)), round(y + min(across_y, 0) + min(along_y, 0))
        right, bottom = round(x + max(across_x, 0) + max(along_x, 0)), round(y + max(across_y, 0) + max(along_y, 0))
        return Rect(left, top, right - left, bottom - top)

    @property
    def is_turned(self) -> bool:
        """A turned patch lies more across the picture than down it."""
        return abs(self.along_x) > abs(self.along_y)

    def taps(self, width: int, height: int) -> Tuple[int, int]:
        """Return how many bilinear taps each pixel of a tile averages, across and along. A tap spans two pixels."""
        across, along = math.ceil(self.breadth / width / 2 - 1e-6), math.ceil(self.length / height / 2 - 1e-6)
        return max(1, min(across, self.most_taps)), max(1, min(along, self.most_taps))

    def whole_pixels(self, picture_size: Tuple[int, int], width: int, height: int) -> Optional[Rect]:
        """Return the rectangle of whole pixels inside the picture that this patch is, or None if it needs taps."""
        x, y, across_x, across_y, along_x, along_y, most_taps = self
        if across_y == along_x == 0:
            columns, rows = across_x, along_y
        elif across_x == along_y == 0:
            columns, rows = along_x, across_y
        else:
            return None
        is_inside = 0 <= x < x + columns <= picture_size[0] and 0 <= y < y + rows <= picture_size[1]
        is_thinned = across_x + across_y > 2 * most_taps * width or along_x + along_y > 2 * most_taps * height
        if not is_inside or is_thinned or x % 1 or y % 1 or columns % 1 or rows % 1:
            return None
        return Rect(int(x), int(y), int(columns), int(rows))

    def source_box(self, picture_size: Tuple[int, int]) -> Rect:
        """Return the pixels that its taps can touch, from an even corner so that chroma pairs stay whole."""
        x, y, columns, rows = self.box
        left, top = (min(max(start - 2, 0), size - 1) & ~1 for start, size in zip((x, y), picture_size))
        right, bottom = min(x + columns + 3, picture_size[0]), min(y + rows + 3, picture_size[1])
        return Rect(left, top, max(right - left, 1), max(bottom - top, 1))


Region = Union[Rect, Patch]


def as_patch(region: Region) -> Patch:
    return region if isinstance(region, Patch) else Patch.of(region)
