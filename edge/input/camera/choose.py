"""This module opens what `--camera` names as a live source."""

import functools
import os
import re
import sys
import threading
from typing import Callable, NamedTuple, Optional

from edge.input.camera.capture import CameraError, Capture, without_secrets
from edge.input.camera.devices import DeviceFinder, holders
from edge.input.camera.gstreamer import GStreamerCapture, busy_error, open_csi, open_usb
from edge.input.camera.live import CameraGroup, LiveCamera
from edge.input.camera.opencv import OpenCvCapture, ReplayCapture
from edge.input.gstreamer import library, recipes
from engines.picture import YuvColour

ANY_CAMERA = "auto"


class CameraChoice(NamedTuple):
    """A choice says which camera to open, and how."""

    target: str = ANY_CAMERA
    mode: recipes.Mode = recipes.Mode()
    colour: Optional[YuvColour] = None  # None: as the stream says


def open_camera(
    choice: CameraChoice, stop: threading.Event, group: Optional[CameraGroup] = None, name: Optional[str] = None
) -> LiveCamera:
    name = name or (None if choice.target == ANY_CAMERA else without_secrets(choice.target))
    # A device's link exists only while it is plugged in, and the other cameras do not wait for that.
    may_appear = group is not None and choice.target.startswith("/dev/") and not os.path.exists(choice.target)
    connect = (lambda: _connector(choice)()) if may_appear else _connector(choice)
    return LiveCamera(f"camera {name}" if name else "camera", connect, stop, group)


def _connector(choice: CameraChoice) -> Callable[[], Capture]:
    target, mode, colour = choice
    if target.startswith("gst:"):
        return functools.partial(GStreamerCapture, recipes.custom(target[len("gst:") :]), colour, "Check the pipeline")
    if re.fullmatch("csi:[0-9]{1,2}", target):
        return functools.partial(open_csi, int(target[len("csi:") :]), mode, colour)
    if "://" in target:
        if not recipes.can_stream(target):
            return functools.partial(OpenCvCapture, target, mode)
        remedy = "Check the address, the password and the network"
        return functools.partial(GStreamerCapture, recipes.stream(target), colour, remedy)
    # /dev/v4l/by-id holds links to the numbered devices.
    local = re.fullmatch(r"(?:/dev/video)?([0-9]{1,4})", os.path.realpath(target) if target[:1] == "/" else target)
    if local or target == ANY_CAMERA:
        number = int(local.group(1)) if local else None
        if sys.platform != "linux":
            return functools.partial(OpenCvCapture, number or 0, mode)
        return functools.partial(_open_local, DeviceFinder(number), choice)
    if os.path.isfile(target):
        return functools.partial(ReplayCapture, target)
    raise CameraError(
        f"Cannot open camera {without_secrets(target)}: there is none. Give a number, a device, a URL or a video."
    )


def _open_local(finder: DeviceFinder, choice: CameraChoice) -> Capture:
    device = finder.find()
    if device is None:
        raise CameraError("it is not connected. Plug it in; a CSI camera only with the power off")
    if device.sensor is not None:
        return open_csi(device.sensor, choice.mode, choice.colour)
    if library.has_element("v4l2src"):
        return open_usb(device, choice.mode, choice.colour)
    try:
        return OpenCvCapture(device.number, choice.mode)
    except CameraError as error:
        raise busy_error(holders(device.path)) or error from None
