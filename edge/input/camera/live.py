"""This module hands out a camera's newest frames and counts those it drops. A lost camera is reported and reopened."""

import collections
import logging
import threading
import time
from typing import Callable, Deque, Dict, Generator, Iterator, List, Optional

import numpy as np

from edge.core.frame import Frame
from edge.input.camera.capture import CameraError, CameraPicture, Capture, without_secrets
from edge.input.camera.last_wait import wait_at_exit
from engines.errors import brief
from engines.picture import Picture

log = logging.getLogger(__name__)

CAMERA_LOST = "camera lost"
STALL_S = 3.0
OPEN_S = 15.0
_RETRY_S = 0.5
_POLL_S = 0.1
_TAKEN_AT_ONCE = 4
_WAITING_PIXELS, _LEAST_WAITING, _MOST_WAITING = 32 * 1280 * 720, 8, 32  # for each camera of a group


class _CameraSession(threading.Thread):
    """This is one attempt to open and read the camera. A read can block for ever, so it may have to be left behind."""

    def __init__(self, connect: Callable[[], Capture], deliver: Callable[[CameraPicture], None]) -> None:
        super().__init__(daemon=True)
        self._connect, self._deliver = connect, deliver
        self._deadline = time.monotonic() + OPEN_S
        self._error: Optional[str] = None
        self._repeating = False
        self._abandoned = False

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
        while not self._abandoned:
            taken = capture.read()
            if taken is None or self._abandoned:
                continue
            self._repeating = previous is not None and _are_identical(previous, taken.picture)
            previous = taken.picture
            if not self._repeating:
                self._deadline = time.monotonic() + STALL_S
            self._deliver(taken)

    def abandon(self) -> None:
        self._abandoned = True
        wait_at_exit(self)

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


class CameraGroup:
    """The cameras of a group have one clock, and one that cannot be opened does not stop the others."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.first_captured: Optional[float] = None  # by any of them
        self.failures: Dict[str, str] = {}  # of those that could not be opened


class LiveCamera:
    """A live camera is read in a thread of its own. One other thread takes its frames, and may keep them."""

    def __init__(
        self, name: str, connect: Callable[[], Capture], stop: threading.Event, group: Optional[CameraGroup] = None
    ) -> None:
        self._group = group or CameraGroup(1)
        self._name, self._connect, self._stop = name, connect, stop
        self._arrived = threading.Condition()
        self._is_alone = group is None  # then all its frames but the newest are spare
        self._waiting: Deque[Frame] = collections.deque()
        self._count = 0
        self._time_s = -1.0
        self._last_picture: Optional[Picture] = None
        self._lost = False

    def frames(self) -> Generator[Frame, None, None]:
        """Yields frames until `stop` is set. Raises CameraError if no camera of its group ever gives a picture."""
        connection = self._open()
        try:
            while not self._stop.is_set():
                failure = connection.failure()
                yield from self._take()
                if failure:
                    connection.abandon()
                    while self._waiting:
                        yield from self._take()
                    yield from self._report(without_secrets(failure))
                    connection.join(_RETRY_S)
                    self._stop.wait(_RETRY_S)
                    if self._stop.is_set():
                        break
                    connection = self._open()
        finally:
            connection.abandon()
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
            if self._group.first_captured is None:
                self._group.first_captured = taken.captured
            self._count += taken.missed
            self._time_s = time_s = max(taken.captured - self._group.first_captured, self._time_s + 1e-4, 0.0)
            waiting = self._waiting
            waiting.append(
                Frame(self._name, self._count, taken.picture, taken.captured, taken.decode_s, time_s, taken.missed)
            )
            if len(waiting) > self._most_waiting(taken.picture):
                dropped = waiting.popleft().dropped + 1
                waiting[0] = waiting[0]._replace(dropped=waiting[0].dropped + dropped)
            self._last_picture = taken.picture
            self._count += 1
            self._arrived.notify()

    def _most_waiting(self, picture: Picture) -> int:
        """Cameras that share the cores take turns, and must outlast a slow commit. Large frames fill the memory."""
        if self._is_alone:
            return _TAKEN_AT_ONCE
        width, height = picture.size
        return min(max(_WAITING_PIXELS // (width * height), _LEAST_WAITING), _MOST_WAITING)

    def _take(self) -> List[Frame]:
        with self._arrived:
            if not self._waiting:
                self._arrived.wait(_POLL_S)
            taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), _TAKEN_AT_ONCE))]
        return [each._replace(is_overtaken=True, is_spare=self._is_alone) for each in taken[:-1]] + taken[-1:]

    def _report(self, failure: str) -> Iterator[Frame]:
        group = self._group
        if group.first_captured is None:  # until one of them works, there is no track to have missed
            group.failures[self._name] = f"Cannot open {self._name}: {failure}."
            if len(group.failures) == group.size:
                raise CameraError(" ".join(sorted(group.failures.values())))
        elif not self._lost:
            self._lost = True
            time_s = time.perf_counter() - group.first_captured
            yield Frame.unseen(self._name, f"{failure}. Reopening it.", CAMERA_LOST, self._count, time_s)
