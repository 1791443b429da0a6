"""What `--camera` names, as a live source."""

import functools
import os
import re
import threading
from typing import Callable

from edge.camera.capture import CameraError, Capture, without_secrets
from edge.camera.live import LiveCamera
from edge.camera.opencv import OpenCvCapture, ReplayCapture

ANY_CAMERA = "auto"


def open_camera(target: str, stop: threading.Event) -> LiveCamera:
    target = "0" if target == ANY_CAMERA else target
    return LiveCamera(f"camera {without_secrets(target)}", _connector(target), stop)


def _connector(target: str) -> Callable[[], Capture]:
    number = re.fullmatch(r"(?:/dev/video)?([0-9]{1,4})", target)
    if number:
        return functools.partial(OpenCvCapture, int(number.group(1)))
    if "://" in target:
        return functools.partial(OpenCvCapture, target)
    if os.path.isfile(target):
        return functools.partial(ReplayCapture, target)
    raise CameraError(f"There is no camera {without_secrets(target)}. Give a number, a device, a URL or a video file.")
