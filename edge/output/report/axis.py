"""This module chooses the axis of the report's strip chart, and the words for a place on it."""

import bisect
import itertools
from typing import List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.survey.cameras import CameraAccount
from edge.survey.distance import distances_along, without_glitches
from edge.survey.mark import FramePosition, Mark
from edge.survey.reader import Survey
from edge.survey.route import Span, frame_key, union

CHAINAGE, METRES, SECONDS, PHOTOS = "chainage", "metres", "seconds", "photos"
_ENOUGH = 0.5
_JUMP_M = 20.0


class PlaceText(NamedTuple):
    """This is a place in words. An estimate says so, and gives the range in which the place lies."""

    text: str
    is_measured: bool


class ChartAxis:
    """The axis runs along the chainage, or failing that counts metres from the start, seconds or photos."""

    def __init__(self, survey: Survey) -> None:
        self.form = survey.chainage_form
        self.trail = trail = without_glitches(survey.trail)
        self.located = [frame for frame in trail if frame.point]
        self._charted = [frame for frame in trail if frame.chainage is not None]
        self._charted_keys = [frame_key(frame) for frame in self._charted]
        metres = distances_along([frame.point for frame in self.located if frame.point])
        if self._charted and len(self._charted) >= _ENOUGH * len(trail) and not _jumps(self.located, metres):
            self.unit, frames, values = CHAINAGE, self._charted, [frame.chainage or 0.0 for frame in self._charted]
        elif len(self.located) > 1 and len(self.located) >= _ENOUGH * len(trail):
            self.unit, frames, values = METRES, self.located, metres
        elif any(frame.time_s is not None for frame in trail):
            self.unit, frames, values = SECONDS, trail, _elapsed(trail)
        else:
            self.unit, frames, values = PHOTOS, trail, [float(number) for number in range(1, len(trail) + 1)]
        if len(survey.cameras) > 1 and self.unit in (METRES, SECONDS):
            frames, values = _side_by_side(survey.account.cameras, self.unit) or (frames, values)
        self._keys, self._values = np.array([frame_key(frame) for frame in frames] or [0]), np.array(values or [0])
        route = survey.account.route
        self.passages = union(self._between(route.frames[a], route.frames[b]) for a, b, _ in survey.account.passages)

    @property
    def chainage_range(self) -> Optional[Span]:
        chainages = [frame.chainage or 0.0 for frame in self._charted]
        return (min(chainages), max(chainages)) if chainages else None

    def at(self, frame: FramePosition) -> float:
        if self.unit == CHAINAGE and frame.chainage is not None:
            return frame.chainage
        return float(np.interp(frame_key(frame), self._keys, self._values))

    def is_measured(self, frame: FramePosition) -> bool:
        return {CHAINAGE: frame.chainage is not None, METRES: frame.point is not None}.get(self.unit, True)

    def can_draw(self, frame: FramePosition) -> bool:
        """A video's frame lies between its neighbours, but a photo may have been taken anywhere."""
        return self.is_measured(frame) or frame.time_s is not None

    def _between(self, first: FramePosition, last: FramePosition) -> Span:
        start, end = np.searchsorted(self._keys, [frame_key(first), frame_key(last)])
        values = [self.at(first), self.at(last), *self._values[start:end].tolist()]
        return min(values), max(values)

    def span(self, mark: Mark, length_m: Optional[float]) -> Span:
        low, high = self._between(mark.first, mark.last)
        # What was measured on the rail may be far shorter than the camera's way past it.
        half = (length_m or 0) / 2 if mark.extent and self.unit in (CHAINAGE, METRES) else None
        return ((low + high) / 2 - half, (low + high) / 2 + half) if half and 4 * half < high - low else (low, high)

    def describe(self, frame: FramePosition) -> PlaceText:
        if frame.chainage is not None:
            return PlaceText(self.form.format(frame.chainage), True)
        if self._charted and frame.time_s is not None:
            after = bisect.bisect(self._charted_keys, frame_key(frame))
            ends = (self._charted[n] if 0 <= n < len(self._charted) else None for n in (after - 1, after))
            texts = [self.form.format(e.chainage or 0) if e and e.time_s is not None else None for e in ends]
            return _estimate(*texts)
        if self._charted or not self.is_measured(frame):
            return PlaceText("no chainage" if frame.point else "no position", False)
        forms = {METRES: "{:.1f} m", SECONDS: "{:.1f} s", PHOTOS: "photo {:.0f}"}
        return PlaceText(forms[self.unit].format(self.at(frame)), True)


def _estimate(before: Optional[str], after: Optional[str]) -> PlaceText:
    if before and after:
        return PlaceText(f"estimate: between {before} and {after}", False)
    if before or after:
        return PlaceText(f"not measured: after {before}" if before else f"not measured: before {after}", False)
    return PlaceText("no position", False)


def _jumps(located: Sequence[FramePosition], metres: Sequence[float]) -> bool:
    """Tells whether the chainage jumps, which would draw track that does not exist."""
    pairs = [(frame.chainage, each) for frame, each in zip(located, metres) if frame.chainage is not None]
    return any(abs(b[0] - a[0]) > 1.5 * abs(b[1] - a[1]) + _JUMP_M for a, b in zip(pairs, pairs[1:]))


def _side_by_side(cameras: Sequence[CameraAccount], unit: str) -> Optional[Tuple[List[FramePosition], List[float]]]:
    """Cameras run at the same time, so their frames share the axis and do not follow one another on it."""
    placed: List[Tuple[FramePosition, float]] = []
    for camera in cameras:
        if unit == SECONDS:
            placed += zip(camera.trail, _elapsed(camera.trail))
        elif camera.has_lengths:
            placed += zip(camera.route.frames, camera.shared_metres.tolist())
    placed.sort(key=lambda each: frame_key(each[0]))
    return ([frame for frame, _ in placed], [value for _, value in placed]) if placed else None


def _elapsed(frames: Sequence[FramePosition]) -> List[float]:
    steps = (max(0.0, (b.time_s or 0) - (a.time_s or 0)) * (a.source == b.source) for a, b in zip(frames, frames[1:]))
    return [0.0, *itertools.accumulate(steps)]
