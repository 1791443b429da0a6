"""This module numbers a video's frames, keeps their times rising, and reports those that are missing between them."""

import os
import time
from typing import Iterable, Iterator, Optional

from edge.core.frame import CUT_SHORT, DAMAGED_VIDEO, Frame
from edge.input.video.decoder import Decoded

# These state their number of frames. For other containers it is estimated from the duration.
INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v", ".insv", ".avi")
_BROADCAST_SUFFIXES = (".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob")  # their rate never varies
_FALLBACK_FPS = 30.0
_HOLE_S, _HOLE_INTERVALS = 0.25, 4
_STEADY_FRAMES = 8
_OUT_OF_ORDER_S, _ONE_LOST, _ALIKE = 0.5, 1.5, 0.6
_REMEDY = "Copy the file again, or record it again."


class Timeline:
    """A timeline numbers and times one file's frames.

    `number` is that of the next frame, and times are seconds from the first.
    """

    def __init__(self, path: str, period_s: Optional[float]) -> None:
        self._path = path
        self.period_s = period_s or 1 / _FALLBACK_FPS
        self._interval_s = self.period_s
        self.number, self._time_s = 0, -self.period_s
        kind = os.path.splitext(path)[1].lower()
        self._skip_intervals = (
            float("inf") if kind in INDEXED_SUFFIXES else _ONE_LOST if kind in _BROADCAST_SUFFIXES else 2.5
        )
        self._steady_frames = 0
        self._held: Optional[Decoded] = None
        self._is_tainted = False  # the last frame was damaged, or built on one that was

    @property
    def end_s(self) -> float:
        return self._time_s + self.period_s

    @property
    def is_steady(self) -> bool:
        return self._steady_frames >= _STEADY_FRAMES

    def all_frames(self, decoded: Iterable[Decoded]) -> Iterator[Frame]:
        for each in decoded:
            yield from self._frames(each)
        yield from self._flush()

    def _frames(self, decoded: Decoded) -> Iterator[Frame]:
        """A frame after a sudden pause waits for the next, which tells lost frames from a slower rate."""
        yield from self._flush(decoded.stamp_s)
        pause_s = decoded.stamp_s - self._time_s
        if self._is_tainted and -_OUT_OF_ORDER_S < pause_s <= 0 < decoded.stamp_s:
            return  # it comes out of order, and has been counted as lost
        is_long = self.number > 0 and pause_s > max(_HOLE_S, _HOLE_INTERVALS * self._interval_s)
        is_skip = self.is_steady and pause_s > self._skip_intervals * self._interval_s
        is_amid_damage = self._is_tainted or decoded.is_damaged or decoded.lost_before
        if is_amid_damage and self.number > 0 and pause_s > _ONE_LOST * self._interval_s:
            yield from self._numbered(decoded, True)
        elif is_long or is_skip:
            self._held = decoded
        else:
            yield from self._numbered(decoded, False)

    def _flush(self, next_s: float = 0.0) -> Iterator[Frame]:
        held, self._held = self._held, None
        if held:
            is_slower_rate = _ALIKE <= (next_s - held.stamp_s) / (held.stamp_s - self._time_s) <= 1 / _ALIKE
            yield from self._numbered(held, not is_slower_rate)

    def _numbered(self, decoded: Decoded, after_hole: bool) -> Iterator[Frame]:
        picture, stamp_s, start, lost, is_key_frame, is_damaged = decoded
        time_s = stamp_s if stamp_s > self._time_s else self.end_s + lost * self.period_s
        interval_s = time_s - self._time_s
        self._steady_frames = (
            self._steady_frames + 1 if abs(interval_s - self._interval_s) < 0.2 * self._interval_s else 0
        )
        if after_hole:
            lost = max(lost, round(interval_s / self._interval_s) - 1)
        elif not lost:
            self._interval_s = max(interval_s, self.period_s)
        if lost:
            error = f"frames are damaged or missing here (about {lost}). {_REMEDY}"
            yield Frame.unseen(self._path, error, DAMAGED_VIDEO, self.number, min(self.end_s, time_s))
        # Until the next key frame, the decoder paints over what was lost with track that has already passed.
        is_reported = self._is_tainted or lost > 0
        self._is_tainted = is_damaged or (is_reported and not is_key_frame)
        self.number, self._time_s = self.number + lost + 1, time_s
        reason = DAMAGED_VIDEO if self._is_tainted else ""
        frame = Frame(self._path, self.number - 1, picture, start, time.perf_counter() - start, time_s, 0, reason)
        if is_damaged and not is_reported:
            frame = frame._replace(error=f"frames are damaged or missing from frame {frame.number}. {_REMEDY}")
        yield frame

    def cut_short(self) -> Frame:
        error = f"the video breaks off after {self.number} frames. Copy it again, or record the rest again."
        return Frame.unseen(self._path, error, CUT_SHORT, self.number, self.end_s)
