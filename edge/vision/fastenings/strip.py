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
_DETAIL = 3  # a fastening's picture has about this many pixels for each of the strip's
_MARGIN_ROWS, _BAND_ROWS = 4 * ROWS_PER_HEAD, 3 * ROWS_PER_HEAD


class Band(NamedTuple):
    """A band is the part of the strip that one frame gave.

    It keeps the frame's pixels around it, so that a fastening can be cut from one frame, with no seam through it.
    """

    frame: FrameKey
    axes: GroundAxes
    origin_row: float  # the strip's row at the origin of `axes`
    start: int
    end: int
    pixels: Picture
    patch: Patch  # where the band lies in `pixels`

    def part(self, columns: Point, rows: Point) -> Patch:
        """Return where a rectangle of the strip lies in `pixels`."""
        first, last = ((row - self.start) / (self.end - self.start) for row in rows)
        return self.patch.part((columns[0] / COLUMNS, columns[1] / COLUMNS), (first, last))


class CutOut(NamedTuple):
    """This is a rectangle of the strip, as the frame that gave its middle shows it."""

    band: Band
    columns: Point
    rows: Point
    patch: Patch  # in the frame
    offset_px: float  # along the frame's axes
    direction: int

    def picture(self) -> Picture:
        """Return it in colour, lying as the tiles do."""
        width, height = (round(_DETAIL * (last - first)) for first, last in (self.columns, self.rows))
        rows = self.rows if self.direction > 0 else (self.rows[1], self.rows[0])
        return Picture(resampled(self.band.pixels, self.band.part(self.columns, rows), width, height, grey=False))


class GroundStrip:
    """A strip's rows run in the direction of travel. They keep their numbers when the oldest are forgotten."""

    def __init__(self, head_px: float, direction: int, first_row: int) -> None:
        """`direction` is 1 if the view moves the way that the rail's axes point, and otherwise -1."""
        self.pixel, self.direction = head_px / ROWS_PER_HEAD, direction
        self.first_row = self.start = self.end = first_row
        self.bands: Deque[Band] = collections.deque()
        self._parts: List[np.ndarray] = [np.empty((0, COLUMNS), np.uint8)]

    def extend(self, frame: FrameKey, picture: Picture, axes: GroundAxes, origin_row: float, step_px: float) -> None:
        """Add the ground around the middle of this frame, if enough of it is new. The next lies `step_px` ahead."""
        view_rows = axes.view_px / self.pixel
        least_rows = min(_BAND_ROWS, view_rows / 6)
        start = self.end
        end = math.floor(origin_row + min(max(step_px / self.pixel, least_rows), view_rows) / 2)
        if end - start < 0.8 * least_rows:
            return
        patch = self._patch(axes, origin_row, (0, COLUMNS), (start, end))
        shrink = max(1, round(self.pixel / _DETAIL))
        pixels, patch = _copy_around(picture, patch, _MARGIN_ROWS / (end - start), shrink)
        self._parts.append(resampled(pixels, patch, COLUMNS, end - start, grey=True))
        self.bands.append(Band(frame, axes, origin_row, start, end, pixels, patch))
        self.end = end

    def rows(self, start: int, end: int) -> np.ndarray:
        """Return grey rows. Beyond what the strip holds, its first or last row is repeated."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0].take(np.arange(start, end) - self.start, axis=0, mode="clip")

    def forget(self, before_row: float) -> None:
        while len(self.bands) > 1 and self.bands[0].end <= before_row:
            self.bands.popleft()
        self._parts, self.start = [self.rows(self.bands[0].start, self.end)], self.bands[0].start

    def square(self, column: float, row: float, half: float, side: int) -> np.ndarray:
        """Return the grey square around that point with `side` pixels a side, from one frame if one shows it all."""
        band = self._band_at(row)
        if half <= _MARGIN_ROWS and abs(row - band.origin_row) + 0.9 * half <= band.axes.view_px / self.pixel / 2:
            patch = band.part((column - half, column + half), (row - half, row + half))
            return resampled(band.pixels, patch._replace(most_taps=4), side, side, grey=True)
        columns = np.arange(round(column - half), round(column + half))
        return cv2.resize(
            self.rows(round(row - half), round(row + half)).take(columns, axis=1, mode="clip"), (side, side)
        )

    def cut_out(self, column: float, row: float, half: float) -> CutOut:
        band, columns, rows = self._band_at(row), (column - half, column + half), (row - half, row + half)
        patch = self._patch(band.axes, band.origin_row, columns, rows)
        return CutOut(band, columns, rows, patch, self.direction * (row - band.origin_row) * self.pixel, self.direction)

    def _band_at(self, row: float) -> Band:
        return next((band for band in self.bands if row < band.end), self.bands[-1])

    def _patch(self, axes: GroundAxes, origin_row: float, columns: Point, rows: Point) -> Patch:
        left, right = ((column - COLUMNS / 2) * self.pixel for column in columns)
        first, last = (self.direction * (row - origin_row) * self.pixel for row in rows)
        return axes.patch((left, right), (first, last))


def _copy_around(picture: Picture, patch: Patch, margin: float, shrink: int) -> Tuple[Picture, Patch]:
    """Return the upright box around the patch, made smaller by a whole factor, and the patch within that.

    The box reaches further at both ends by `margin`, as a share of the patch's length.
    """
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
