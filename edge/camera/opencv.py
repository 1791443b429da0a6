"""Cameras through OpenCV, and a video file replayed as one."""

import time
from typing import Optional, Union

from edge.camera.capture import CameraError, Capture, Shot
from edge.sources.opencv import open_capture
from edge.sources.video import video_frames
from engines.picture import Picture

_TIMEOUT_MS = 8000


class OpenCvCapture(Capture):
    def __init__(self, target: Union[int, str]) -> None:
        self._capture = open_capture(target, _TIMEOUT_MS)
        if not self._capture.isOpened():
            if isinstance(target, int):
                raise CameraError("it is absent or in use. Plug it in, close other programs, or try another number")
            raise CameraError("it gives no video. Check the address, the password and the network")

    def read(self) -> Optional[Shot]:
        if self._capture.grab():
            captured = time.perf_counter()
            delivered, pixels = self._capture.retrieve()
            if delivered:
                return Shot(Picture(pixels), captured, time.perf_counter() - captured)
        raise CameraError("it stopped sending. Check its cable or network")

    def close(self) -> None:
        self._capture.release()


class ReplayCapture(Capture):
    """Plays a file over and over at its own frame rate, to try a live run with no camera."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._frames = video_frames(path)
        self._start = time.perf_counter()

    def read(self) -> Optional[Shot]:
        frame = next(self._frames, None)
        if frame is None:
            self._frames, self._start = video_frames(self._path), time.perf_counter()
            return None
        if frame.picture is None:
            raise CameraError(str(frame.error).rstrip("."))
        time.sleep(max(0.0, self._start + (frame.time_s or 0.0) - time.perf_counter()))
        return Shot(frame.picture, time.perf_counter(), frame.decode_s)

    def close(self) -> None:
        self._frames.close()
