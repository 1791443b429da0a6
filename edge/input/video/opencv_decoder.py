"""This module decodes a video file with OpenCV, where PyAV is not installed: on a Jetson, and before Python 3.10."""

import math
import time
from typing import Iterator

import cv2

from edge.input.video.decoder import Decoded, Decoder
from edge.input.video.opencv_capture import open_video_file
from engines.picture import Picture

_LEAST_TRIES, _MOST_TRIES = 300, 20_000  # a read fails at a damaged packet too, with good frames after it
_STAMPS_NEXT_FRAME = cv2.__version__ == "4.1.1"  # the Nano's gives the time of the frame to come
_FRAME_TYPE = getattr(cv2, "CAP_PROP_FRAME_TYPE", None)  # since OpenCV 4.8


class OpenCvDecoder(Decoder):
    """This decoder reads a video file through OpenCV, where PyAV is not installed."""

    def __init__(self, path: str) -> None:
        self._capture = capture = open_video_file(path)
        self.longest_side = int(max(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.period_s = 1 / fps if math.isfinite(fps) and fps > 0 else None
        self._promised = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        is_turned = hasattr(cv2, "CAP_PROP_ORIENTATION_META") and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        self.stored_aspect = width / height if width > 0 and height > 0 else 1.0  # before any turn
        self.pixel_aspect = 1 / self.stored_aspect if is_turned else self.stored_aspect

    def promised_frames(self) -> int:
        return self._promised

    def decoded(self) -> Iterator[Decoded]:
        capture, failures, to_come = self._capture, 0, self._promised
        early_s = (self.period_s or 0.0) if _STAMPS_NEXT_FRAME else 0.0
        while capture.isOpened() and failures < min(max(to_come, _LEAST_TRIES), _MOST_TRIES):
            start = time.perf_counter()
            delivered, pixels = capture.read()
            if delivered:
                stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - early_s
                is_key_frame = _FRAME_TYPE is None or capture.get(_FRAME_TYPE) not in (ord("P"), ord("B"))
                yield Decoded(Picture(pixels), stamp_s, start, failures, is_key_frame)
                to_come -= 1 + failures
            failures = 0 if delivered else failures + 1

    def close(self) -> None:
        self._capture.release()
