"""This module hands out a camera's newest frame and counts those it drops. A lost camera is reported and reopened."""

import logging
import threading
import time
from typing import Callable, Generator, Iterator, Optional

import numpy as np

from edge.core.frame import Frame
from edge.input.camera.capture import CameraError, CameraPicture, Capture, without_secrets
from engines.errors import brief
from engines.picture import Picture

log = logging.getLogger(__name__)

CAMERA_LOST = "camera lost"
STALL_S = 3.0
OPEN_S = 15.0
_RETRY_S = 0.5
_POLL_S = 0.1


class _CameraSession(threading.Thread):
    """This is one attempt to open and read the camera. A read can block for ever, so it may have to be left behind."""

    def __init__(self, connect: Callable[[], Capture], deliver: Callable[[CameraPicture], None]) -> None:
        super().__init__(daemon=True)
        self._connect, self._deliver = connect, deliver
        self._deadline = time.monotonic() + OPEN_S
        self._error: Optional[str] = None
        self._repeating = False
        self.abandoned = False

    def run(self) -> None:
        try:
            capture = self._connect()
            try:
                self._read_all(capture)
            finally:
                capture.close()
        except Exception as error:  # whatever a driver raises, the camera is lost
            self._error = str(error) if isinstance(error, CameraError) else f"{brief(error)}. Check the camera"

    def _read_all(self, capture: Capture) -> None:
        previous = None
        while not self.abandoned:
            taken = capture.read()
            if taken is None or self.abandoned:
                continue
            self._repeating = previous is not None and _are_identical(previous, taken.picture)
            previous = taken.picture
            if not self._repeating:
                self._deadline = time.monotonic() + STALL_S
            self._deliver(taken)

    def failure(self) -> Optional[str]:
        if self._error or time.monotonic() < self._deadline:
            return self._error
        if self._repeating:
            return "it is frozen on one picture. Uncover it, or switch it off and on"
        return "it sends no picture. Check its cable or network"


def _are_identical(first: Picture, second: Picture) -> bool:
    # A real sensor's noise shows in any sample, so the whole picture is seldom compared.
    sample = np.s_[::37, ::41]
    return np.array_equal(first.pixels[sample], second.pixels[sample]) and np.array_equal(first.pixels, second.pixels)


class LiveCamera:
    """A live camera is read in a thread of its own. One other thread takes its frames, and may keep them."""

    def __init__(self, name: str, connect: Callable[[], Capture], stop: threading.Event) -> None:
        self._name, self._connect, self._stop = name, connect, stop
        self._arrived = threading.Condition()
        self._newest: Optional[Frame] = None
        self._count = 0
        self._time_s = -1.0
        self._first_captured: Optional[float] = None
        self._last_picture: Optional[Picture] = None
        self._lost = False

    def frames(self) -> Generator[Frame, None, None]:
        """Yields frames until `stop` is set. Raises CameraError if the camera never gives a picture."""
        connection = self._open()
        try:
            while not self._stop.is_set():
                failure = connection.failure()
                frame = self._take()
                if frame:
                    yield frame
                if failure:
                    connection.abandoned = True
                    yield from self._report(without_secrets(failure))
                    connection.join(_RETRY_S)
                    self._stop.wait(_RETRY_S)
                    connection = self._open()
        finally:
            connection.abandoned = True
            connection.join(1)

    def _open(self) -> _CameraSession:
        connection = _CameraSession(self._connect, self._deliver)
        connection.start()
        return connection

    def _deliver(self, taken: CameraPicture) -> None:
        with self._arrived:
            if self._lost:
                if self._last_picture and _are_identical(self._last_picture, taken.picture):
                    return  # reopened, and still frozen
                log.info("%s is back.", self._name)
                self._lost = False
            if self._first_captured is None:
                self._first_captured = taken.captured
            dropped = taken.missed + (self._newest.dropped + 1 if self._newest else 0)
            self._count += taken.missed
            self._time_s = time_s = max(taken.captured - self._first_captured, self._time_s + 1e-4)
            self._newest = Frame(
                self._name, self._count, taken.picture, taken.captured, taken.decode_s, time_s, dropped
            )
            self._last_picture = taken.picture
            self._count += 1
            self._arrived.notify()

    def _take(self) -> Optional[Frame]:
        with self._arrived:
            if self._newest is None:
                self._arrived.wait(_POLL_S)
            frame, self._newest = self._newest, None
            return frame

    def _report(self, failure: str) -> Iterator[Frame]:
        if self._first_captured is None:
            raise CameraError(f"Cannot open {self._name}: {failure}.")
        if not self._lost:
            self._lost = True
            time_s = time.perf_counter() - self._first_captured
            yield Frame.unseen(self._name, f"{failure}. Reopening it.", CAMERA_LOST, self._count, time_s)
