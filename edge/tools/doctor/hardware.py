"""This module checks the board and what is plugged into it."""

import contextlib
import datetime
import importlib.util
import shutil
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from edge.core import board
from edge.tools.doctor.check import FAIL, OK, WARN, Check
from engines.cache import cache_folder
from engines.errors import RailedgeError, brief

if TYPE_CHECKING:
    from edge.input.camera.choose import CameraChoice

_LOW_DISK_BYTES = 1e9
_HOT_CELSIUS = 85
_WRITTEN = datetime.date(2027, 1, 1)  # no true clock is earlier than this code
_SET_CLOCK = "Connect to a network once, or: sudo date -s 'YYYY-MM-DD hh:mm'. A developer kit has no clock battery."


def check_gpu() -> Iterator[Check]:
    if not board.is_jetson() and not importlib.util.find_spec("pycuda"):
        from engines.onnx_runtime import has_cuda_provider

        yield Check(
            "gpu", OK, "through ONNX Runtime" if has_cuda_provider() else "none in use; the trunk runs on the CPU"
        )
        return
    try:
        from engines.cuda.pycuda_driver import PyCudaDriver

        with contextlib.closing(PyCudaDriver()) as driver:
            detail = "{}, sm_{}{}".format(driver.name, *driver.capability)
    except Exception as error:  # PyCUDA's own kinds, or its failure to load
        fix = "Run `sudo adduser $USER video` and log in again. If that is done, reboot."
        yield Check("gpu", FAIL if board.is_jetson() else WARN, brief(error), fix)
    else:
        yield Check("gpu", OK, detail)


def check_camera(choice: "CameraChoice") -> Iterator[Check]:
    """Read one frame from the camera. The detail never names it, since an address can tell where it is."""
    from edge.input.camera.choose import ANY_CAMERA, open_camera

    try:
        with contextlib.closing(open_camera(choice, threading.Event()).frames()) as frames:
            frame = next(frames)
        if frame.picture is None:
            raise RailedgeError(frame.error)
    except RailedgeError as error:
        cause, _, fix = str(error).split(": ", 1)[-1].partition(". ")
        yield Check("camera", WARN if choice.target == ANY_CAMERA else FAIL, cause, fix)
        return
    picture = frame.picture
    colour = f"NV12, {picture.colour.matrix}, {'full' if picture.colour.full_range else 'limited'} range"
    yield Check("camera", OK, "{}x{} {}".format(*picture.size, "BGR" if picture.chroma is None else colour))


def check_power() -> Iterator[Check]:
    if not board.is_jetson():
        return
    mode = board.power_mode()
    if mode is None:
        yield Check("power mode", WARN, "nvpmodel does not answer", "Run: sudo nvpmodel -q")
    elif mode in ("5W", "7W"):
        yield Check("power mode", WARN, f"{mode} slows the board", "With a strong enough supply: sudo nvpmodel -m 0")
    else:
        yield Check("power mode", OK, mode)
    hottest, throttles = max(board.temperatures_celsius().values(), default=None), board.active_throttles()
    if hottest is not None:
        detail = f"{hottest:.0f} C" + (f", throttled by {', '.join(throttles)}" if throttles else "")
        too_hot = throttles or hottest >= _HOT_CELSIUS
        yield (
            Check("temperature", WARN, detail, "Fit a fan, and shade it.")
            if too_hot
            else Check("temperature", OK, detail)
        )


def check_disk() -> Iterator[Check]:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=str(cache_folder())).close()
    except OSError as error:
        fix = "Set RAILEDGE_CACHE to a writable folder."
        yield Check("disk", WARN, f"the cache cannot be written ({brief(error)})", fix)
        return
    free = min(shutil.disk_usage(str(folder)).free for folder in (cache_folder(), Path.cwd()))
    detail = f"{free / 1e9:.1f} GB free"
    yield Check("disk", WARN, detail, "Free at least 1 GB.") if free < _LOW_DISK_BYTES else Check("disk", OK, detail)


def check_clock() -> Iterator[Check]:
    now = datetime.datetime.now(datetime.timezone.utc)
    detail = f"{now:%Y-%m-%d %H:%M} UTC"
    if now.date() < _WRITTEN:
        yield Check("clock", WARN, f"{detail} is in the past", _SET_CLOCK)
    elif board.is_jetson() and "synchronized: no" in board.output_of("timedatectl", "status"):
        yield Check("clock", WARN, f"{detail}, never synchronised", _SET_CLOCK)
    else:
        yield Check("clock", OK, detail)
