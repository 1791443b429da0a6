import ctypes
import json
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pytest

from edge.core import board
from edge.input.camera.capture import CameraError
from edge.input.camera.devices import DeviceFinder, holders
from edge.input.camera.gstreamer import GStreamerCapture
from edge.input.files import file_items
from edge.input.gstreamer import library, recipes
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import Reader, Recipe
from engines.picture import YuvColour
from tests.edge.test_camera import read_until
from tests.helpers import ROOT, errors, ffmpeg, finish, json_lines, require, run, start


@pytest.fixture(autouse=True)
def gst():
    require(library.load(), "GStreamer or PyGObject is not installed")
    return library.load().Gst


@pytest.fixture
def nvidia_elements(gst):
    """Software elements under NVIDIA's names."""
    names = {"nvvidconv": "videoconvert", "nvv4l2decoder": "identity"}
    for name, real in names.items():
        gst.Element.register(None, name, gst.Rank.NONE, gst.ElementFactory.make(real, None).__gtype__)
    yield
    for name in names:
        gst.Registry.get().remove_feature(gst.ElementFactory.find(name))


def first_picture(caps, colour=None):
    source = f"videotestsrc pattern=solid-color foreground-color=0xffc83214 ! video/x-raw,format=NV12,{caps}"
    reader = Reader(recipes.custom(source)[0], colour)
    picture = reader.next_picture(10).picture
    reader.close()
    return picture


@pytest.mark.parametrize("size", ["width=320,height=240", "width=322,height=241", "width=641,height=479"])
def test_padded_rows_are_not_sheared(size):
    picture = first_picture(size)
    assert "width={},height={}".format(*picture.size) == size
    assert np.abs(picture.bgr(picture.whole).astype(int) - [20, 50, 200]).max() <= 3


@pytest.mark.parametrize("name, colour", [("bt601", ("bt601", 0)), ("bt709", ("bt709", 0)), ("1:4:0:0", ("bt601", 1))])
def test_the_streams_colour_is_used_unless_overridden(name, colour):
    assert first_picture(f"colorimetry={name}").colour == colour
    assert first_picture(f"colorimetry={name}", YuvColour("bt709", True)).colour == ("bt709", True)


def test_nv12_from_a_test_source_reaches_tensorrt(nano):
    source = "gst:videotestsrc is-live=true pattern=snow ! video/x-raw,format=NV12,width=642,height=480"
    done = run("edge-infer", "--camera", source, "--frames", 5, "--json", env=nano.env)
    assert [(line["width"], line["outcome"] == "healthy") for line in json_lines(done)] == [(642, False)] * 5
    assert "on tensorrt" in done.stderr


def test_pictures_in_gstreamers_memory_stay_whole_and_are_given_back():
    reader = Reader(recipes.custom("videotestsrc pattern=ball ! video/x-raw,format=NV12,width=320,height=240")[0])
    kept = [reader.next_picture(10).picture.pixels for _ in range(40)]
    copies = [each.copy() for each in kept]
    later = {reader.next_picture(10).picture.pixels.ctypes.data for _ in range(100)}
    reader.close()
    assert isinstance(kept[0].base.base, ctypes.Array) and len(later) < 20
    assert all(map(np.array_equal, kept, copies)) and not np.array_equal(kept[0], kept[-1])


def test_frames_lost_upstream_are_counted():
    source = "videotestsrc is-live=true ! video/x-raw,framerate=100/1 ! identity drop-probability=0.5"
    capture = GStreamerCapture(recipes.custom(source), None, "")
    shots = list(filter(None, (capture.read() for _ in range(40))))
    capture.close()
    span = round((shots[-1].captured - shots[0].captured) * 100)
    assert span - len(shots) > 5 and abs(sum(1 + shot.missed for shot in shots[1:]) - span) <= 2


def test_waiting_for_a_picture_lets_other_threads_run():
    """Each pull waits a tenth of a second in vain. Had it held Python's lock, the counter would tick once a pull."""
    ticks, done = [], threading.Event()

    def count():
        while not done.wait(0.001):
            ticks.append(None)

    reader = Reader(recipes.custom("appsrc is-live=true")[0])
    threading.Thread(target=count).start()
    during = []
    for _ in range(10):
        before = len(ticks)
        assert reader.pull() is None
        during.append(len(ticks) - before)
    done.set()
    reader.close()
    assert np.median(during) > 10


def test_the_first_pipeline_that_works_is_used():
    broken = Recipe("no_such_element", {})
    GStreamerCapture([broken, *recipes.custom("videotestsrc")], None, "").close()
    with pytest.raises(CameraError, match=r"no_such_element.*Do this"):
        GStreamerCapture([broken], None, "Do this")


class RtspServer:
    def __init__(self, video):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port, self._video = probe.getsockname()[1], video
        self.url = f"rtsp://admin:hunter2@127.0.0.1:{self._port}/rail"

    def start(self):
        codec = "h264" if library.has_element("avdec_h264") else "raw"
        # The system's Python, because the oldest GStreamer that is tested comes without a server.
        command = ["/usr/bin/python3", ROOT / "tests/stand_ins/rtsp_server.py", self._port, self._video, codec]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env={})
        assert self.process.stdout.readline() == b"ready\n"

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def rtsp(video, tmp_path):
    ffmpeg("-stream_loop", 60, "-i", video, "-c", "copy", tmp_path / "long.mp4")
    server = RtspServer(tmp_path / "long.mp4")
    server.start()
    yield server
    server.stop()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_an_rtsp_server_that_stops_and_restarts(rtsp, fault):
    process = start("edge-infer", "--camera", rtsp.url, "--json")
    read_until(process, lambda line: line["label"] == "damage")
    rtsp.process.send_signal(fault)
    stopped = time.monotonic()
    lost = read_until(process, lambda line: "error" in line)
    assert time.monotonic() - stopped < 5 and lost["reason"] == "camera lost"
    rtsp.stop()
    rtsp.start()
    assert read_until(process, lambda line: line["label"] == "damage")["time_s"] > lost["time_s"]
    process.send_signal(signal.SIGINT)
    done = finish(process, code=1)
    assert "is back" in done.stderr and "hunter2" not in done.stdout + done.stderr + json.dumps(lost)


def test_a_wrong_password_is_named_but_not_shown(rtsp):
    done = run("edge-infer", "--camera", rtsp.url.replace("hunter2", "wr0ng"), code=1)
    assert "uthorized" in errors(done)[0] and "wr0ng" not in done.stderr


WEBCAM = (
    "video/x-raw,format=YUY2,width=640,height=480,framerate=30/1; video/x-raw,format=YUY2,width=1280,height=720,"
    "framerate=10/1; image/jpeg,width=1280,height=720,framerate={60/1,30/1}"
)


@pytest.mark.parametrize(
    "offered, mode, chosen",
    [
        (WEBCAM, recipes.Mode(), "image/jpeg,width=1280,height=720,framerate=[25/1,31/1]"),
        (WEBCAM, recipes.Mode((640, 480)), "video/x-raw,width=640"),
        (WEBCAM, recipes.Mode(None, 10), "video/x-raw,width=1280,height=720,framerate=10/1"),
        ("video/x-raw,format=GRAY8,width=2048,height=1088,framerate=9/1", recipes.Mode(), 'caps="video/x-raw"'),
    ],
)
def test_a_usb_cameras_mode_is_chosen_from_what_it_offers(gst, offered, mode, chosen):
    (recipe,) = recipes.usb("/dev/video9", gst.Caps.from_string(offered), mode)
    assert chosen in recipe.description
    # With a test source in the camera's place, the rest of the pipeline runs.
    camera = "videotestsrc ! jpegenc" if "jpeg" in chosen else "videotestsrc"
    stand_in = Recipe(recipe.description.replace("v4l2src name=source", camera), {})
    if "jpeg" not in chosen or library.has_element("jpegdec"):  # conda-forge's GStreamer 1.14 lacks it
        GStreamerCapture([stand_in], None, "").close()
        with pytest.raises(GStreamerError, match="/dev/video9"):
            Reader(recipe)


def test_a_mode_that_the_camera_lacks_is_refused(gst):
    with pytest.raises(GStreamerError, match="no such size"):
        recipes.usb("/dev/video9", gst.Caps.from_string(WEBCAM), recipes.Mode((1920, 1080)))


def plug(jetson, number, name, port, index=0):
    jetson.write(f"sys/class/video4linux/video{number}/name", name)
    jetson.write(f"sys/class/video4linux/video{number}/index", str(index))
    (jetson.root / f"sys/class/video4linux/video{number}/device").symlink_to(f"/usb/{port}")


def test_the_same_camera_is_found_again_under_another_number(nano, monkeypatch):
    monkeypatch.setattr(board, "ROOT", nano.root)
    plug(nano, 0, "vi-output, imx219 7-0010", "csi")
    plug(nano, 1, "Webcam", "1-2")
    plug(nano, 2, "Webcam", "1-2", index=1)
    finder = DeviceFinder(1)
    assert (DeviceFinder(None).find().sensor, finder.find().sensor, DeviceFinder(2).find()) == (0, None, None)
    nano.write("sys/class/video4linux/video1/name", "Thermal camera")
    assert finder.find() is None
    plug(nano, 10, "Webcam", "1-3")
    assert finder.find().path == "/dev/video10"


def test_a_plain_camera_option_opens_a_csi_sensor_through_argus(nano):
    plug(nano, 0, "vi-output, imx219 7-0010", "csi")
    (message,) = errors(run("edge-infer", "--camera", "--backend", "cpu", env=nano.env, code=1))
    assert "nvarguscamerasrc" in message and "restart nvargus-daemon" in message


def test_the_holder_of_a_device_is_named(tmp_path):
    with (tmp_path / "video0").open("w") as device:
        holder = subprocess.Popen(["sleep", "30"], stdout=device)
    found = holders(str(tmp_path / "video0"))
    holder.kill()
    assert found == [f"sleep (process {holder.pid})"]


@pytest.fixture
def on_a_jetson(nano, nvidia_elements, video, tmp_path, monkeypatch):
    """Gives the frames of a copy of the video. Only the hardware's pipeline leaves a frame its chroma plane."""
    monkeypatch.setattr(board, "ROOT", nano.root)
    codec = ["-c:v", "copy"] if library.has_element("avdec_h264") else ["-c:v", "rawvideo", "-pix_fmt", "uyvy422"]

    def frames(name, *options, kept=1.0, source=("-i", video)):
        path = tmp_path / name
        ffmpeg(*source, *options, *codec, "-movflags", "+faststart", path)
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        found = list(file_items([str(path)], grey=False))
        assert all(frame.picture.chroma is not None for frame in found if frame.picture)
        return found

    return frames


def test_files_go_through_the_hardware_decoder_on_a_jetson(on_a_jetson):
    whole = on_a_jetson('a "b" ! c.mov')
    assert [(frame.number, frame.reason) for frame in whole] == [(number, "") for number in range(30)]
    assert whole[15].time_s == pytest.approx(0.5)
    assert "not a video" in on_a_jetson("stub.mov", kept=0.00001)[0].error


def test_a_turned_clip_is_upright_on_a_jetson(on_a_jetson, tmp_path):
    upright = on_a_jetson("a.mov")[0].picture.pixels
    ffmpeg("-i", tmp_path / "a.mov", "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "turned.mov")
    turned, *_ = file_items([str(tmp_path / "turned.mov")], grey=False)
    np.testing.assert_array_equal(turned.picture.pixels, np.rot90(upright))


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
@pytest.mark.parametrize("sound_s", [1.4, 5])
def test_sound_that_outlasts_the_picture_is_no_fault_on_a_jetson_but_a_cut_is(on_a_jetson, name, sound_s):
    sound = ["-f", "lavfi", "-i", f"sine=d={sound_s}", "-c:a", "aac"]
    assert [frame.reason for frame in on_a_jetson(name, *sound)] == [""] * 30
    *_, last, end = on_a_jetson(name, *sound, kept=0.5)
    assert (last.reason, end.reason, end.picture) == ("video cut short", "video cut short", None)


def test_anamorphic_video_gets_its_true_shape_on_a_jetson(on_a_jetson, video, tmp_path):
    ffmpeg("-i", video, "-frames:v", 2, "-vf", "setsar=1,scale=288:384", tmp_path / "narrow.mp4")
    assert on_a_jetson("a.mov", source=("-i", tmp_path / "narrow.mp4"))[0].picture.size == (384, 384)


def test_the_size_limit_holds_on_a_jetson(on_a_jetson, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=9000x16:d=0.2", tmp_path / "wide.mp4")
    (refusal,) = on_a_jetson("a.mov", source=("-i", tmp_path / "wide.mp4"))
    assert "past the limit" in refusal.error
