"""Pictures that come through NVIDIA's converter and JPEG decoder keep their colours."""

import contextlib

import cv2
import numpy as np
import pytest

from edge.input.gstreamer import library, recipes
from edge.input.gstreamer.jpeg_range import hardware_jpeg_colour
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import Reader
from tests.helpers import require

RUST = [20, 50, 200]
RUSTY = "videotestsrc is-live=true pattern=solid-color foreground-color=0xffc83214"


@pytest.fixture
def nvidia():
    require(library.load(), "GStreamer or PyGObject is not installed")
    from tests.stand_ins import nvidia_elements as elements

    identity = elements.Gst.ElementFactory.make("identity", None)
    parser = {} if library.has_element("jpegparse") else {"jpegparse": identity}
    hardware_jpeg_colour.cache_clear()
    with elements.registered(nvvidconv=elements.Converter, nvv4l2decoder=elements.JpegDecoder, **parser):
        yield elements
    hardware_jpeg_colour.cache_clear()


def first_bgr(recipe):
    with contextlib.closing(Reader(recipe)) as reader:
        picture = reader.next_picture(20).picture
    return picture.bgr(picture.whole).astype(int)


def usb_recipes(nvidia, caps, camera):
    found = recipes.usb("/dev/video9", nvidia.Gst.Caps.from_string(caps), recipes.Mode())
    return [
        each._replace(description=each.description.replace("v4l2src name=source", camera), source_properties={})
        for each in found
    ]


@pytest.mark.parametrize("size", ["width=1280,height=720", "width=644,height=480", "width=642,height=480"])
def test_a_raw_usb_camera_is_converted_by_the_hardware_in_its_true_colours(nvidia, size):
    camera = f"{RUSTY} ! video/x-raw,format=YUY2,colorimetry=bt601,{size} ! identity"
    hardware, software = usb_recipes(nvidia, f"video/x-raw,format=YUY2,{size},framerate=30/1", camera)
    assert "videoconvert" not in hardware.description and "nvvidconv" not in software.description
    assert np.abs(first_bgr(hardware) - RUST).max() <= 3


def test_a_users_own_pipeline_through_nvvidconv_keeps_its_colours_or_is_refused(nvidia):
    source = f"{RUSTY} ! video/x-raw,format=YUY2,colorimetry=bt601,height=720,width={{}} ! nvvidconv ! nvvidconv".format
    as_nv12 = " ! video/x-raw,format=NV12"
    for description in (source(1284), source(1280) + as_nv12):
        assert np.abs(first_bgr(recipes.custom(description)[0]) - RUST).max() <= 3
    with pytest.raises(GStreamerError, match="format=I420"):
        first_bgr(recipes.custom(source(1284) + as_nv12)[0])


@pytest.mark.parametrize(
    "levels, is_used",
    [(lambda bgr: bgr, True), (lambda bgr: (bgr - 16) * 255 / 219, True), (lambda bgr: bgr / 2, False)],
    ids=["brought to limited range", "left at full range", "neither"],
)
def test_the_range_of_the_hardware_jpeg_decoder_is_measured(nvidia, monkeypatch, tmp_path, levels, is_used):
    monkeypatch.setattr(nvidia.JpegDecoder, "levels", staticmethod(levels))
    ramp = np.tile(np.arange(256, dtype=np.uint8).repeat(5), (720, 1))
    cv2.imwrite(str(tmp_path / "ramp.jpg"), ramp)
    caps = "image/jpeg,width=1280,height=720,framerate=30/1"
    first, *_ = usb_recipes(nvidia, caps, f'multifilesrc location={tmp_path}/ramp.jpg num-buffers=3 caps="{caps}"')
    assert ("nvv4l2decoder" in first.description) == is_used
    if is_used:
        assert np.abs(first_bgr(first)[:, :, 1] - ramp).max() <= 3
