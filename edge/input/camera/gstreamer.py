"""This module reads cameras through GStreamer."""

import os
import time
from typing import Any, List, Optional

from edge.input.camera.capture import CameraError, CameraPicture, Capture
from edge.input.camera.devices import Device, argus_clients, holders
from edge.input.gstreamer import library, recipes
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import PulledPicture, Reader, Recipe
from engines.picture import YuvColour

_FIRST_PICTURE_S = 6.0
_OLDEST_S = 2.0  # a timestamp older than this is from some other clock
_GAP_PERIODS = 1.75


class GStreamerCapture(Capture):
    """Reads the first of the `choices` that gives a picture, and takes the others out of that list.

    A camera that is reopened with the same list therefore wastes no time on pipelines that do not suit it.
    """

    def __init__(self, choices: List[Recipe], colour: Optional[YuvColour], remedy: str) -> None:
        self._remedy = remedy
        self._previous: Optional[PulledPicture] = None
        for recipe in list(choices):
            try:
                self._reader = Reader(recipe, colour)
                self._waiting: Optional[PulledPicture] = self._reader.next_picture(_FIRST_PICTURE_S)
                choices[:] = [recipe]
                return
            except GStreamerError as error:
                failure = str(error)
        raise CameraError(f"{failure}. {remedy}")

    def read(self) -> Optional[CameraPicture]:
        try:
            pulled, self._waiting = self._waiting or self._reader.pull(), None
        except GStreamerError as error:
            raise CameraError(f"{error}. {self._remedy}") from error
        if pulled is None:
            if self._reader.ended:
                raise CameraError(f"its stream ended. {self._remedy}")
            return None
        missed, self._previous = _missed(self._previous, pulled), pulled
        age_s = pulled.age_s if pulled.age_s < _OLDEST_S else 0.0
        return CameraPicture(pulled.picture, time.perf_counter() - age_s, pulled.copy_s, missed)

    def close(self) -> None:
        self._reader.close()


def _missed(previous: Optional[PulledPicture], pulled: PulledPicture) -> int:
    """Counts the frames that were lost between two pictures."""
    if previous is None or previous.time_s is None or pulled.time_s is None or not pulled.period_s:
        return 0
    if previous.sequence is not None and pulled.sequence == previous.sequence + 1:
        return 0  # late, as a camera is in dim light, but not lost
    periods = (pulled.time_s - previous.time_s) / pulled.period_s
    return round(periods) - 1 if periods > _GAP_PERIODS else 0


def open_csi(sensor: int, mode: recipes.Mode, colour: Optional[YuvColour]) -> Capture:
    remedy = "Check its ribbon cable and --camera-size, then: sudo systemctl restart nvargus-daemon"
    try:
        return GStreamerCapture(recipes.csi(sensor, mode), colour, remedy)
    except CameraError as error:
        raise busy_error(argus_clients()) or error from None


def open_usb(device: Device, mode: recipes.Mode, colour: Optional[YuvColour]) -> Capture:
    try:
        return GStreamerCapture(recipes.usb(device.path, offered_caps(device), mode), colour, "Check its cable")
    except (CameraError, GStreamerError) as error:
        raise busy_error(holders(device.path)) or CameraError(str(error)) from None


def offered_caps(device: Device) -> Any:
    loaded = library.load()
    source = loaded.Gst.ElementFactory.make("v4l2src", None) if loaded else None
    if loaded is None or source is None:
        raise CameraError(f"GStreamer's v4l2src is missing. Install it: {library.INSTALL}")
    if os.path.exists(device.path) and not os.access(device.path, os.R_OK | os.W_OK):
        raise CameraError("this user may not use it. Run `sudo adduser $USER video`, then log in again")
    source.set_property("device", device.path)
    try:
        if source.set_state(loaded.Gst.State.READY) == loaded.Gst.StateChangeReturn.FAILURE:
            raise CameraError(f"{device.path} does not open as a camera. Plug it in again, or give another number")
        return source.get_static_pad("src").query_caps(None)
    finally:
        source.set_state(loaded.Gst.State.NULL)


def busy_error(users: List[str]) -> Optional[CameraError]:
    return CameraError(f"it is in use by {', '.join(users)}. Stop that first") if users else None
