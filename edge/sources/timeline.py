"""Numbering a video's frames, keeping their times rising, and reporting those that are missing between them."""

import os
import time
from typing import Iterator, NamedTuple, Optional

from edge.sources.frame import CUT_SHORT, DAMAGED_VIDEO, Frame
from engines.picture import Picture

SOUND_OVERHANG_S = 0.25
# These state their number of frames. For other containers OpenCV estimates it from the duration.
INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi")
_BROADCAST_SUFFIXES = (".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob")  # their rate never varies
_FALLBACK_FPS = 30.0
_HOLE_S, _HOLE_INTERVALS = 0.25, 4
_STEADY_FRAMES = 8


class Decoded(NamedTuple):
    picture: Picture
    stamp_s: float
    start: float  # time.perf_counter() when reading it began
    failed: int = 0  # frames that the decoder refused before it. Often it passes over them in silence.
    stands_alone: bool = True  # it is not built on the frames before it


class Timeline:
    def __init__(self, path: str, period_s: Optional[float]) -> None:
        self._path = path
        self.period_s = period_s or 1 / _FALLBACK_FPS
        self._interval_s = self.period_s
        self.number, self._time_s = 0, -self.period_s
        kind = os.path.splitext(path)[1].lower()
        self._skip = float("inf") if kind in INDEXED_SUFFIXES else 1.5 if kind in _BROADCAST_SUFFIXES else 2.5
        self._steady = 0
        self._held: Optional[Decoded] = None
        self._is_spoiled = False

    @property
    def end_s(self) -> float:
        return self._time_s + self.period_s

    def frames(self, decoded: Decoded) -> Iterator[Frame]:
        """A frame after a sudden pause waits for the next, which tells lost frames from a slower rate."""
        yield from self.flush(decoded.stamp_s)
        pause_s = decoded.stamp_s - self._time_s
        is_long = self.number > 0 and pause_s > max(_HOLE_S, _HOLE_INTERVALS * self._interval_s)
        if is_long or (self._steady >= _STEADY_FRAMES and pause_s > self._skip * self._interval_s):
            self._held = decoded
        else:
            yield from self._numbered(decoded, False)

    def flush(self, next_s: float = 0.0) -> Iterator[Frame]:
        held, self._held = self._held, None
        if held:
            yield from self._numbered(held, next_s - held.stamp_s < 0.6 * (held.stamp_s - self._time_s))

    def _numbered(self, decoded: Decoded, after_hole: bool) -> Iterator[Frame]:
        picture, stamp_s, start, failed, stands_alone = decoded
        time_s = stamp_s if stamp_s > self._time_s else self.end_s
        interval_s = time_s - self._time_s
        self._steady = self._steady + 1 if abs(interval_s - self._interval_s) < 0.2 * self._interval_s else 0
        if after_hole:
            failed = max(failed, round(interval_s / self._interval_s) - 1)
        else:
            self._interval_s = max(interval_s, self.period_s)
        if failed:
            error = f"frames are damaged or missing here (about {failed}). Copy the file again, or record it again."
            yield Frame.unseen(self._path, error, DAMAGED_VIDEO, self.number, min(self.end_s, time_s))
        # Until the next key frame, the decoder paints over what was lost with track that has already passed.
        self._is_spoiled = (self._is_spoiled or failed > 0) and not stands_alone
        self.number, self._time_s = self.number + failed + 1, time_s
        reason = DAMAGED_VIDEO if self._is_spoiled else ""
        yield Frame(self._path, self.number - 1, picture, start, time.perf_counter() - start, time_s, 0, reason)

    def cut_short(self) -> Frame:
        error = f"the video breaks off after {self.number} frames. Copy it again, or record the rest again."
        return Frame.unseen(self._path, error, CUT_SHORT, self.number, self.end_s)
