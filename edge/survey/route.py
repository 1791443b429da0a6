"""A route is the camera's way through a survey's videos, in metres, with the parts that the pictures vouch for."""

import itertools
import math
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.survey.distance import distances_along, without_glitches
from edge.survey.mark import FramePosition

Span = Tuple[float, float]
_STILL_TILES = 0.02
_FRAMES_A_SOURCE = 2.0**32
# The positions may claim this much more than the pictures show, since a receiver errs and so does the scale.
_SLACK_FACTOR, _SLACK_M = 1.5, 5.0
_WANDER_M, _WANDER_M_S = 3.0, 0.3


class Passage(NamedTuple):
    """A passage is the way between two frames, over which the pictures were seen to move as the positions did."""

    first: int  # indexes into the route's frames
    last: int
    leg: Optional[int]  # None in a survey that recorded only its gaps


class Route:
    """A route gives each frame a distance: from the positions if there are any, or else from the pictures' motion.

    Distance falls again where the camera reverses. A step is the way from one frame to the next.
    """

    def __init__(self, frames: Iterable[FramePosition], tile_m: Optional[float], tiles_in_view: float) -> None:
        self.frames = without_glitches(sorted({each.order: each for each in frames}.values(), key=lambda f: f.order))
        self._indexes = {frame.order: index for index, frame in enumerate(self.frames)}
        self._keys = np.array([frame_key(frame) for frame in self.frames])
        self.step_tiles = [_tiles_between(*pair) for pair in zip(self.frames, self.frames[1:])]
        self._beside_gaps = dict(self._views_beside_gaps(tiles_in_view))
        known = self._known_distances()
        self.has_positions = len(known) > 1
        self.is_in_metres = bool(self.frames) and (self.has_positions or bool(tile_m))
        self._tile_m = tile_m or (0.0 if self.has_positions else 1.0)
        self._leg_signs = self._measured_leg_signs(known)
        self.metres = self._all_distances(known)
        low, high = min(known, default=0), max(known, default=0)
        self.is_by_positions = [low <= step < high for step in range(len(self.step_tiles))]
        self.is_measured = [by or tiles is not None for by, tiles in zip(self.is_by_positions, self.step_tiles)]
        self.passages = [passage for steps in self._legs() for passage in self._passages(steps)]

    @property
    def has_lengths(self) -> bool:
        return self.is_in_metres and any(self.is_measured)

    @property
    def measured_by(self) -> str:
        ways = {by_positions for by_positions, is_known in zip(self.is_by_positions, self.is_measured) if is_known}
        return " and ".join(name for name, way in (("positions", True), ("pictures", False)) if way in ways)

    def index_of(self, frame: FramePosition) -> Optional[int]:
        return self._indexes.get(frame.order)

    def at(self, frame: FramePosition) -> float:
        """Returns the distance at any frame of the survey's videos."""
        index = self.index_of(frame)
        return float(np.interp(frame_key(frame), self._keys, self.metres) if index is None else self.metres[index])

    def at_frames(self, frames: Sequence[Tuple[int, int]]) -> np.ndarray:
        """Returns the distances at many frames, each given as its source and its number."""
        return np.interp(np.dot(frames, (_FRAMES_A_SOURCE, 1)), self._keys, self.metres)

    def span(self, first: FramePosition, last: FramePosition) -> Span:
        """Returns the distances that the camera covered between two frames, with any turning point between them."""
        start, end = np.searchsorted(self._keys, [frame_key(first), frame_key(last)], "right")
        values = [self.at(first), self.at(last), *self.metres[start : max(start, end - 1)].tolist()]
        return min(values), max(values)

    def _known_distances(self) -> Dict[int, float]:
        located: Dict[int, Tuple[float, float]] = {}
        latest, has_moved = None, False
        for index, frame in enumerate(self.frames):
            has_moved |= index > 0 and abs(self.step_tiles[index - 1] or 0) >= _STILL_TILES
            if frame.point and not (frame.point == latest and has_moved):  # or else the receiver is stuck
                located[index], latest, has_moved = frame.point, frame.point, False
        if located or any(tiles is not None for tiles in self.step_tiles):
            return dict(zip(located, distances_along(list(located.values()))))
        # Formats 1 and 2 kept what the pictures counted only as chainage.
        return {index: frame.chainage for index, frame in enumerate(self.frames) if frame.chainage is not None}

    def _views_beside_gaps(self, tiles_in_view: float) -> Iterator[Tuple[int, float]]:
        """Yields the last step of each gap that took longer than a view takes to pass, with the length of a view.

        How long such a gap is may be unknown. But the two frames beside it showed half a view each of other rail.
        """
        speed, since = 0.0, None
        for step, (first, second) in enumerate(zip(self.frames, self.frames[1:])):
            tiles, seconds = self.step_tiles[step], (second.time_s or 0.0) - (first.time_s or 0.0)
            if first.source != second.source:
                since = None
            elif tiles and not self.is_still(step) and seconds > 0:
                speed, since = abs(tiles) / seconds, second
            elif tiles is None and since and second.odometer is not None:
                if second.leg != since.leg and speed * ((second.time_s or 0) - (since.time_s or 0)) >= tiles_in_view:
                    yield step, tiles_in_view
                since = None

    def _legs(self) -> Iterator[List[int]]:
        """Yields each run of steps over which the pictures' motion was followed."""
        for is_followed, steps in itertools.groupby(
            range(len(self.step_tiles)), lambda step: self.step_tiles[step] is not None
        ):
            if is_followed:
                yield list(steps)

    def _measured_leg_signs(self, known: Dict[int, float]) -> Dict[Optional[int], float]:
        """Tells for each leg with positions whether distance rises or falls with its odometer."""
        signs = {}
        for steps in self._legs():
            pairs = [(self.frames[n].odometer or 0, known[n]) for n in [*steps, steps[-1] + 1] if n in known]
            if pairs and max(pairs)[1] != min(pairs)[1]:
                signs[self.frames[steps[0]].leg] = math.copysign(1, max(pairs)[1] - min(pairs)[1])
        return signs

    def _all_distances(self, known: Dict[int, float]) -> np.ndarray:
        metres, anchors = np.zeros(len(self.frames)), sorted(known) or [0]
        if not self.frames:
            return metres
        metres[anchors] = [known.get(index, 0.0) for index in anchors]
        for start, end in zip(anchors, anchors[1:]):
            if end > start + 1:
                steps = self._fitted_steps(start, end, known[end] - known[start])
                metres[start + 1 : end] = known[start] + steps.cumsum()[:-1]
        first, last = anchors[0], anchors[-1]
        metres[:first] = metres[first] - self._steps_by_pictures(0, first, 1)[::-1].cumsum()[::-1]
        heading = math.copysign(1, metres[last] - metres[anchors[-2]]) if len(anchors) > 1 else 1
        metres[last + 1 :] = metres[last] + self._steps_by_pictures(last, len(metres) - 1, heading).cumsum()
        return metres

    def _steps_by_pictures(self, start: int, end: int, heading: float) -> np.ndarray:
        """Returns the metres of each step between two frames. A leg with no positions is taken to go `heading`."""
        steps: List[float] = []
        for leg, group in itertools.groupby(range(start, end), lambda step: self.frames[step + 1].leg):
            tiles = [self.step_tiles[step] or 0.0 for step in group]
            sign = self._leg_signs.get(leg) or heading * math.copysign(1, max(itertools.accumulate(tiles), key=abs))
            steps += [sign * each * self._tile_m for each in tiles]
        seen = [heading * self._beside_gaps.get(step, 0.0) * self._tile_m for step in range(start, end)]
        return np.array(steps, float) + seen

    def _fitted_steps(self, start: int, end: int, total_m: float) -> np.ndarray:
        """What the pictures leave unexplained between two positions goes first to the steps that they missed."""
        steps, frames = self._steps_by_pictures(start, end, math.copysign(1, total_m)), self.frames[start : end + 1]
        seconds = np.maximum(np.diff([frame.time_s or 0.0 for frame in frames]), 1e-3)
        missed = seconds * [tiles is None for tiles in self.step_tiles[start:end]]
        shares = next(each for each in (missed, np.abs(steps), seconds) if each.any())
        return steps + (total_m - steps.sum()) * shares / shares.sum()

    def _passages(self, steps: Sequence[int]) -> Iterator[Passage]:
        """Yields the passages of one leg. Each ends at a picture that shows rail beyond that of the passage before.

        So a standstill, or a camera that swaps between a few old pictures, is part of the passage that follows it.
        """
        first, metres, ahead_m = steps[0], self.metres, 0.0
        lowest = highest = self.frames[first].odometer or 0.0
        for last in (step + 1 for step in steps):
            start, end = self.frames[first].odometer or 0.0, self.frames[last].odometer or 0.0
            if lowest - _STILL_TILES < end < highest + _STILL_TILES:
                continue
            # The slack is for the whole leg, or else pictures that creep would vouch for a few metres at every step.
            ahead_m += metres[last] - metres[first]
            unexplained_m = max(0.0, abs(ahead_m) - _SLACK_FACTOR * abs(end - start) * self._tile_m)
            ahead_m = math.copysign(min(unexplained_m, _SLACK_M), ahead_m)
            if unexplained_m <= _SLACK_M:
                metres[first:last] = metres[first]
                yield Passage(first, last, self.frames[first].leg)
            first, (lowest, highest) = last, sorted((start, end))
        # Nothing vouches for a standstill at the end. But a slow, small drift is the receiver's, and no track.
        standing = metres[first : steps[-1] + 2]
        seconds = (self.frames[steps[-1] + 1].time_s or 0.0) - (self.frames[first].time_s or 0.0)
        if np.abs(standing - standing[0]).max() <= min(_WANDER_M, _WANDER_M_S * seconds):
            standing[:] = standing[0]

    def is_still(self, step: int) -> bool:
        tiles = self.step_tiles[step]
        return tiles is not None and abs(tiles) < _STILL_TILES


def _tiles_between(first: FramePosition, second: FramePosition) -> Optional[float]:
    if first.odometer is None or second.odometer is None or first.leg != second.leg:
        return None
    return second.odometer - first.odometer


def frame_key(frame: FramePosition) -> float:
    """Returns a number that rises from frame to frame through a whole survey."""
    return frame.source * _FRAMES_A_SOURCE + frame.frame


def union(spans: Iterable[Span]) -> List[Span]:
    joined: List[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def overlap(first: Sequence[Span], second: Sequence[Span]) -> List[Span]:
    """Returns what two unions have in common."""
    shared, own, other = [], 0, 0
    while own < len(first) and other < len(second):
        start, end = max(first[own][0], second[other][0]), min(first[own][1], second[other][1])
        if start < end:
            shared.append((start, end))
        own, other = (own + 1, other) if first[own][1] == end else (own, other + 1)
    return shared
