"""This module finds one sleeper after another in the strip of ground, and learns anew where the track changes."""

import collections
import statistics
from typing import Deque, Iterator, NamedTuple, Optional, Tuple

import numpy as np

from edge.vision.fastenings.edges import EITHER_WAY, edges, evened, mirrored
from edge.vision.fastenings.layout import CELL, HEAD, MIDDLE, Layout, learn_layout
from edge.vision.fastenings.strip import GroundStrip

# Lengths here are in cells.
_FIRST_LESSON, _NEXT_LESSON, LONGEST_LESSON = 56 * HEAD, 28 * HEAD, 140 * HEAD
_LEAST_MATCH, _SHARE_OF_USUAL, _SHARE_WHEN_LOST = 0.16, 0.33, 0.5
_SOONEST, _LATEST = 0.6, 1.5  # spacings after the sleeper before
_SHORT_GAP = 4  # sleepers; a longer one may be a crossing or a bridge, where no fastening is to be expected
_LEARNING_RATE = 0.08


class Sleeper(NamedTuple):
    """This is a sleeper's place in the strip."""

    row: float
    layout: Layout
    is_seen: bool = True  # otherwise only the spacing says that it is there
    is_expected: bool = True  # it lies close to sleepers that were seen


class SleeperFinder:
    """Finds the sleepers of one rail. What it has learned outlasts a strip."""

    def __init__(self) -> None:
        self.layout: Optional[Layout] = None
        self._matches: Deque[float] = collections.deque(maxlen=15)
        self._steps: Deque[float] = collections.deque(maxlen=9)
        self.begin(0)

    def begin(self, row: int) -> None:
        """Start on a strip whose first row is `row`."""
        self._first_row, self._start = row, 0
        self._ground = np.empty((0, 2 * MIDDLE, 3), np.float32)
        self._is_in_view: Optional[np.ndarray] = None
        self._last: Optional[float] = None  # the latest sleeper
        self._is_lost = False  # `_last` was not seen, and lies far from any that was
        self._searched, self._lesson_at, self._failures = 0.0, _FIRST_LESSON, 0

    @property
    def _end(self) -> int:
        return self._start + len(self._ground)

    @property
    def first_needed_row(self) -> int:
        return self._first_row + CELL * self._start

    def advance(self, strip: GroundStrip, is_last: bool) -> Iterator[Sleeper]:
        """Yield the sleepers that the strip's new rows have settled."""
        first = self._first_row + CELL * self._end
        count = (strip.end - first) // CELL
        if count > 0:
            if self._is_in_view is None:
                self._is_in_view = _columns_in_view(strip)
            new = evened(edges(strip.rows(first, first + CELL * count), CELL)) * self._is_in_view
            self._ground = np.concatenate([self._ground, new])
        yield from self._follow(is_last)
        if (is_last or self._end >= self._lesson_at) and self._learn():
            yield from self._follow(is_last)
        yield from self._give_up(is_last)
        spacing = self.layout.spacing if self.layout else 0
        keep = self._end - LONGEST_LESSON if self._last is None else int(self._last - spacing)
        if keep > self._start:
            self._ground, self._start = self._ground[keep - self._start :], keep

    def _learn(self) -> bool:
        since = self._start if self._last is None or not self.layout else int(self._last + self.layout.spacing / 2)
        if self.layout and self._end - since < 4 * self.layout.spacing:
            return False
        layout = learn_layout(self._ground[max(since - self._start, 0) :])
        self._failures = 0 if layout else self._failures + 1
        self._lesson_at = self._end + _NEXT_LESSON * min(1 + self._failures // 4, 4)
        if layout:
            self.layout, self._searched = layout, since
            self._matches.clear()
            self._steps.clear()
        return layout is not None

    def _follow(self, is_last: bool) -> Iterator[Sleeper]:
        while self.layout:
            spacing, last = self._spacing, self._last
            soonest = self._start + 0.12 * spacing if last is None else last + _SOONEST * spacing
            is_next = last is not None and self._searched <= soonest and not self._is_lost
            low = max(soonest, self._searched)
            high = low + (_LATEST - _SOONEST) * spacing
            if not is_last and high + len(self.layout.sleeper) > self._end:
                return
            high = min(high, self._end - 0.15 * spacing)
            if high - low < 1:
                return
            place, match, is_mirrored = self._best_match(low, high)
            usual = statistics.median(self._matches) if self._matches else 0.6
            if match < max(_LEAST_MATCH, usual * (_SHARE_OF_USUAL if is_next else _SHARE_WHEN_LOST)):
                self._searched = high
                continue
            if is_next and last is not None:
                self._steps.append(place - last)
            yield from self._unseen_before(place)
            self._remember(place, match, is_mirrored)
            yield self._sleeper(place)

    @property
    def _spacing(self) -> float:
        assert self.layout
        return statistics.median([*self._steps, self.layout.spacing, self.layout.spacing])

    def _window(self, first: int, count: int) -> np.ndarray:
        ground = self._ground.take(np.arange(first, first + count) - self._start, axis=0, mode="clip")
        return ground.reshape(count, -1)

    def _best_match(self, low: float, high: float) -> Tuple[float, float, bool]:
        """Return the place between these two that looks most like a sleeper, its correlation, and if it is mirrored."""
        assert self.layout
        sleeper, first = self.layout.sleeper, int(low) - 2
        length, count = len(sleeper), int(high) + 3 - first
        rows = self._window(first - length // 2, count + length - 1)
        rows -= rows.mean(axis=0)
        windows = np.arange(count)[:, None] + np.arange(length)
        ways = (each.reshape(length, -1) for each in (sleeper, mirrored(sleeper)))
        sums = np.array([rows.dot(each.T)[windows, np.arange(length)].sum(axis=1) for each in ways])
        powers = np.einsum("ij,ij->i", rows, rows)[windows].sum(axis=1)
        matches = sums / (np.sqrt(powers) * np.linalg.norm(sleeper) + 1e-6)
        inner = matches[:, 1:-1]
        is_peak = (inner >= matches[:, :-2]) & (inner >= matches[:, 2:])
        if not is_peak.any():
            return low, 0.0, False
        way, before = divmod(int(np.where(is_peak, inner * EITHER_WAY[:, None], -1).argmax()), count - 2)
        below, top, above = matches[way, before : before + 3].tolist()
        return first + before + 1 + (below - above) / min(2 * (below - 2 * top + above), -1e-6), top, bool(way)

    def _remember(self, place: float, match: float, is_mirrored: bool) -> None:
        assert self.layout
        sleeper = self.layout.sleeper
        seen = self._window(round(place) - len(sleeper) // 2, len(sleeper)).reshape(sleeper.shape)
        seen = mirrored(seen) if is_mirrored else seen
        sleeper += _LEARNING_RATE * (seen - seen.mean(axis=0) - sleeper)
        self._matches.append(match)
        self._last, self._searched, self._is_lost = place, place, False
        self._lesson_at, self._failures = int(place + 6 * self._spacing), 0

    def _unseen_before(self, place: float) -> Iterator[Sleeper]:
        spacing, last = self._spacing, self._last
        if last is None:
            count, step = min(int((place - self._start) / spacing - 0.3), 2), spacing
        else:
            count = round((place - last) / spacing) - 1
            step = (place - last) / max(count + 1, 1)
        is_expected = last is not None and count <= _SHORT_GAP and not self._is_lost
        for number in range(count, 0, -1):
            yield self._sleeper(place - number * step)._replace(is_seen=False, is_expected=is_expected)

    def _give_up(self, is_last: bool) -> Iterator[Sleeper]:
        """Yield the places that have waited for the next sleeper for as long as they can."""
        while self._last is not None and self._end - self._last > (1.5 * self._spacing if is_last else LONGEST_LESSON):
            self._last, self._is_lost = self._last + self._spacing, True
            yield self._sleeper(self._last)._replace(is_seen=False, is_expected=False)

    def _sleeper(self, place: float) -> Sleeper:
        assert self.layout
        return Sleeper(self._first_row + CELL * place, self.layout)


def _columns_in_view(strip: GroundStrip) -> np.ndarray:
    """Return 0 for each column that the picture's edge cuts. That edge comes again with each frame, like a sleeper."""
    axes, cell_px = strip.bands[-1].axes, CELL * strip.pixel
    reaches = (abs(column + 0.5) + 1 for column in range(-MIDDLE, MIDDLE))
    across = [reach * cell_px * (1 if column >= MIDDLE else -1) for column, reach in enumerate(reaches)]
    return np.array([[all(axes.shows(each, way * axes.view_px / 5) for way in (-1, 1))] for each in across], np.float32)
