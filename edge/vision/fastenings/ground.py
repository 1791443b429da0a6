"""This module lays axes on the ground under a rail, and measures how far that ground moves between two frames."""

import functools
import math
from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

from edge.core.view import Rail
from edge.vision.log_levels import LOG_LEVELS
from engines.patch import Patch, Point
from engines.picture import Picture
from engines.resample import resampled

_NARROWEST_HEAD_PX = 16
# These lengths are in head widths.
_LEAST_ROOM, _SHORTEST_VIEW, _LONGEST_VIEW, _GRAIN_REACH = 1.6, 2.5, 32, 3.5
_LINES, _MOST_STEPS, _STEPS_PER_HEAD = 40, 160, 9
_IS_GROUND = (np.abs(np.linspace(-_GRAIN_REACH, _GRAIN_REACH, _LINES)) > 0.7).astype(np.float32)[:, None]
_LEAST_OVERLAP, _LEAST_SIGNIFICANCE, _STILL_LIKENESS = 0.12, 7.0, 0.45
_RIVAL = 0.7  # a match this good, beside the best, is taken if it lies nearer to what was expected


class GroundAxes(NamedTuple):
    """These axes start on a rail's centre line, in the middle of the picture. Lengths are in its pixels."""

    origin: Point
    along: Point
    across: Point  # towards the right of the tiles
    view_px: float  # the length of rail in view
    size: Tuple[int, int]  # of the picture

    @classmethod
    @functools.lru_cache(maxsize=16)  # a rail that lies still has the same in each frame
    def of(cls, rail: Rail, turned: bool, size: Tuple[int, int]) -> "Optional[GroundAxes]":
        """Return None unless the picture shows ground beside the rail."""
        if rail.width < _NARROWEST_HEAD_PX or max(size) < _SHORTEST_VIEW * rail.width:
            return None
        (first_x, first_y), (last_x, last_y) = rail.points[0], rail.points[-1]
        length = math.hypot(last_x - first_x, last_y - first_y) or 1.0
        x, y = (last_x - first_x) / length, (last_y - first_y) / length
        across = (-y, x) if turned else (y, -x)
        view_px, breadth = (min(size[0] / (abs(a) + 1e-6), size[1] / (abs(b) + 1e-6)) for a, b in ((x, y), across))
        if breadth < 2 * _LEAST_ROOM * rail.width or view_px < _SHORTEST_VIEW * rail.width:
            return None
        points = [(px - size[0] / 2, py - size[1] / 2) for px, py in rail.points]
        alongs, asides = ([px * a + py * b for px, py in points] for a, b in ((x, y), across))
        aside = float(np.interp(0, alongs, asides))
        return cls((size[0] / 2 + aside * across[0], size[1] / 2 + aside * across[1]), (x, y), across, view_px, size)

    def patch(self, across: Point, along: Point) -> Patch:
        """Return the ground between two distances across and two along."""
        return Patch(*self.origin, *self.across, *self.along, most_taps=2).part(across, along)

    def shows(self, across: float, along: float = 0.0) -> bool:
        """Tell whether the ground at those distances from the origin is in the picture."""
        axes = zip(self.origin, self.across, self.along, self.size)
        return all(0 <= at + across * first + along * second < most for at, first, second, most in axes)

    def moved_aside(self, pixels: float) -> "GroundAxes":
        return self._replace(
            origin=(self.origin[0] + pixels * self.across[0], self.origin[1] + pixels * self.across[1])
        )


class GroundShift(NamedTuple):
    """This is how far a view has moved over the ground, in pixels."""

    along: float
    aside: float  # by which the later axes have to be moved, to lie on the ground as the earlier ones do


class Grain:
    """The grain is the pattern of the ground in one frame, by which the next frame is placed."""

    def __init__(self, picture: Picture, axes: GroundAxes, head_px: float, view_px: float) -> None:
        self.length_px, reach = min(view_px, _LONGEST_VIEW * head_px), _GRAIN_REACH * head_px
        self._line_px = 2 * reach / _LINES
        # A near camera's wide lens bends the ground, so that only its coarser pattern matches.
        length = self._length = min(_MOST_STEPS, 4 * round(_STEPS_PER_HEAD * self.length_px / head_px / 4))
        upright = axes.patch((-reach, reach), (-self.length_px / 2, self.length_px / 2))
        pixels = resampled(picture, upright._replace(most_taps=max(2, round(head_px / 48))), _LINES, length, grey=True)
        levels = cv2.LUT(cv2.transpose(pixels), LOG_LEVELS)  # the DFT works on rows
        inside = _inside(upright, length, picture.size)  # the picture's own edges would match at a standstill
        if inside is None:
            grain = (levels - cv2.blur(levels, (9, 1))) * _IS_GROUND
        else:
            usual = cv2.blur(levels * inside, (9, 1)) / (cv2.blur(inside, (9, 1)) + 1e-6)
            grain = (levels - usual) * inside * _IS_GROUND
        padded = np.zeros((_LINES, cv2.getOptimalDFTSize(2 * length)), np.float32)
        padded[:, :length] = grain / cv2.sqrt(cv2.blur(grain * grain, (15, 5)) + 2e-4)
        self._power = cv2.norm(padded) ** 2 / length
        self._spectrum = cv2.dft(padded, flags=cv2.DFT_ROWS)

    def shift_to(self, later: "Grain", expected_px: float, may_be_aside: bool) -> Optional[GroundShift]:
        """Return None if the frames are not seen to overlap. Unless it `may_be_aside`, the first match is taken."""
        step_px, matches = self.length_px / self._length, []
        for aside in (0, 1, -1, 2, -2):
            match = self._match(later, expected_px / step_px, aside)
            if match:
                matches.append((match[0], GroundShift(match[1] * step_px, aside * self._line_px)))
                if not may_be_aside:
                    break
        return max(matches)[1] if matches else None

    def _match(self, later: "Grain", expected: float, aside: int) -> Optional[Tuple[float, float]]:
        """Return the likeness and the shift."""
        own, others = self._spectrum[2:-2], later._spectrum[2 + aside : _LINES - 2 + aside]
        product = cv2.reduce(cv2.mulSpectrums(own, others, cv2.DFT_ROWS, conjB=True), 0, cv2.REDUCE_SUM)
        sums = cv2.idft(product, flags=cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[0]
        shifts, overlap, least = _shifts(self._length, len(sums))
        likeness = sums / (overlap * (math.sqrt(self._power * later._power) + 1e-6))
        is_expected = np.abs(shifts - expected) < 0.25 * abs(expected)  # where there is less room for chance
        sure = np.flatnonzero(likeness > np.where(is_expected, 0.6 * least, least)).tolist()
        near = {at: likeness.take([at - 1, at, at + 1], mode="wrap").tolist() for at in sure}
        # A peak that lies between two steps shares its height between them.
        peaks = {at: top + max(low, high, 0) / 2 for at, (low, top, high) in near.items() if top >= max(low, high)}
        if not peaks:
            return None
        # Sleepers are all alike, so the next one matches too. So does the vehicle's own shadow, which stands still.
        best = max(peaks.values())
        rivals = [at for at, height in peaks.items() if height >= _RIVAL * best]
        peak = min(rivals, key=lambda at: abs(shifts[at] - expected))
        low, top, high = near[peak]
        return peaks[peak], float(shifts[peak]) + (low - high) / min(2 * (low - 2 * top + high), -1e-6)


def _inside(patch: Patch, length: int, size: Tuple[int, int]) -> Optional[np.ndarray]:
    """Return 1 for each of the grain's pixels that lies wholly in the picture and otherwise 0, or None if all do."""
    if all(-2 < value < most + 2 for corner in patch.corners for value, most in zip(corner, size)):
        return None
    to_picture = np.array([np.divide(patch[4:6], length), np.divide(patch[2:4], _LINES)])
    corners = np.array([(0, 0), (size[0], 0), size, (0, size[1])]) - patch[:2]
    mask = np.zeros((_LINES, length), np.float32)
    cv2.fillConvexPoly(mask, (corners.dot(np.linalg.inv(to_picture)) - 0.5).round().astype(np.int32), 1.0)
    return cv2.erode(mask, np.ones((3, 3), np.uint8))


@functools.lru_cache(maxsize=8)
def _shifts(length: int, padded: int) -> Tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each shift, the overlap that it leaves, and the likeness that is more than chance there."""
    shifts = np.fft.fftfreq(padded, 1 / padded)
    overlap = np.maximum(length - np.abs(shifts), 1)
    least = np.where(overlap > _LEAST_OVERLAP * length, _LEAST_SIGNIFICANCE / np.sqrt(overlap * _LINES), np.inf)
    least[np.abs(shifts) <= 1] = np.maximum(least[0], _STILL_LIKENESS)  # shadows and glints stand still, too
    return shifts, overlap, least
