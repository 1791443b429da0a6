"""The pipelines for each kind of source. Where there are several, the first that gives a picture is used."""

from typing import Any, List, NamedTuple, Optional, Tuple

from edge.input.gstreamer import library
from edge.input.gstreamer.reader import GStreamerError, Recipe

_USUAL_SIZE, _USUAL_FPS = (1280, 720), 30


class Mode(NamedTuple):
    """What the user asked of the camera."""

    size: Optional[Tuple[int, int]] = None
    fps: Optional[int] = None

    def size_caps(self) -> str:
        return "width={},height={}".format(*(self.size or _USUAL_SIZE))


def has_hardware_decoder() -> bool:
    return library.has_element("nvv4l2decoder") and library.has_element("nvvidconv")


def csi(sensor: int, mode: Mode) -> List[Recipe]:
    caps = f"video/x-raw(memory:NVMM),{mode.size_caps()},framerate={mode.fps or _USUAL_FPS}/1,format=NV12"
    return [Recipe(f"nvarguscamerasrc name=source ! {caps} ! nvvidconv", {"sensor-id": sensor})]


def usb(device: str, offered: Any, mode: Mode) -> List[Recipe]:
    """`offered` is the camera's caps. Raw is preferred, but USB 2 carries large pictures at speed only as JPEG."""
    raw, jpeg = "video/x-raw", "image/jpeg"
    # Of all that a wish allows, v4l2src takes the largest and fastest, so the first wishes are narrow.
    rates = [f",framerate={mode.fps}/1"] if mode.fps else [",framerate=[25/1,31/1]", ",framerate=[25/1,1000/1]", ""]
    sizes = ["," + mode.size_caps()] + ([] if mode.size else [",width=[1,1920]", ""])
    wishes = [kind + size + rate for rate in rates for size in sizes for kind in (raw, jpeg)]
    caps = next((wish for wish in wishes if offered.can_intersect(type(offered).from_string(wish))), None)
    if caps is None:
        raise GStreamerError(f"it has no such size and rate. List its modes: v4l2-ctl -d {device} --list-formats-ext")
    source = f'v4l2src name=source ! capsfilter caps="{caps}"'
    if caps.startswith(raw):
        return [Recipe(f"{source} ! videoconvert", {"device": device})]
    software = Recipe(f"{source} ! jpegdec ! videoconvert", {"device": device})
    # The hardware decoder fails on some cameras' JPEG.
    hardware = Recipe(f"{source} ! jpegparse ! nvv4l2decoder mjpeg=1 ! nvvidconv", {"device": device, "io-mode": 2})
    return [hardware, software] if has_hardware_decoder() else [software]


def stream(url: str) -> List[Recipe]:
    software = Recipe("uridecodebin name=source ! videoconvert", {"uri": url}, software_only=True)
    return [hardware_decoded(url), software] if has_hardware_decoder() else [software]


def hardware_decoded(uri: str) -> Recipe:
    return Recipe("uridecodebin name=source ! nvvidconv", {"uri": uri})


def custom(description: str) -> List[Recipe]:
    return [Recipe(f"{description} ! videoconvert", {})]
