"""This module encodes the captioned frames for --save-video, in a thread of its own."""

import collections
import logging
import os
import queue
import threading
from pathlib import Path
from typing import Counter, Dict, Optional

import cv2

from edge.core.result import Result
from edge.input.video.opencv_capture import open_video_file
from edge.output.live.draw import CAPTION_HEIGHT, captioned, side_by_side
from edge.output.live.status import Status
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
_FPS, _SIZE = 30, (1280, 720)
_PHOTO_FRAMES, _LONGEST_HOLD = 15, 30
_WAITING = 4


class VideoFile:
    """This saves the live view as a video.

    A camera's frames are left out if the encoder falls behind. A file's wait for it.
    """

    def __init__(self, path: Path, status: Status, live: bool) -> None:
        codec = _CODECS.get(path.suffix.lower())
        if path.exists():
            raise RailedgeError(f"{path} exists. --save-video needs a new file, also when a survey is resumed.")
        if codec is None or not path.absolute().parent.is_dir():
            raise RailedgeError(f"--save-video needs a file ending in {', '.join(_CODECS)}, in a folder that exists.")
        self._path, self._status, self._live, self.failed = path, status, live, False
        size = _SIZE[0], _SIZE[1] + CAPTION_HEIGHT
        name = os.fsencode(str(path.absolute())).decode("utf-8", "replace")
        self._writer = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*codec), _FPS, size)  # type: ignore[attr-defined]
        if not self._writer.isOpened():
            raise RailedgeError(f"Cannot write the video {path}. Check its folder's permissions.")
        self._waiting: queue.Queue[Optional[Result]] = queue.Queue(_WAITING)
        self._thread = threading.Thread(target=self._encode, daemon=True)
        self._thread.start()

    def add(self, result: Result) -> None:
        if not (self._live and self._waiting.full()):
            self._waiting.put(result)

    def _encode(self) -> None:
        written, status = 0, self._status
        latest: Dict[str, Result] = {}
        due_by_stream: Counter[str] = collections.Counter()
        for result in iter(self._waiting.get, None):
            time_s = result.frame.time_s
            latest[result.stream] = result
            due_by_stream[result.stream] += _PHOTO_FRAMES if time_s is None else 1
            due = due_by_stream[result.stream]
            if self._live and time_s is not None:  # so that it plays at the pace of the recording
                due = round(time_s * _FPS) + 1
            copies, written = min(due - written, _LONGEST_HOLD), max(due, written)
            try:
                if copies > 0 and not self.failed:
                    canvas = side_by_side(latest, status, _SIZE) if status.cameras else captioned(result, status, _SIZE)
                    for _ in range(copies):
                        self._writer.write(canvas)
            except (cv2.error, OSError) as error:
                self.failed = True
                log.error("The video %s breaks off (%s). The inspection goes on.", self._path, brief(error))

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._writer.release()
        if self._status.latest is None:
            self._path.unlink()
        elif not self.failed and not open_video_file(str(self._path)).grab():
            self.failed = True  # OpenCV does not report a write that fails
            log.error("The video %s is not whole. Check the free space.", self._path)
