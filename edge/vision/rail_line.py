"""This module describes a rail head's centre line and width in one picture."""

import math
from typing import List, NamedTuple, Optional, Tuple

import numpy as np

from engines.patch import Point

Size = Tuple[int, int]
Stretch = Tuple[float, float]
_STRAIGHT_UP_TO, _BOWED_UP_TO = 3.0, 60.0  # lengths in head widths; a longer rail may bend more than once
_OUTLIER = 0.3  # in head widths


class Axes(NamedTuple):
    """Axes give coordinates along and across a rail, in pixels from the middle of the picture."""

    middle_x: float
    middle_y: float
    along_x: float
    along_y: float
    # A rail that was found lying across the picture is mirrored, as if the picture's rows and columns were swapped.
    turned: bool

    @classmethod
    def towards(cls, size: Point, direction: Point, like: "Optional[Axes]" = None) -> "Axes":
        """Return axes that point down or to the right, or else the same way as `like`."""
        x, y = (value / math.hypot(*direction) for value in direction)
        turned = like.turned if like else abs(x) > abs(y)
        agreement = x * like.along_x + y * like.along_y if like else x if turned else y
        return cls(size[0] / 2, size[1] / 2, *((x, y) if agreement >= 0 else (-x, -y)), turned)

    @property
    def normal(self) -> Point:
        return (-self.along_y, self.along_x) if self.turned else (self.along_y, -self.along_x)

    def point(self, along: float, across: float) -> Point:
        middle_x, middle_y, x, y, turned = self
        across = -across if turned else across
        return middle_x + along * x + across * y, middle_y + along * y - across * x

    def of(self, points: np.ndarray) -> np.ndarray:
        """Return the distances along, then the distances across, of an array of points."""
        return np.dot([self[2:4], self.normal], (points - self[:2]).T)


class RailLine(NamedTuple):
    """A rail line is a rail head as one picture shows it. Lengths are in its pixels, along and across `axes`."""

    axes: Axes
    curve: Tuple[float, ...]  # a polynomial from the distance along to the distance across, highest power first
    width: float  # half way along
    taper: float  # the change in the width's logarithm for each pixel along
    stretches: Tuple[Stretch, ...]  # where the head is seen, in order
    confidence: float = 0.0  # the follow network's, in this picture
    support: float = 0.0  # the search network's, when the line was found
    widening: float = 1.0  # by which the follow network's widths are corrected, after the search's

    @property
    def start(self) -> float:
        return self.stretches[0][0]

    @property
    def end(self) -> float:
        return self.stretches[-1][1]

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def seen_length(self) -> float:
        return sum(end - start for start, end in self.stretches)

    def across(self, along: float) -> float:
        """Return the centre line's distance across. Past its ends, the line goes straight on."""
        stretches = self.stretches  # this runs hundreds of times a frame, and so spares the properties
        start, end = stretches[0][0], stretches[-1][1]
        within = start if along < start else end if along > end else along
        value = slope = 0.0
        for coefficient in self.curve:
            value, slope = value * within + coefficient, slope * within + value
        return value + slope * (along - within)

    def at(self, along: float) -> Point:
        return self.axes.point(along, self.across(along))

    def width_at(self, along: float) -> float:
        start, end = self.start, self.end
        return self.width * math.exp(self.taper * (min(max(along, start), end) - (start + end) / 2))

    def direction_between(self, start: float, end: float) -> Point:
        (x0, y0), (x1, y1) = self.at(start), self.at(end)
        length = math.hypot(x1 - x0, y1 - y0)
        return (x1 - x0) / length, (y1 - y0) / length

    def points(self) -> Tuple[Point, ...]:
        steps = 2 * len(self.curve) - 3
        return tuple(self.at(self.start + (self.end - self.start) * step / steps) for step in range(steps + 1))

    def within(self, size: Size, margins: Point = (0.0, 0.0)) -> Stretch:
        """Return where the line, drawn on past its ends, is inside the picture less the margins. It may be reversed."""
        first, last = self.at(self.start), self.at(self.end)
        low, high = -math.inf, math.inf
        for origin, end, length, margin in zip(first, last, size, margins):
            rate = (end - origin) / (self.end - self.start) or 1e-12
            entry, leave = ((edge - origin) / rate for edge in (margin, length - margin)[:: 1 if rate > 0 else -1])
            low, high = max(low, entry), min(high, leave)
        return self.start + low, self.start + high

    def aligned_with(self, like: Axes) -> "RailLine":
        """Return the same line, on axes that point the way that `like` does and have its handedness."""
        axes = Axes.towards((2 * like.middle_x, 2 * like.middle_y), (self.axes.along_x, self.axes.along_y), like)
        forwards = 1 if axes.along_x * self.axes.along_x + axes.along_y * self.axes.along_y > 0 else -1
        sideways = forwards if axes.turned == self.axes.turned else -forwards
        curve = [sideways * value * forwards**power for power, value in enumerate(reversed(self.curve))]
        stretches = self.stretches if forwards > 0 else tuple((-end, -start) for start, end in self.stretches[::-1])
        return self._replace(axes=axes, curve=tuple(curve[::-1]), taper=forwards * self.taper, stretches=stretches)

    def distance_to(self, other: "RailLine") -> float:
        """Return how far the other line's points lie from this line, on average."""
        along, across = self.axes.of(np.array(other.points())).tolist()
        return sum(abs(self.across(s) - n) for s, n in zip(along, across)) / len(along)

    def angle_to(self, other: "RailLine") -> float:
        return math.acos(min(1.0, abs(self.axes.along_x * other.axes.along_x + self.axes.along_y * other.axes.along_y)))

    @classmethod
    def from_json(cls, data: dict) -> "RailLine":
        stretches = tuple((start, end) for start, end in data["stretches"])
        return cls(**{**data, "axes": Axes(**data["axes"]), "curve": tuple(data["curve"]), "stretches": stretches})


def main_direction(points: np.ndarray) -> Point:
    spread = points - points.mean(axis=0)
    (xx, xy), (_, yy) = spread.T.dot(spread).tolist()
    angle = math.atan2(2 * xy, xx - yy) / 2
    return math.cos(angle), math.sin(angle)


def fit_curve(
    along: np.ndarray, across: np.ndarray, weights: np.ndarray, width: float
) -> Tuple[List[float], np.ndarray]:
    """Return the polynomial through the points, and which of them lie on it."""
    length = max(float(along.max() - along.min()), 1.0)
    degree = 1 if length < _STRAIGHT_UP_TO * width or len(along) < 5 else 2 if length < _BOWED_UP_TO * width else 4
    powers = np.arange(degree, -1, -1)
    terms = np.vander(along / length, degree + 1)
    trust = weights
    for _ in range(4):
        weighted = terms.T * trust
        curve = np.linalg.solve(weighted.dot(terms) + 1e-9 * np.eye(degree + 1), weighted.dot(across))
        misses = np.abs(terms.dot(curve) - across) / (_OUTLIER * width)
        if misses.max() < 0.5:
            break
        trust = weights / (1 + 4 * misses**2) ** 2
    return (curve / length**powers).tolist(), misses < 1
