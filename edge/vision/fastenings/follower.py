"""This module follows the ground beside one rail from frame to frame, and hands its sleepers on to be judged."""

import math
from typing import List, NamedTuple, Optional, Tuple

import numpy as np

from edge.core.fastenings import Bookmark, Fastening, FrameKey
from edge.vision.fastenings.counter import FasteningCounter, Namer
from edge.vision.fastenings.ground import Grain, GroundAxes
from edge.vision.fastenings.layout import CELL
from edge.vision.fastenings.sleepers import SleeperFinder
from edge.vision.fastenings.strip import ROWS_PER_HEAD, GroundStrip
from engines.picture import Picture

_MOST_FRAMES_A_STEP, _MOST_VIEW_A_STEP = 6, 0.33  # frames are passed over while the ground has moved less
_PATIENCE = 8  # frames that show no known ground, after which the strip ends
_MOST_COASTED, _FRUITLESS = 2, 12  # frames, and sleepers
_OTHER_SCALE, _JUMP, _LONGEST_DOUBT = 1.6, 0.3, 45  # a ratio of head widths, a share of one, and frames
_ROWS_A_ROUND = 12 * ROWS_PER_HEAD  # the strip is searched this much at a time, since each call has its own cost


class Sighting(NamedTuple):
    """A sighting is one rail in one frame."""

    frame: FrameKey
    picture: Picture
    axes: GroundAxes
    head_px: float


class _Anchor(NamedTuple):
    sighting: Sighting
    grain: Grain
    travelled_px: float


class RailFollower:
    """Counts the fastenings of one rail. Give it every frame of one stream, in order."""

    def __init__(self, rail: int, name: Namer, counted_to: Optional[Bookmark] = None) -> None:
        """A resumed survey has the fastenings up to `counted_to` already."""
        self._sleepers, self._counter = SleeperFinder(), FasteningCounter(rail, name)
        self._counted_to, self._counted_row = counted_to, math.inf if counted_to else -math.inf
        self._anchor: Optional[_Anchor] = None  # the latest frame whose place is known
        self._passed: Optional[Sighting] = None  # a later one that was not looked at
        self._strip: Optional[GroundStrip] = None
        self._head_px = self._view_px = 0.0
        self._speed_px: Optional[float] = None
        self._frames = self._misses = self._coasted = self._doubted = self._searched_row = 0
        self._has_seen_behind = False  # the ground behind the next strip's first frame may be counted already

    @property
    def has_learned(self) -> bool:
        return self._counter.has_learned

    @property
    def latest_frame(self) -> Optional[FrameKey]:
        """Give the last frame that has been placed."""
        return self._anchor.sighting.frame if self._anchor else None

    @property
    def oldest_frame(self) -> Optional[FrameKey]:
        """Give the first frame that a fastening which is still to come may name."""
        first = self._strip.bands[0].frame if self._strip and self._strip.bands else None
        frames = self._counter.oldest_frame, first, self.latest_frame
        return min(filter(None, frames), default=None)

    def add(self, frame: FrameKey, sighting: Optional[Sighting], dropped: int = 0) -> List[Fastening]:
        """Return the fastenings that are now judged. `sighting` is None if the frame does not show this rail."""
        self._frames += 1 + dropped
        is_bookmark = self._counted_to is not None and self._counted_to.is_at(frame)
        if sighting is None:
            self._misses += 1
            found = self._end_strip(False) if self._anchor and self._misses > _PATIENCE else []
        elif is_bookmark or self._is_due(sighting):
            found = self._look(sighting)
        else:
            self._passed, found = sighting, []
        if is_bookmark:
            self._pass_bookmark()
        return found

    def finish(self) -> List[Fastening]:
        """Return all that are left, with those that lie ahead in the last frame."""
        return self._end_strip(True)

    def _is_due(self, sighting: Sighting) -> bool:
        anchor = self._anchor
        if anchor is None or self._speed_px is None or self._misses or self._coasted:
            return True
        is_far = (self._frames + 1) * abs(self._speed_px) > _MOST_VIEW_A_STEP * anchor.grain.length_px
        return is_far or self._frames >= _MOST_FRAMES_A_STEP or sighting.frame.source != anchor.sighting.frame.source

    def _look(self, sighting: Sighting) -> List[Fastening]:
        anchor = self._anchor
        if anchor is None:
            return self._begin(sighting)
        if self._doubted > _LONGEST_DOUBT:
            return self._end_strip(False) + self._begin(sighting)
        if self._step(sighting, self._frames):
            return self._search(is_last=False)
        self._misses += 1
        is_other_film = sighting.frame.source != anchor.sighting.frame.source
        has_left = self._frames * abs(self._speed_px or 0.0) > self._view_px
        if is_other_film or has_left or self._misses > _PATIENCE or (self._strip is None and self._misses > 1):
            return self._end_strip(is_other_film or has_left) + self._begin(sighting)
        return []

    def _begin(self, sighting: Sighting) -> List[Fastening]:
        if not 1 / _OTHER_SCALE < self._head_px / sighting.head_px < _OTHER_SCALE:
            self._head_px, self._sleepers = sighting.head_px, SleeperFinder()
        self._view_px = sighting.axes.view_px
        self._anchor = _Anchor(sighting, self._grain(sighting), 0.0)
        self._frames, self._misses, self._doubted, self._passed = 0, 0, 0, None
        return []

    def _grain(self, sighting: Sighting) -> Grain:
        return Grain(sighting.picture, sighting.axes, self._head_px, self._view_px)

    def _step(self, sighting: Sighting, frames: int) -> bool:
        """Place a frame against the anchor, and add its new ground to the strip."""
        anchor, placed = self._anchor, self._placed(sighting, frames)
        if anchor and not placed and self._may_coast(sighting, frames):
            placed = sighting, self._grain(sighting), frames * (self._speed_px or 0.0)
            self._coasted += 1
        elif placed:
            self._coasted = 0
        if anchor is None or placed is None:
            return False
        sighting, grain, shift = placed
        self._speed_px, self._frames, self._misses, self._passed = shift / frames, 0, 0, None
        if abs(shift) < self._head_px / 4:  # the anchor stays, since the errors of tiny steps would add up
            return True
        if self._strip is None:
            self._strip = self._new_strip(1 if shift > 0 else -1)
            self._extend(anchor, abs(shift))
        self._anchor = _Anchor(sighting, grain, anchor.travelled_px + shift)
        self._extend(self._anchor, abs(shift))
        return True

    def _may_coast(self, sighting: Sighting, frames: int) -> bool:
        """A blurred frame or two may be placed by the speed before them."""
        if self._strip is None or self._anchor is None or self._coasted >= _MOST_COASTED:
            return False
        is_near = frames * abs(self._speed_px or 0.0) < self._view_px / 2 and frames <= _MOST_FRAMES_A_STEP
        return is_near and sighting.frame.source == self._anchor.sighting.frame.source

    def _placed(self, sighting: Sighting, frames: int) -> Optional[Tuple[Sighting, Grain, float]]:
        """Return the frame with the axes that match, its grain, and how far it lies from the anchor."""
        assert self._anchor
        (before, earlier, _), expected = self._anchor, frames * (self._speed_px or 0.0)
        # For a while the finder may take the foot's edge for the head. The ground then shows where the rail still is.
        has_jumped = math.hypot(*np.subtract(sighting.axes.origin, before.axes.origin)) > _JUMP * self._head_px
        is_other = has_jumped or not 1 / _OTHER_SCALE < sighting.head_px / self._head_px < _OTHER_SCALE
        self._doubted = self._doubted + frames if is_other else 0
        if has_jumped and self._doubted <= _LONGEST_DOUBT:
            grain = self._grain(sighting._replace(axes=before.axes))
            shift = earlier.shift_to(grain, expected, may_be_aside=True)
            if shift:
                held = sighting._replace(axes=before.axes.moved_aside(shift.aside))
                return held, self._grain(held) if shift.aside else grain, shift.along
        grain = self._grain(sighting)
        shift = earlier.shift_to(grain, expected, may_be_aside=False)
        return (sighting, grain, shift.along) if shift else None

    def _new_strip(self, direction: int) -> GroundStrip:
        behind = 0 if self._has_seen_behind else int(self._view_px / 2 / self._head_px * ROWS_PER_HEAD)
        self._sleepers.begin(-behind)
        self._searched_row = -behind
        return GroundStrip(self._head_px, direction, -behind)

    def _row(self, travelled_px: float) -> float:
        assert self._strip
        return self._strip.direction * travelled_px / self._strip.pixel

    def _extend(self, anchor: _Anchor, step_px: float) -> None:
        assert self._strip
        (frame, picture, axes, _), row = anchor.sighting, self._row(anchor.travelled_px)
        self._strip.extend(frame, picture, axes, row, step_px)

    def _search(self, is_last: bool) -> List[Fastening]:
        strip, anchor = self._strip, self._anchor
        if strip is None or anchor is None or not strip.bands:
            return []
        if not is_last and self._row(anchor.travelled_px) < strip.first_row:
            return self._end_strip(False)  # it has gone back past its start, to new ground
        if not is_last and strip.end - self._searched_row < _ROWS_A_ROUND:
            return []
        self._searched_row, found = strip.end, []
        for sleeper in self._sleepers.advance(strip, is_last):
            self._counter.add(strip, sleeper)
        for sleeper, fastenings in self._counter.settled(is_last):
            if sleeper.row > self._counted_row + 0.4 * CELL * sleeper.layout.spacing:
                found += fastenings
        strip.forget(self._sleepers.first_needed_row)
        if self._counter.unlearned > _FRUITLESS:  # what it took for sleepers may be something else
            self._counter.unlearned, self._sleepers = 0, SleeperFinder()
            self._sleepers.begin(strip.end)
        return found

    def _end_strip(self, with_view_ahead: bool) -> List[Fastening]:
        if self._passed and self._anchor:
            self._step(self._passed, self._passed.frame.sequence - self._anchor.sighting.frame.sequence)
        if with_view_ahead and self._strip and self._anchor:
            self._extend(self._anchor, self._view_px)
        found = self._search(is_last=True)
        self._has_seen_behind = not with_view_ahead and (self._has_seen_behind or self._strip is not None)
        self._anchor = self._passed = self._strip = self._speed_px = None
        self._counted_row = math.inf if self._counted_to else -math.inf
        return found

    def _pass_bookmark(self) -> None:
        assert self._counted_to
        travelled_px = self._counted_to.offset_px + (self._anchor.travelled_px if self._anchor else 0.0)
        # Before the first step the direction is not known, and the bookmark's own has to do.
        direction = self._strip.direction if self._strip else self._counted_to.direction
        self._counted_row = direction * travelled_px * ROWS_PER_HEAD / (self._head_px or 1.0)
        self._counted_to = None
