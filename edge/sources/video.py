"""A video file's frames. What the file promises but does not deliver is reported as not seen."""

import math
import os
import time
from typing import Generator, Iterator, Optional

import cv2

from edge.sources.frame import CUT_SHORT, DAMAGED_VIDEO, Frame, cannot_read
from edge.sources.luma import luma_picture, luma_range
from edge.sources.opencv import open_video_file
from engines.picture import Picture, YuvColour

MAX_VIDEO_SIDE = 8192
_FAILED_READS_AT_END = 300  # a read also fails at a damaged packet, with good frames after it
_STAMPS_NEXT_FRAME = cv2.__version__ == "4.1.1"  # the Nano's gives the time of the frame to come
_FALLBACK_FPS = 30.0
_NO_VIDEO = (
    "it is damaged, or not a video that OpenCV reads. Copy it again, or convert it. "
    "If the camera lost power, let the camera repair it."
)
SOUND_OVERHANG_S = 0.25
_HOLE_S, _HOLE_INTERVALS = 0.25, 4
# These state their number of frames. For other containers OpenCV estimates it from the duration.
_INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi")


def video_frames(path: str, grey: bool = False, keep_colour: bool = False) -> Generator[Frame, None, None]:
    """With `grey`, colour may be left undecoded; with `keep_colour` too, only if the video starts without any."""
    try:
        open(path, "rb").close()  # OpenCV would not say why it cannot
    except OSError as error:
        yield Frame.unseen(path, cannot_read(error))
        return
    capture = open_video_file(path)
    try:
        if max(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)) > MAX_VIDEO_SIDE:
            yield Frame.unseen(path, f"its frames are past the limit of {MAX_VIDEO_SIDE} pixels a side. Scale it down.")
            return
        luma = luma_range(path, keep_colour) if grey and capture.isOpened() else None
        if luma:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        yield from _decode(path, capture, luma)
    finally:
        capture.release()


class Timeline:
    """Numbers a video's frames, keeps their times rising, and reports the frames that are missing between them."""

    def __init__(self, path: str, period_s: Optional[float]) -> None:
        self._path = path
        self.period_s = period_s or 1 / _FALLBACK_FPS
        self._interval_s = self.period_s
        self.number, self._time_s = 0, -self.period_s

    @property
    def end_s(self) -> float:
        return self._time_s + self.period_s

    def frames(self, picture: Picture, stamp_s: float, start: float, failed: int = 0) -> Iterator[Frame]:
        """`failed` is how many frames the decoder refused before this one. Often it passes over them in silence."""
        time_s = stamp_s if stamp_s > self._time_s else self.end_s
        interval_s = time_s - self._time_s
        # A variable frame rate is no hole, so it takes a long and sudden pause.
        if self.number and interval_s > max(_HOLE_S, _HOLE_INTERVALS * self._interval_s):
            failed = max(failed, round(interval_s / self._interval_s) - 1)
        else:
            self._interval_s = max(interval_s, self.period_s)
        if failed:
            error = f"frames are damaged or missing here (about {failed}). Copy the file again, or record it again."
            yield Frame.unseen(self._path, error, DAMAGED_VIDEO, self.number, min(self.end_s, time_s))
        self.number, self._time_s = self.number + failed + 1, time_s
        yield Frame(self._path, self.number - 1, picture, start, time.perf_counter() - start, time_s)

    def cut_short(self) -> Frame:
        error = f"the video breaks off after {self.number} frames. Copy it again, or record the rest again."
        return Frame.unseen(self._path, error, CUT_SHORT, self.number, self.end_s)


def _decode(path: str, capture: cv2.VideoCapture, luma: Optional[YuvColour]) -> Iterator[Frame]:
    fps, promised = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    timeline, failures = Timeline(path, 1 / fps if math.isfinite(fps) and fps > 0 else None), 0
    while capture.isOpened() and failures < _FAILED_READS_AT_END:
        start = time.perf_counter()
        delivered, pixels = capture.read()
        if delivered:
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - (timeline.period_s if _STAMPS_NEXT_FRAME else 0)
            picture = luma_picture(pixels, luma) if luma else Picture(pixels)
            yield from timeline.frames(picture, stamp_s, start, failures)
        failures = 0 if delivered else failures + 1
    if timeline.number == 0:
        yield Frame.unseen(path, _NO_VIDEO)
    elif timeline.number < promised and _is_cut_short(path, promised, promised * timeline.period_s - timeline.end_s):
        yield timeline.cut_short()


def _is_cut_short(path: str, promised: int, missing_s: float) -> bool:
    if os.path.splitext(path)[1].lower() not in _INDEXED_SUFFIXES:
        return missing_s > SOUND_OVERHANG_S
    # A clip trimmed without re-encoding holds every packet that it promises, but does not show them all.
    capture = open_video_file(path)
    try:
        packets = 0
        if capture.set(cv2.CAP_PROP_FORMAT, -1):
            while capture.grab():
                packets += 1
        return packets < promised and missing_s > 0
    finally:
        capture.release()
