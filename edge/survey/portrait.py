"""This module cuts a picture that has a mark in its middle, and carries the mark's outline over to it."""

from typing import NamedTuple, Tuple

from edge.core.verdict import Defect
from edge.core.view import Rail
from edge.survey.whole_frame import Cutout
from engines.patch import Patch, Point
from engines.picture import Picture

_MARGIN_TILES = 0.25  # of sound rail at each end of a mark


class Portrait(NamedTuple):
    """A portrait shows one mark, with the rail running downwards. What lay outside the frame is black."""

    picture: Cutout
    outline: Tuple[Point, ...]  # in shares of the picture's width and height


def portrait_of(defect: Defect, rail: Rail, frame: Picture) -> Portrait:
    """It is as broad as a tile, and one tile long unless the mark needs more."""
    middle = sum(defect.along) / 2
    start, tile = min(zip(rail.starts, rail.tiles), key=lambda pair: abs(pair[0] + 0.5 - middle))
    half = max(0.5, (defect.along[1] - defect.along[0]) / 2 + _MARGIN_TILES)
    patch = tile.part((0, 1), (middle - start - half, middle - start + half))
    return Portrait(Cutout(frame, patch), tuple(_shares(patch, point) for point in defect.outline))


def _shares(patch: Patch, point: Point) -> Point:
    """It is the inverse of `Patch.at`, held inside the patch."""
    x, y = point[0] - patch.x, point[1] - patch.y
    area = patch.across_x * patch.along_y - patch.across_y * patch.along_x
    shares = (x * patch.along_y - y * patch.along_x) / area, (y * patch.across_x - x * patch.across_y) / area
    across, along = (round(min(max(float(share), 0.0), 1.0), 4) for share in shares)
    return across, along
