"""This module cuts the rail that is new in each frame, and joins the pieces into chunks of one long picture."""

import bisect
import math
from typing import Dict, List, NamedTuple, Optional, Tuple

import numpy as np

from edge.core.result import Result
from edge.core.view import Rail
from edge.survey.mark import FramePosition
from edge.survey.odometer import OdometerReading
from edge.vision.scale import RAIL_HEAD_M
from engines.patch import Patch, Point
from engines.picture import Picture
from engines.resample import resampled

BREADTH_TILES = 1.25  # a little more than a tile, so that both edges of the head show
_MOST_ROWS = 2048
_STRAIGHT_TILES = 4  # a longer piece is cut in parts, since the rail may bend
_LEAST_LAG = 0.2  # of the view; fewer and longer pieces cost less, and the middle of a frame is its best part
_MOST_TAPS = 2


class Chunk(NamedTuple):
    """A chunk is a piece of one rail's strip. Its rows run from `start` to `end`, in tiles along the leg."""

    leg: int
    rail: int
    start: float
    end: float
    pieces: List[np.ndarray]  # in order from `start`
    frames: List[FramePosition]  # those that the pieces were cut from


class _Sight(NamedTuple):
    """This is one rail in one frame. Its places are in tiles along the leg."""

    picture: Picture
    rail: Rail
    edge: float  # where the view begins
    position: FramePosition

    @property
    def limits(self) -> Tuple[float, float]:
        return self.edge + self.rail.starts[0], self.edge + self.rail.starts[-1] + 1

    def tile_at(self, place: float) -> Tuple[Patch, float]:
        """Returns the tile whose middle is nearest, and the place as a share of its length."""
        along, starts = place - self.edge, self.rail.starts
        after = min(bisect.bisect_left(starts, along - 0.5), len(starts) - 1)
        nearest = min(max(after - 1, 0), after, key=lambda index: abs(starts[index] + 0.5 - along))
        return self.rail.tiles[nearest], along - starts[nearest]

    def _side_at(self, place: float) -> Point:
        tile, share = self.tile_at(place)
        return tile.at((1 - BREADTH_TILES) / 2, share)

    def patch(self, start: float, end: float) -> Patch:
        (x, y), (end_x, end_y), tile = self._side_at(start), self._side_at(end), self.tile_at((start + end) / 2)[0]
        across_x, across_y = tile.across_x * BREADTH_TILES, tile.across_y * BREADTH_TILES
        return Patch(x, y, across_x, across_y, end_x - x, end_y - y, _MOST_TAPS)


class _Run:
    """A run is an unbroken strip of one rail. It grows at either end, since a camera may go either way."""

    def __init__(self, leg: int, sight: _Sight, mm_per_pixel: float, chunks: List[Chunk]) -> None:
        self.leg, self._sight, self._chunks = leg, sight, chunks
        tile = sight.rail.tiles[len(sight.rail.tiles) // 2]
        pixels_per_mm = (sight.rail.width or tile.breadth) / (1000 * RAIL_HEAD_M)
        scale = min(1.0, 1 / (mm_per_pixel * pixels_per_mm))  # it is never finer than the camera's picture
        self._rows_per_tile = max(1.0, tile.length * scale)
        self._columns = max(1, round(tile.breadth * BREADTH_TILES * scale))
        self._open: Optional[Chunk] = None
        self._shown = self._rows_of(sight)  # by the latest frame
        self._low = self._high = self._shown[0]  # the rows that have been cut
        self.cut_the_rest()

    def _rows_of(self, sight: _Sight) -> Tuple[int, int]:
        start, end = sight.limits
        return math.ceil(start * self._rows_per_tile), math.floor(end * self._rows_per_tile)

    def go_on(self, sight: _Sight) -> bool:
        """Returns False if this frame does not join on, and then the run is over."""
        low, high = self._rows_of(sight)
        uncut_low, uncut_high = self._shown[0] < self._low, self._shown[1] > self._high
        is_turning_back = (uncut_low and low > self._shown[0]) or (uncut_high and high < self._shown[1])
        if is_turning_back or low > self._high or high < self._low:
            self.cut_the_rest()
            if low > self._high or high < self._low:
                return False
        self._sight, self._shown = sight, (low, high)
        middle, least = (low + high) // 2, _LEAST_LAG * (high - low)
        if middle - self._high >= least:
            self._cut(self._high, min(high, 2 * middle - self._high))
        elif self._low - middle >= least:
            self._cut(max(low, 2 * middle - self._low), self._low)
        return True

    def cut_the_rest(self) -> None:
        """Cuts all that the latest frame shows beyond the strip."""
        low, high = self._shown
        if high > self._high:
            self._cut(self._high, high)
        if low < self._low:
            self._cut(low, self._low)

    def _cut(self, first: int, last: int) -> None:
        step, sight = math.ceil(_STRAIGHT_TILES * self._rows_per_tile), self._sight
        for row in range(first, last, step)[:: 1 if first >= self._high else -1]:
            rows = min(step, last - row)
            start, end = row / self._rows_per_tile, (row + rows) / self._rows_per_tile
            pixels = resampled(sight.picture, sight.patch(start, end), self._columns, rows, sight.picture.is_grey)
            self._join(Chunk(self.leg, sight.rail.number, start, end, [pixels], [sight.position]))
        self._low, self._high = min(self._low, first), max(self._high, last)

    def _join(self, piece: Chunk) -> None:
        chunk = self._open
        if chunk and (chunk.end - chunk.start) * self._rows_per_tile < _MOST_ROWS:
            first, second = (chunk, piece) if piece.start > chunk.start else (piece, chunk)
            if first.end == second.start and first.pieces[0].ndim == second.pieces[0].ndim:
                pieces, frames = first.pieces + second.pieces, first.frames + second.frames
                self._open = first._replace(end=second.end, pieces=pieces, frames=frames)
                return
        self.close_chunk()
        self._open = piece

    def close_chunk(self) -> None:
        if self._open:
            self._chunks.append(self._open)
        self._open = None


class StripCutter:
    """Cuts the strips of one stream. Give it the frames that show track, in order. At 0 mm it cuts none."""

    def __init__(self, mm_per_pixel: float) -> None:
        self._mm_per_pixel = mm_per_pixel
        self._runs: Dict[int, _Run] = {}  # by the rail's number
        self._chunks: List[Chunk] = []

    def add(self, result: Result, reading: OdometerReading, position: FramePosition) -> None:
        picture = None if result.is_carried else result.frame.picture  # its place is only reckoned
        if not self._mm_per_pixel or picture is None or position.time_s is None or not result.view.along_rail:
            return
        for rail in result.view.rails:
            sight, run = _Sight(picture, rail, reading.position, position), self._runs.get(rail.number)
            if not (run and run.leg == reading.leg and run.go_on(sight)):
                self._end_run(rail.number)
                self._runs[rail.number] = _Run(reading.leg, sight, self._mm_per_pixel, self._chunks)
        if len(self._runs) > len(result.view.rails):
            for number in set(self._runs) - {rail.number for rail in result.view.rails}:
                self._runs[number].cut_the_rest()
                if self._runs[number].leg != reading.leg:
                    self._end_run(number)

    def cut_the_rest(self) -> None:
        """Cuts all that the latest frames show. Call it when the next frame that shows track may be long in coming."""
        for run in self._runs.values():
            run.cut_the_rest()

    def _end_run(self, rail: int) -> None:
        if rail in self._runs:
            run = self._runs.pop(rail)
            run.cut_the_rest()
            run.close_chunk()

    def take_chunks(self) -> List[Chunk]:
        """Returns all that was cut since the last call."""
        for run in self._runs.values():
            run.close_chunk()
        taken = list(self._chunks)
        self._chunks.clear()
        return taken
