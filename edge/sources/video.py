"""A video file's frames. What the file promises but does not deliver is reported as not seen."""

import math
import os
import time
from typing import Generator, Iterator, Optional

import cv2

from edge.sources.container import ends_properly, shown_s
from edge.sources.frame import CUT_SHORT, Frame, cannot_read
from edge.sources.luma import luma_picture, luma_range
from edge.sources.opencv import open_video_file
from edge.sources.timeline import INDEXED_SUFFIXES, SOUND_OVERHANG_S, Decoded, Timeline
from engines.picture import Picture, YuvColour

MAX_VIDEO_SIDE = 8192
_LEAST_TRIES, _MOST_TRIES = 300, 20_000  # a read fails at a damaged packet too, with good frames after it
_WHOLE_OVERHANG_S = 1.0  # of sound, in a file that is all there
_STAMPS_NEXT_FRAME = cv2.__version__ == "4.1.1"  # the Nano's gives the time of the frame to come
_NO_VIDEO = (
    "it is damaged, or not a video that OpenCV reads. Copy it again, or convert it. "
    "If the camera lost power, let the camera repair it."
)
_FRAME_TYPE = getattr(cv2, "CAP_PROP_FRAME_TYPE", None)  # since OpenCV 4.8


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


def _decode(path: str, capture: cv2.VideoCapture, luma: Optional[YuvColour]) -> Iterator[Frame]:
    fps, promised = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    timeline = Timeline(path, 1 / fps if math.isfinite(fps) and fps > 0 else None)
    last = None  # each frame waits for the next: if the file is cut short, its last may be half painted in
    for frame in _frames(capture, luma, timeline, promised):
        if last:
            yield last
        last = frame
    if last is None:
        yield Frame.unseen(path, _NO_VIDEO)
    elif _is_cut_short(path, timeline, promised):
        yield last._replace(reason=CUT_SHORT)
        yield timeline.cut_short()
    else:
        yield last


def _frames(capture: cv2.VideoCapture, luma: Optional[YuvColour], timeline: Timeline, promised: int) -> Iterator[Frame]:
    failures = 0
    while capture.isOpened() and failures < min(max(promised - timeline.number, _LEAST_TRIES), _MOST_TRIES):
        start = time.perf_counter()
        delivered, pixels = capture.read()
        if delivered:
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - (timeline.period_s if _STAMPS_NEXT_FRAME else 0)
            picture = luma_picture(pixels, luma) if luma else Picture(pixels)
            stands_alone = _FRAME_TYPE is None or capture.get(_FRAME_TYPE) not in (ord("P"), ord("B"))
            yield from timeline.frames(Decoded(picture, stamp_s, start, failures, stands_alone))
        failures = 0 if delivered else failures + 1
    yield from timeline.flush()


def _is_cut_short(path: str, timeline: Timeline, promised: int) -> bool:
    stated_s, is_short = promised * timeline.period_s, timeline.number < promised
    if os.path.splitext(path)[1].lower() in INDEXED_SUFFIXES:
        shown = shown_s(path) or stated_s
        is_trimmed = shown < stated_s - timeline.period_s  # its ends then lie between frames
        return is_short and min(shown, stated_s) - timeline.end_s > (3 if is_trimmed else 0.5) * timeline.period_s
    is_whole = ends_properly(path)
    return is_whole is False or (
        is_short and stated_s - timeline.end_s > (_WHOLE_OVERHANG_S if is_whole else SOUND_OVERHANG_S)
    )
