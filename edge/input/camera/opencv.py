"""This module reads cameras through OpenCV, and replays a video file as if it were one."""

import time
from typing import Optional, Union

import cv2

from edge.input.camera.capture import CameraError, CameraPicture, Capture
from edge.input.gstreamer.recipes import Mode
from edge.input.video.opencv_capture import open_capture
from edge.input.video.reader import AS_MANY_AS_CORES, video_frames
from engines.picture import Picture

_TIMEOUT_MS = 8000
_MOST_FOR_ONE_THREAD = 1280 * 960  # pixels; one thread decodes with a tenth less CPU time, as long as it keeps up


class OpenCvCapture(Capture):
    """This capture reads a camera through OpenCV."""

    def __init__(self, target: Union[int, str], mode: Mode) -> None:
        self._capture = open_capture(target, _TIMEOUT_MS)
        if not self._capture.isOpened():
            if isinstance(target, int):
                raise CameraError("it is absent or in use. Plug it in, close other programs, or try another number")
            raise CameraError("it gives no video. Check the address, the password and the network")
        if isinstance(target, int):
            self._set_mode(mode)

    def _set_mode(self, mode: Mode) -> None:
        wishes = dict(zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), mode.size or ()))
        if mode.fps:
            wishes[cv2.CAP_PROP_FPS] = mode.fps
        for name, value in wishes.items():
            self._capture.set(name, value)
        if any(round(self._capture.get(name)) != value for name, value in wishes.items()):
            self.close()
            raise CameraError("it has no such size and rate. Leave out --camera-size and --camera-fps")

    def read(self) -> Optional[CameraPicture]:
        if self._capture.grab():
            captured = time.perf_counter()
            delivered, pixels = self._capture.retrieve()
            if delivered:
                return CameraPicture(Picture(pixels), captured, time.perf_counter() - captured)
        raise CameraError("it stopped sending. Check its cable or network")

    def close(self) -> None:
        self._capture.release()


class ReplayCapture(Capture):
    """Plays a file over and over at its own frame rate, to try a live run with no camera."""

    def __init__(self, path: str) -> None:
        self._path, self._threads = path, 1
        self._rewind()

    def _rewind(self) -> None:
        # The planes are handed over as they lie, as a camera's are. Only the parts that are used become BGR.
        self._frames = video_frames(self._path, grey=True, keep_colour=True, threads=self._threads)
        self._start = time.perf_counter()

    def read(self) -> Optional[CameraPicture]:
        # A frame that the decoder painted over is left out, as a camera would drop it.
        frame = next((each for each in self._frames if not (each.picture and each.reason)), None)
        if frame is None:
            self._rewind()
            return None
        if frame.picture is None:
            raise CameraError(str(frame.error).rstrip("."))
        if self._threads == 1 and frame.picture.pixels.size > _MOST_FOR_ONE_THREAD:
            self.close()
            self._threads = AS_MANY_AS_CORES
            self._rewind()
            return None
        time.sleep(max(0.0, self._start + (frame.time_s or 0.0) - time.perf_counter()))
        return CameraPicture(frame.picture, time.perf_counter(), frame.decode_s)

    def close(self) -> None:
        self._frames.close()
