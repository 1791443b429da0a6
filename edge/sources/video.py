"""A video file's frames. What the file promises but does not deliver is reported as not seen."""

import math
import os
import time
from typing import Generator, Iterator

import cv2

from edge.sources.frame import Frame
from edge.sources.opencv import open_video_file
from engines.errors import brief
from engines.picture import Picture

_FAILED_READS_AT_END = 300  # a read also fails at a damaged packet, with good frames after it
_FALLBACK_FPS = 30.0
SOUND_OVERHANG_S = 0.25
DAMAGED = "damaged frames here: {}. Copy the file again, or record this stretch again."
# These state their number of frames. For other containers OpenCV estimates it from the duration.
_INDEXED_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi")


def video_frames(path: str) -> Generator[Frame, None, None]:
    try:
        with open(path, "rb") as file:
            empty = not file.read(1)
    except OSError as error:
        yield Frame.unseen(path, f"cannot read it ({brief(error)}). Check the path and its permissions.")
        return
    if empty:
        yield Frame.unseen(path, "the file is empty. Copy it again.")
        return
    capture = open_video_file(path)
    try:
        yield from _decode(path, capture)
    finally:
        capture.release()


def _decode(path: str, capture: cv2.VideoCapture) -> Iterator[Frame]:
    fps, promised = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    period = 1 / (fps if math.isfinite(fps) and fps > 0 else _FALLBACK_FPS)
    number, time_s, failures = 0, -period, 0
    while capture.isOpened() and failures < _FAILED_READS_AT_END:
        start = time.perf_counter()
        delivered, pixels = capture.read()
        if not delivered:
            failures += 1
            continue
        stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        time_s = stamp if stamp > time_s else time_s + period
        if failures:
            yield Frame.unseen(path, DAMAGED.format(failures), "damaged video", number, time_s - failures * period)
            number, failures = number + failures, 0
        yield Frame(path, number, Picture(pixels), start, time.perf_counter() - start, time_s)
        number += 1
    if number == 0:
        yield Frame.unseen(path, "it is damaged, or not a video that OpenCV reads. Copy it again, or convert it.")
    elif number < promised and _is_cut_short(path, promised, promised * period - (time_s + period)):
        yield cut_short(path, number, time_s + period)


def cut_short(path: str, number: int, time_s: float) -> Frame:
    error = f"the video breaks off after {number} frames. Copy it again, or record the rest again."
    return Frame.unseen(path, error, "video cut short", number, time_s)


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
