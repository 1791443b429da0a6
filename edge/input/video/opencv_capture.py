"""This module opens OpenCV's video reader without the chatter that it and FFmpeg write past our messages."""

import os
from typing import Union

import cv2

_QUIET_FFMPEG = "-8"
_SILENT = 0


def open_capture(target: Union[int, str], timeout_ms: int = 0) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _QUIET_FFMPEG)
    logging = getattr(cv2.utils, "logging", cv2)
    if hasattr(logging, "setLogLevel"):
        logging.setLogLevel(_SILENT)
    if isinstance(target, int):
        return cv2.VideoCapture(target)
    if timeout_ms and hasattr(cv2, "CAP_PROP_READ_TIMEOUT_MSEC"):
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
        return cv2.VideoCapture(target, cv2.CAP_FFMPEG, timeouts)
    return cv2.VideoCapture(target, cv2.CAP_FFMPEG)


def open_video_file(path: str) -> cv2.VideoCapture:
    # An absolute path, because FFmpeg reads `12:30.mp4` as a protocol.
    path = os.path.abspath(path)
    if not any("\ud800" <= letter <= "\udfff" for letter in path):
        return open_capture(path)
    # OpenCV crashes on a name that Python could not decode, as happens under LANG=C.
    with open(path, "rb") as file:
        return open_capture(f"/dev/fd/{file.fileno()}")
