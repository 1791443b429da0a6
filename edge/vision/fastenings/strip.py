"""This module joins the ground that passes under the camera into one long, small picture."""

import collections
import math
from typing import Deque, List, NamedTuple, Tuple

import cv2
import numpy as np

from edge.core.fastenings import FrameKey
from edge.vision.fastenings.ground import GroundAxes
from engines.patch import Patch, Point
from engines.picture import Picture
from engines.resample import resampled

ROWS_PER_HEAD = 16
COLUMNS = 13 * ROWS_PER_HEAD  # the rail runs down the middle
_DETAIL = 3  # a fastening's picture has this many pixels for each of the strip's


class Band(NamedTuple):
    """A band is the part of the strip that one frame gave. It keeps finer pixels, for the pictures of findings."""

    frame: FrameKey
    axes: GroundAxes
    origin_row: float  # the strip's row at the origin of `axes`
    start: int
    end: int
    pixels: Picture
    patch: Patch  # where the band lies in `pixels`
    is_guess: bool  # its frame was placed by the speed, so it may not fit the band before


class GroundStrip:
    """A strip's rows run in the direction of travel. They keep their numbers when the oldest are forgotten."""

    def __init__(self, head_px: float, direction: int, first_row: int) -> None:
        """`direction` is 1 if the view moves the way that the rail's axes point, and otherwise -1."""
        self.pixel, self.direction = head_px / ROWS_PER_HEAD, direction
        self.first_row = self.start = self.end = first_row
        self.bands: Deque[Band] = collections.deque()
        self._parts: List[np.ndarray] = [np.empty((0, COLUMNS), np.uint8)]

    def extend(
        self, frame: FrameKey, picture: Picture, axes: GroundAxes, origin_row: float, to_row: float, is_guess: bool
    ) -> None:
        """Add the rows up to `to_row` from this frame, unless they are there already."""
        start, end = self.end, math.floor(min(to_row, origin_row + axes.view_px / 2 / self.pixel))
        if end - start < 2:
            return
        patch = self._patch(axes, origin_row, (0, COLUMNS), (start, end))
        pixels, patch = _copy_around(picture, patch, max(1, round(self.pixel / _DETAIL)))
        self._parts.append(resampled(pixels, patch, COLUMNS, end - start, grey=True))
        self.bands.append(Band(frame, axes, origin_row, start, end, pixels, patch, is_guess))
        self.end = end

    def rows(self, start: int, end: int) -> np.ndarray:
        """Return grey rows. Beyond what the strip holds, its first or last row is repeated."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0].take(np.arange(start, end) - self.start, axis=0, mode="clip")

    def forget(self, before_row: float) -> None:
        while len(self.bands) > 1 and self.bands[0].end <= before_row:
            self.bands.popleft()
        dropped, self.start = self.bands[0].start - self.start, self.bands[0].start
        self._parts = [np.concatenate(self._parts)[dropped:] if len(self._parts) > 1 else self._parts[0][dropped:]]

    def cut_out(self, columns: Tuple[int, int], rows: Tuple[int, int]) -> "CutOut":
        bands = [band for band in self.bands if band.start < rows[1] and band.end > rows[0]] or [self.bands[0]]
        middle = sum(rows) / 2
        nearest = min(bands, key=lambda band: abs(band.origin_row - middle))
        patch = self._patch(nearest.axes, nearest.origin_row, columns, rows)
        offset_px = self.direction * (middle - nearest.origin_row) * self.pixel
        return CutOut(nearest.frame, patch, offset_px, self.direction, columns, rows, bands)

    def _patch(self, axes: GroundAxes, origin_row: float, columns: Point, rows: Point) -> Patch:
        left, right = ((column - COLUMNS / 2) * self.pixel for column in columns)
        first, last = (self.direction * (row - origin_row) * self.pixel for row in rows)
        return axes.patch((left, right), (first, last))


class CutOut(NamedTuple):
    """This is a rectangle of the strip, with the frame that shows it nearest to the middle of the view."""

    frame: FrameKey
    patch: Patch  # in that frame
    offset_px: float  # along that frame's axes
    direction: int
    columns: Tuple[int, int]
    rows: Tuple[int, int]
    bands: List[Band]

    def picture(self) -> Picture:
        """Return it in colour, lying as the tiles do."""
        across, parts = (self.columns[0] / COLUMNS, self.columns[1] / COLUMNS), []
        width = _DETAIL * (self.columns[1] - self.columns[0])
        for band in self.bands:
            first, last = max(band.start, self.rows[0]), min(band.end, self.rows[1])
            along = (first - band.start) / (band.end - band.start), (last - band.start) / (band.end - band.start)
            height = _DETAIL * max(last - first, 1)
            parts.append(resampled(band.pixels, band.patch.part(across, along), width, height, grey=False))
        return Picture(np.ascontiguousarray(np.concatenate(parts)[:: self.direction]))


def _copy_around(picture: Picture, patch: Patch, shrink: int) -> Tuple[Picture, Patch]:
    """Return the upright box around the patch, made smaller by a whole factor, and the patch within that."""
    margin = 2 * shrink / patch.length  # for the rows that shrinking leaves out
    box = patch.part((0, 1), (-margin, 1 + margin)).source_box(picture.size)
    patch = patch._replace(x=patch.x - box.x, y=patch.y - box.y)
    if shrink == 1 or min(box.width, box.height) < 2 * shrink:
        return picture.copy_of(box), patch
    columns, rows = box.width // shrink // 2 * 2, box.height // shrink // 2 * 2

    def smaller(plane: np.ndarray, step: int) -> np.ndarray:
        part = plane[box.y // step :, box.x // step :][: rows * shrink // step, : columns * shrink // step]
        return cv2.resize(part, (columns // step, rows // step))

    chroma = picture.chroma
    if chroma is not None:
        chroma = chroma[: rows // 2, : columns // 2] if picture.is_grey else smaller(chroma, 2)
    shrunk = Patch._make([*(value / shrink for value in patch[:6]), patch.most_taps])
    return Picture(smaller(picture.pixels, 1), chroma, picture.colour), shrunk
