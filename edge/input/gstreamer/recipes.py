"""This module gives the pipelines for each kind of source. Of several, the first that gives a picture is used."""

import re
from typing import Any, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from edge.input.gstreamer import library
from edge.input.gstreamer.jpeg_range import hardware_jpeg_colour
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import Recipe

_USUAL_SIZE, _USUAL_FPS = (1280, 720), 30
# nvvidconv pads NV12's colour rows further than GStreamer allots, unless the width is a multiple of 8. I420 is safe.
_AS_I420 = 'capsfilter caps="video/x-raw,format=I420"'
_AS_NV12 = 'capsfilter caps="video/x-raw,format=NV12"'
_FROM_NVIDIA = f"nvvidconv ! {_AS_I420}"
_HARDWARE_JPEG = f"jpegparse ! nvv4l2decoder mjpeg=1 ! {_FROM_NVIDIA}"
# nvvidconv works only into or out of NVIDIA's own memory.
_HARDWARE_RAW = f'nvvidconv ! capsfilter caps="video/x-raw(memory:NVMM),format=NV12" ! {_FROM_NVIDIA}'
_PACKED_YUV = "video/x-raw,format={YUY2,UYVY,YVYU}"


class Mode(NamedTuple):
    """A mode is the picture size and frame rate that the user asked of a camera."""

    size: Optional[Tuple[int, int]] = None
    fps: Optional[int] = None

    def size_caps(self) -> str:
        return "width={},height={}".format(*(self.size or _USUAL_SIZE))


def has_hardware_decoder() -> bool:
    return library.has_element("nvv4l2decoder") and library.has_element("nvvidconv")


def csi(sensor: int, mode: Mode) -> List[Recipe]:
    caps = f"video/x-raw(memory:NVMM),{mode.size_caps()},framerate={mode.fps or _USUAL_FPS}/1,format=NV12"
    wanted = _AS_I420 if (mode.size or _USUAL_SIZE)[0] % 8 else _AS_NV12
    return [Recipe(f"nvarguscamerasrc name=source ! {caps} ! nvvidconv ! {wanted}", {"sensor-id": sensor})]


def usb(device: str, offered: Any, mode: Mode) -> List[Recipe]:
    """Chooses among the camera's `offered` caps. Raw is preferred, but USB 2 is fast enough only for small pictures."""
    raw, jpeg = "video/x-raw", "image/jpeg"

    def offers(caps: str) -> bool:
        return offered.can_intersect(type(offered).from_string(caps))

    # Of all that the caps allow, v4l2src takes the largest and fastest, so the first candidates are narrow.
    rates = [f",framerate={mode.fps}/1"] if mode.fps else [",framerate=[25/1,31/1]", ",framerate=[25/1,1000/1]", ""]
    sizes = ["," + mode.size_caps()] + ([] if mode.size else [",width=[1,1920]", ""])
    caps = next(filter(offers, (kind + size + rate for rate in rates for size in sizes for kind in (raw, jpeg))), None)
    if caps is None:
        raise GStreamerError(f"it has no such size and rate. List its modes: v4l2-ctl -d {device} --list-formats-ext")
    source = 'v4l2src name=source ! capsfilter caps="{}"'.format
    if caps.startswith(jpeg):
        return list(_jpeg(source(caps), {"device": device}, {"io-mode": 2}))
    software, packed = Recipe(f"{source(caps)} ! videoconvert", {"device": device}), caps.replace(raw, _PACKED_YUV)
    if library.has_element("nvvidconv") and offers(packed):
        return [Recipe(f"{source(packed)} ! {_HARDWARE_RAW}", {"device": device}), software]
    return [software]


def _jpeg(source: str, properties: Mapping[str, Any], for_hardware: Mapping[str, Any]) -> Iterator[Recipe]:
    colour = hardware_jpeg_colour(_HARDWARE_JPEG) if has_hardware_decoder() else None
    if colour:
        yield Recipe(f"{source} ! {_HARDWARE_JPEG}", {**properties, **for_hardware}, converted=colour)
    yield Recipe(f"{source} ! jpegdec ! videoconvert", properties)  # the hardware fails on some cameras' JPEG


def can_stream(url: str) -> bool:
    """Tells whether GStreamer is there, and has a source for this kind of address."""
    loaded = library.load()
    if loaded is None or not library.has_element("uridecodebin"):
        return False
    return loaded.Gst.uri_protocol_is_supported(loaded.Gst.URIType.SRC, url.partition("://")[0])


def stream(url: str) -> List[Recipe]:
    choices: List[Recipe] = []
    if url.lower().startswith("http"):
        # uridecodebin would wait for megabytes of MJPEG before its first picture.
        source = "souphttpsrc name=source is-live=true do-timestamp=true retries=0 ! multipartdemux single-stream=true"
        choices += _jpeg(source, {"location": url}, {})
    if has_hardware_decoder():
        choices.append(hardware_decoded(url))
    return [*choices, Recipe("uridecodebin name=source ! videoconvert", {"uri": url}, software_only=True)]


def hardware_decoded(uri: str) -> Recipe:
    return Recipe(f"uridecodebin name=source ! {_FROM_NVIDIA}", {"uri": uri})


def custom(description: str) -> List[Recipe]:
    ends_in_nvvidconv = re.search(r"\bnvvidconv[^!]*$", description)
    return [Recipe(f"{description} ! {_AS_I420 if ends_in_nvvidconv else 'videoconvert'}", {})]
